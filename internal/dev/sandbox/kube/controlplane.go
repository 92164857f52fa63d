// Package kube describes the processes of a Kubernetes control plane, the
// host's or a tenant's. All of them share one etcd.
package kube

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
)

// The common names that the API server expects of its own client certificates.
const (
	FrontProxyUser    = "front-proxy-client"
	KubeletClientUser = "kube-apiserver-kubelet-client"
)

// Admin may do anything, whatever RBAC says.
var Admin = pki.Subject{Name: "kubernetes-super-admin", Groups: []string{"system:masters"}}

// Credentials are what a control plane signs and identifies itself with.
// Server must be valid for localhost.
type Credentials struct {
	CA, Server, KubeletClient, FrontProxyCA, FrontProxyClient, Accounts pki.Pair
}

// A ControlPlane is one API server and the controllers beside it.
type ControlPlane struct {
	Release     programs.Release
	Credentials Credentials
	// Dir receives the credentials as files.
	Dir    string
	Listen netip.AddrPort
}

// Write saves the files that the processes read.
func (c ControlPlane) Write() error {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return fmt.Errorf("cannot create the control plane's folder: %w", err)
	}
	creds := c.Credentials
	for name, pair := range map[string]pki.Pair{
		"ca": creds.CA, "apiserver": creds.Server, "kubelet-client": creds.KubeletClient,
		"front-proxy-ca": creds.FrontProxyCA, "front-proxy-client": creds.FrontProxyClient, "sa": creds.Accounts,
	} {
		for suffix, data := range map[string][]byte{".crt": pair.Cert, ".key": pair.Key} {
			if err := os.WriteFile(c.File(name+suffix), data, 0o600); err != nil {
				return fmt.Errorf("cannot write a credential: %w", err)
			}
		}
	}
	// The controllers share one identity, where Kubernetes gives each an account.
	_, controllersErr := c.Kubeconfig("controllers", pki.Subject{Name: "system:kube-controller-manager", Groups: Admin.Groups})
	_, adminErr := c.Kubeconfig("admin", Admin)
	return errors.Join(controllersErr, adminErr)
}

// Kubeconfig writes a configuration for a user and returns its path. It leads
// straight to this API server, not through a Service.
func (c ControlPlane) Kubeconfig(name string, user pki.Subject) (string, error) {
	pair, err := c.Credentials.CA.Issue(user)
	if err != nil {
		return "", err
	}
	config := c.Credentials.CA.Kubeconfig(name, "https://"+c.Listen.String(), pair.User())
	config.Clusters[name].TLSServerName = "localhost"
	path := c.File(name + ".conf")
	if err := clientcmd.WriteToFile(config, path); err != nil {
		return "", fmt.Errorf("cannot write a kubeconfig: %w", err)
	}
	return path, nil
}

// AdminConfig returns an admin's client configuration, once Write has run.
func (c ControlPlane) AdminConfig() (*rest.Config, error) {
	cfg, err := clientcmd.BuildConfigFromFlags("", c.File("admin.conf"))
	if err != nil {
		return nil, fmt.Errorf("cannot read the admin's kubeconfig: %w", err)
	}
	cfg.QPS = -1
	return cfg, nil
}

// Ready returns nil if the API server passes its readiness check.
func (c ControlPlane) Ready(ctx context.Context) error {
	cfg, err := c.AdminConfig()
	if err != nil {
		return err
	}
	cfg.Timeout = 30 * time.Second
	client, err := discovery.NewDiscoveryClientForConfig(cfg)
	if err != nil {
		return err
	}
	return client.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
}

// APIServer describes kube-apiserver. The flags must give it an --etcd-prefix of its own.
func (c ControlPlane) APIServer(name string, flags ...string) process.Spec {
	return c.spec(name, "kube-apiserver", flags,
		"--bind-address="+c.Listen.Addr().String(),
		"--secure-port="+strconv.Itoa(int(c.Listen.Port())),
		"--etcd-servers="+EtcdURL,
		"--authorization-mode=Node,RBAC",
		"--allow-privileged",
		"--client-ca-file="+c.File("ca.crt"),
		"--tls-cert-file="+c.File("apiserver.crt"),
		"--tls-private-key-file="+c.File("apiserver.key"),
		"--kubelet-client-certificate="+c.File("kubelet-client.crt"),
		"--kubelet-client-key="+c.File("kubelet-client.key"),
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file="+c.File("sa.key"),
		"--service-account-signing-key-file="+c.File("sa.key"),
		"--proxy-client-cert-file="+c.File("front-proxy-client.crt"),
		"--proxy-client-key-file="+c.File("front-proxy-client.key"),
		"--requestheader-client-ca-file="+c.File("front-proxy-ca.crt"),
		"--requestheader-allowed-names="+FrontProxyUser,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--shutdown-watch-termination-grace-period=1s",
		"--etcd-count-metric-poll-period=0", "--etcd-db-metric-poll-interval=0",
		// On two cores, fair queueing costs more than it saves.
		"--enable-priority-and-fairness=false",
	)
}

// ControllerManager describes kube-controller-manager.
func (c ControlPlane) ControllerManager(name string, flags ...string) process.Spec {
	return c.spec(name, "kube-controller-manager", flags,
		"--kubeconfig="+c.File("controllers.conf"), "--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=200", "--kube-api-burst=400",
		"--root-ca-file="+c.File("ca.crt"),
		"--cluster-signing-cert-file="+c.File("ca.crt"),
		"--cluster-signing-key-file="+c.File("ca.key"),
		"--service-account-private-key-file="+c.File("sa.key"),
		// The default is a folder of the machine, which would be created.
		"--flex-volume-plugin-dir="+c.File("flexvolume"),
	)
}

// Scheduler describes kube-scheduler.
func (c ControlPlane) Scheduler(name string, flags ...string) process.Spec {
	return c.spec(name, "kube-scheduler", flags, "--kubeconfig="+c.File("admin.conf"), "--leader-elect=false", "--secure-port=0")
}

func (c ControlPlane) spec(name, program string, extra []string, flags ...string) process.Spec {
	return process.Spec{Name: name, Path: c.Release.Path(program), Args: append(flags, extra...), Env: []string{"GOGC=300"}}
}

// File is the path of one of the files that Write saves.
func (c ControlPlane) File(name string) string { return filepath.Join(c.Dir, name) }
