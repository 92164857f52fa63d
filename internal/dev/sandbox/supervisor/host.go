package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/crossplane"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/network"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/internal/host"
)

func (s *supervisor) startHost(ctx context.Context) error {
	release, releaseErr := s.Releases.Find(programs.DefaultMinor)
	credentials, credentialsErr := hostCredentials()
	s.host = kube.ControlPlane{Release: release, Credentials: credentials, Dir: s.Dir.Run("host"), Listen: netip.MustParseAddrPort(control.API)}
	if err := errors.Join(releaseErr, credentialsErr, s.host.Write(), s.connect(), s.writeKubeconfig()); err != nil {
		return fmt.Errorf("cannot prepare the host: %w", err)
	}

	s.processes.Ensure(kube.Etcd(s.Etcd, s.Dir.Run("etcd")))
	// An API server that finds no etcd waits a second before it looks again.
	if err := kube.Retry(ctx, "etcd", func() error { return kube.Erase(ctx, "registry") }); err != nil {
		return err
	}
	s.processes.Ensure(s.host.APIServer("host/apiserver",
		"--etcd-prefix=/registry", "--advertise-address="+network.Gateway.String(), "--service-cluster-ip-range="+network.Services.String(),
		"--enable-bootstrap-token-auth=true", "--kubelet-preferred-address-types=InternalIP",
		// The controller that would lift such taints is off.
		"--disable-admission-plugins=TaintNodesByCondition",
	))
	if err := kube.Retry(ctx, "the host's API", func() error { return s.host.Ready(ctx) }); err != nil {
		return err
	}
	// The host's nodes send no heartbeats.
	flags := []string{"--controllers=*,bootstrapsigner,-nodelifecycle,-garbagecollector,-resourcequota"}
	if s.HostNode {
		flags = append(flags, "--allocate-node-cidrs", "--cluster-cidr="+hostPods.String())
	}
	s.processes.Ensure(s.host.ControllerManager("host/controller-manager", flags...))
	config := s.host.File("scheduler.yaml")
	if err := os.WriteFile(config, kubevirt.SchedulerConfig(s.host.File("admin.conf")), 0o600); err != nil {
		return fmt.Errorf("cannot configure the host's scheduler: %w", err)
	}
	s.processes.Ensure(s.host.Scheduler("host/scheduler", "--config="+config))
	return nil
}

// startCollector comes after the CRDs, as it looks for new kinds only twice a minute.
func (s *supervisor) startCollector() {
	s.processes.Ensure(s.host.ControllerManager("host/garbage-collector", "--controllers=garbagecollector,resourcequota"))
}

func hostCredentials() (c kube.Credentials, err error) {
	keep := func(pair pki.Pair, failure error) pki.Pair {
		err = errors.Join(err, failure)
		return pair
	}
	c.CA, c.FrontProxyCA, c.Accounts = keep(pki.NewCA("host")), keep(pki.NewCA("front-proxy")), keep(pki.NewCA("accounts"))
	c.Server = keep(c.CA.Issue(pki.Subject{Name: "kube-apiserver", Hosts: []string{
		"localhost", network.Gateway.String(), network.Services.Addr().Next().String(), "kubernetes.default.svc", "kubernetes.default.svc.cluster.local",
	}}))
	c.KubeletClient = keep(c.CA.Issue(pki.Subject{Name: kube.KubeletClientUser, Groups: kube.Admin.Groups}))
	c.FrontProxyClient = keep(c.FrontProxyCA.Issue(pki.Subject{Name: kube.FrontProxyUser}))
	return c, err
}

func (s *supervisor) connect() (err error) {
	if s.admin, err = s.host.AdminConfig(); err != nil {
		return err
	}
	s.admin.WarningHandler = rest.NoWarnings{}
	scheme := host.NewScheme()
	if err := crossplane.AddToScheme(scheme); err != nil {
		return err
	}
	s.client, err = client.New(s.admin, client.Options{Scheme: scheme})
	return err
}

// writeKubeconfig writes the one for outside.
func (s *supervisor) writeKubeconfig() error {
	const name = "skerry-sandbox"
	ca := s.host.Credentials.CA
	admin, err := ca.Issue(kube.Admin)
	if err != nil {
		return err
	}
	config := ca.Kubeconfig(name, "https://"+control.API, admin.User())
	config.Clusters[name].ProxyURL = s.State.ProxyURL
	return clientcmd.WriteToFile(config, s.Dir.Kubeconfig())
}
