package supervisor

import (
	"context"
	"errors"
	"fmt"

	ctrl "sigs.k8s.io/controller-runtime"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/crds"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/csi"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kamaji"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/network"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/storage"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/upstream"
)

// classes are those that a host's admin would have made.
const classes = `
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: ` + network.IngressClass + `
  annotations: {ingressclass.kubernetes.io/is-default-class: "true"}
spec: {controller: k8s.io/ingress-nginx}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: replicated}
provisioner: sandbox.skerry.dev/none
---
apiVersion: cdi.kubevirt.io/v1beta1
kind: StorageProfile
metadata: {name: replicated}
status: {claimPropertySets: [{accessModes: [ReadWriteMany], volumeMode: Block}]}
`

func (s *supervisor) startStandIns(life, ctx context.Context) error {
	if err := errors.Join(crds.Install(ctx, s.admin), kube.ApplyYAML(ctx, s.client, classes)); err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(s.admin, ctrl.Options{Scheme: s.client.Scheme(), Metrics: metrics.Options{BindAddress: "0"}})
	if err != nil {
		return fmt.Errorf("cannot create a manager: %w", err)
	}
	certificate, err := s.host.Credentials.CA.Issue(pki.Subject{Name: "ingress", Hosts: []string{"ingress.local"}})
	if err != nil {
		return err
	}
	if err := errors.Join(network.ServeServices(mgr), network.ServeDNS(life, mgr.GetCache()), network.ServeIngress(mgr.GetCache(), certificate)); err != nil {
		return err
	}
	if err := s.enforcePolicies(ctx, mgr); err != nil {
		return err
	}
	if s.has(control.Kamaji) && !s.isReal(control.Kamaji) {
		if err := kamaji.Setup(life, mgr, s.client, kamaji.Options{Dir: s.Dir.Run("tenants"), Trusted: s.Dir.Trusted(), Processes: s.processes, Releases: s.Releases}); err != nil {
			return fmt.Errorf("cannot start the Kamaji stand-in: %w", err)
		}
	}
	if s.has(control.KubeVirt) {
		if err := kubevirt.Setup(life, mgr, s.client, kubevirt.Options{
			Dir: s.Dir.Run("machines"), Kind: s.State.Machines, Hosts: kubevirt.DefaultHosts(), Cgroup: cgroup(s.Dir), Registry: control.Registry,
			HandlerOnly: s.isReal(control.KubeVirt),
			Release:     func(_ context.Context, version string) (programs.Release, error) { return s.Releases.Find(version) },
		}); err != nil {
			return fmt.Errorf("cannot start the KubeVirt stand-in: %w", err)
		}
		if err := errors.Join(csi.Setup(mgr, s.client, !s.HostNode), storage.Setup(mgr, s.client, storage.Folders(s.Dir.Run("machines")), s.Dir.Programs())); err != nil {
			return fmt.Errorf("cannot start the storage stand-ins: %w", err)
		}
	}
	s.running.Go(func() error { return mgr.Start(life) })
	return s.startUpstream(life, ctx)
}

func (s *supervisor) startUpstream(life, ctx context.Context) error {
	installation := upstream.Installation{
		Programs: s.Upstream, Host: s.host, Admin: s.admin, Client: s.client, Processes: s.processes,
		Dir: s.Dir.Run("upstream"), Etcd: s.Etcd, Releases: s.Releases,
	}
	if s.isReal(control.KubeVirt) {
		if err := installation.StartKubeVirt(ctx); err != nil {
			return err
		}
	}
	if s.isReal(control.Kamaji) {
		return installation.StartKamaji(life, ctx)
	}
	return nil
}
