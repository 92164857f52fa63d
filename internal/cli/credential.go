package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	execv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/ops"
)

// credentialCommand is what a kubeconfig of `skerry kubeconfig --renew` runs.
type credentialCommand struct {
	ops.HostFlags
	Name string `arg:"" help:"The cluster, as KIND/NAME."`
	accessFlags
}

// plugin pins the host by its files and context, since kubectl's own will then be the cluster's.
func (c *kubeconfigCommand) plugin(host *ops.Connection, cluster ops.Written) (*credentialCommand, error) {
	loader := c.Loader()
	raw, err := loader.RawConfig()
	if err != nil {
		return nil, err
	}
	files := loader.ConfigAccess().GetLoadingPrecedence()
	for i := range files {
		if files[i], err = filepath.Abs(files[i]); err != nil {
			return nil, err
		}
	}
	flags := ops.HostFlags{Kubeconfig: strings.Join(files, string(filepath.ListSeparator)), Context: cmp.Or(c.Context, raw.CurrentContext), Namespace: host.Namespace}
	return &credentialCommand{flags, strings.ToLower(cluster.Owner().Kind) + "/" + cluster.GetName(), c.accessFlags}, nil
}

func (c *credentialCommand) args() []string {
	return []string{"credential", c.Name, "--context=" + c.Context, "--namespace=" + c.Namespace, "--role=" + c.Role, "--ttl=" + c.TTL.String()}
}

func (c *credentialCommand) authInfo() *clientcmdapi.AuthInfo {
	return &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: execv1.SchemeGroupVersion.String(), Command: "skerry", Args: c.args(), InteractiveMode: clientcmdapi.IfAvailableExecInteractiveMode,
		Env: []clientcmdapi.ExecEnvVar{{Name: clientcmd.RecommendedConfigPathEnvVar, Value: c.Kubeconfig}},
	}}
}

func (c *credentialCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.Connect()
	if err != nil {
		return err
	}
	c.Kubeconfig = cmp.Or(c.Kubeconfig, os.Getenv(clientcmd.RecommendedConfigPathEnvVar))
	pass := c.stored(ctx, host)
	if pass == nil {
		cluster, err := host.FindCluster(ctx, c.Name)
		if err != nil {
			return err
		}
		if pass, err = host.RequestAccess(ctx, cluster, c.Role, c.TTL); err != nil {
			return err
		}
		if err := c.store(pass); err != nil {
			return err
		}
	}
	return writeJSON(streams.Out, execv1.ExecCredential{
		TypeMeta: metav1.TypeMeta{APIVersion: execv1.SchemeGroupVersion.String(), Kind: "ExecCredential"},
		Status: &execv1.ExecCredentialStatus{
			ClientCertificateData: pass.Status.Certificate, ClientKeyData: string(pass.Key), ExpirationTimestamp: &metav1.Time{Time: renewAt(pass)},
		},
	})
}

// renewAt leaves a tenth of its life for requests that are under way.
func renewAt(c *ops.Credential) time.Time { return c.Status.Expires.Add(-c.Spec.TTL.Duration / 10) }

// stored returns the last credential, unless it has ended or was revoked. While the host does not answer, it is kept.
func (c *credentialCommand) stored(ctx context.Context, host *ops.Connection) *ops.Credential {
	pass := &ops.Credential{}
	file, _ := c.file() // Without one, reading fails.
	if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, pass) != nil || pass.Status.Expires == nil || time.Now().After(renewAt(pass)) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if kerrors.IsNotFound(host.Get(ctx, client.ObjectKeyFromObject(pass), &v1alpha1.ClusterAccess{})) {
		return nil
	}
	return pass
}

func (c *credentialCommand) store(pass *ops.Credential) error {
	file, fileErr := c.file()
	data, encodeErr := json.Marshal(pass)
	err := errors.Join(fileErr, encodeErr)
	if err == nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, data, 0o600))
	}
	if err != nil {
		return fmt.Errorf("cannot keep the credential: %w", err)
	}
	return nil
}

func (c *credentialCommand) file() (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "skerry", "credentials", names.Derive(nameOf(c.Name), append(c.args(), c.Kubeconfig)...)), err
}
