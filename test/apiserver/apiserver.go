// Package apiserver starts a real etcd and kube-apiserver for integration
// tests. No controller runs beside them: nothing is garbage-collected,
// namespaces never finish deleting, and pods are never scheduled.
package apiserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/crds"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
)

// timeout bounds a start or a stop on a busy machine.
const timeout = 4 * time.Minute

// A Kind says which definitions a server starts with.
type Kind int

const (
	// Bare has no CRDs, like a new tenant.
	Bare Kind = iota
	// Host has Skerry's managed resources, and the kinds of Kamaji and KubeVirt.
	Host
)

// A Server is a running API server.
type Server struct {
	// Config and Kubeconfig hold an admin's credentials.
	Config     *rest.Config
	Kubeconfig []byte
	// Release holds the other programs of this version, such as kube-scheduler.
	Release programs.Release
	// Env can add users, and stop and start the API server alone.
	Env *envtest.Environment
}

// Start returns a server that stops when the test ends. Flags are passed to
// kube-apiserver, as in "--enable-bootstrap-token-auth=true".
func Start(t testing.TB, kind Kind, flags ...string) *Server {
	t.Helper()
	s, err := New(t.Context(), kind, flags...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Stop(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// New is Start for a TestMain, whose tests share the server. Call Stop.
func New(ctx context.Context, kind Kind, flags ...string) (*Server, error) {
	store, err := programs.Open(os.Stderr)
	if err != nil {
		return nil, err
	}
	etcd, err := store.Tool(ctx, programs.Etcd)
	if err != nil {
		return nil, err
	}
	release, err := store.Kubernetes(ctx, programs.DefaultMinor)
	if err != nil {
		return nil, err
	}

	env := &envtest.Environment{
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: timeout,
		ControlPlaneStopTimeout:  timeout,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: timeout},
	}
	env.ControlPlane.Etcd = &envtest.Etcd{Path: etcd}
	env.ControlPlane.KubectlPath = release.Path("kubectl")
	configure(env.ControlPlane.GetAPIServer(), release, flags)
	if kind == Host {
		env.CRDDirectoryPaths = []string{filepath.Join(store.Source, "package", "provider", "crds")}
		if env.CRDs, err = crds.Upstream(); err != nil {
			return nil, err
		}
	}

	cfg, err := env.Start()
	if err != nil {
		return nil, fmt.Errorf("cannot start an API server: %w", errors.Join(err, env.Stop()))
	}
	return &Server{Config: cfg, Kubeconfig: env.KubeConfig, Release: release, Env: env}, nil
}

// Stop ends the server and removes its data.
func (s *Server) Stop() error {
	if err := s.Env.Stop(); err != nil {
		return fmt.Errorf("cannot stop the API server: %w", err)
	}
	return nil
}

func configure(server *envtest.APIServer, release programs.Release, flags []string) {
	server.Path = release.Path("kube-apiserver")
	args := server.Configure()
	// Without this, a stop waits a minute for any watch that a test left open.
	args.Set("shutdown-watch-termination-grace-period", "1s")
	args.Set("service-cluster-ip-range", "10.96.0.0/16")
	for _, flag := range flags {
		name, value, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
		args.Set(name, value)
	}
}
