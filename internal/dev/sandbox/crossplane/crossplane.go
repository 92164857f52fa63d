// Package crossplane runs the real Crossplane as plain processes, and installs
// Skerry through its package manager. Each process has the identity and the
// rights that its pod would have.
package crossplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/hostchart"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/crds"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
)

// Namespace is Crossplane's.
const Namespace = "crossplane-system"

// An Installation is Crossplane on one host.
type Installation struct {
	Host      kube.ControlPlane
	Client    client.Client
	Processes *process.Table
	// Dir receives certificates and the package cache.
	Dir string
	// Program is Crossplane's core, and Module its source.
	Program, Module string
	// Flags are added to the core's.
	Flags []string
}

// Start does what Crossplane's chart would, without webhooks.
func (i Installation) Start(ctx context.Context) error {
	none := filepath.Join(i.Dir, "no-crds")
	if err := errors.Join(i.applyRBAC(ctx), i.createCRDs(ctx), os.MkdirAll(none, 0o700)); err != nil {
		return err
	}
	core, coreErr := i.environment("crossplane")
	rbac, rbacErr := i.environment("rbac-manager")
	certs, certsErr := i.certificates("core")
	if err := errors.Join(coreErr, rbacErr, certsErr); err != nil {
		return err
	}
	// It fails until the controller manager has put its ClusterRole together.
	if err := kube.Retry(ctx, "crossplane core init", func() error {
		initialize := exec.CommandContext(ctx, i.Program, "core", "init", "--enable-webhooks=false")
		initialize.Env = append(slices.Concat(os.Environ(), core), "CRDS_PATH="+none,
			"TLS_CA_SECRET_NAME=crossplane-root-ca", "TLS_CLIENT_SECRET_NAME=crossplane-tls-client")
		if output, err := initialize.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output[max(0, len(output)-500):])
		}
		return nil
	}); err != nil {
		return err
	}
	i.Processes.Ensure(process.Spec{
		Name: "crossplane/core", Path: i.Program, Env: append(core, "TLS_CLIENT_CERTS_DIR="+certs, "GOGC=300"),
		Args: append([]string{
			"core", "start", "--enable-webhooks=false", "--package-runtime=External",
			"--xpkg-cache-dir=" + i.Dir, "--metrics-port=9090", "--health-probe-port=9091",
		}, i.Flags...),
	})
	i.Processes.Ensure(process.Spec{Name: "crossplane/rbac-manager", Path: i.Program, Env: rbac, Args: []string{"rbac", "start"}})
	return nil
}

// createCRDs is a step of `core init`, which does not wait for them and so would have to run twice.
func (i Installation) createCRDs(ctx context.Context) error {
	files, _ := filepath.Glob(filepath.Join(i.Module, "cluster", "crds", "*.yaml"))
	definitions := make([]*extv1.CustomResourceDefinition, len(files))
	admin, err := i.Host.AdminConfig()
	for n := 0; n < len(files) && err == nil; n++ {
		definitions[n], err = crds.Read(files[n])
	}
	if err != nil {
		return err
	}
	return crds.Create(ctx, admin, definitions...)
}

func (i Installation) applyRBAC(ctx context.Context) error {
	if err := kube.ApplyYAML(ctx, i.Client, "{apiVersion: v1, kind: Namespace, metadata: {name: "+Namespace+"}}"); err != nil {
		return err
	}
	objects, err := hostchart.RenderFolder(filepath.Join(i.Module, "cluster", "charts", "crossplane"), Namespace, nil)
	if err != nil {
		return err
	}
	return kube.Apply(ctx, i.Client, slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool {
		return o.GroupVersionKind().Group != rbacv1.GroupName && o.GetKind() != rbacv1.ServiceAccountKind
	})...)
}

// environment has a program act as a ServiceAccount of Crossplane's namespace.
func (i Installation) environment(account string) ([]string, error) {
	kubeconfig, err := i.Host.Kubeconfig(account, serviceAccount(account))
	return []string{"KUBECONFIG=" + kubeconfig, "POD_NAMESPACE=" + Namespace}, err
}

func serviceAccount(name string) pki.Subject {
	return pki.Subject{
		Name:   strings.Join([]string{"system:serviceaccount", Namespace, name}, ":"),
		Groups: []string{"system:serviceaccounts", "system:serviceaccounts:" + Namespace},
	}
}

// certificates writes a folder for one end of the calls to functions.
func (i Installation) certificates(name string) (dir string, err error) {
	ca := i.Host.Credentials.CA
	pair, err := ca.Issue(pki.Subject{Name: name, Hosts: []string{"127.0.0.1"}})
	dir = filepath.Join(i.Dir, name)
	err = errors.Join(err, os.MkdirAll(dir, 0o700))
	for file, data := range map[string][]byte{"ca.crt": ca.Cert, "tls.crt": pair.Cert, "tls.key": pair.Key} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, file), data, 0o600))
	}
	return dir, err
}
