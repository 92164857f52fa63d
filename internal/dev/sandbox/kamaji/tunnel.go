package kamaji

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/network"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
	api "github.com/skerry-dev/skerry/internal/host/kamaji"
)

// AnnotationKonnectivity, on a namespace, names a folder with Konnectivity's
// programs server and agent. Its API servers then reach kubelets only through them.
const AnnotationKonnectivity = "sandbox.skerry.dev/konnectivity"

// AgentProcess is the name of a control plane's one agent, which runs on no node.
const AgentProcess = "konnectivity-agent"

const egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection: {proxyProtocol: %s, transport: {uds: {udsName: %q}}}
`

// startTunnel runs a Konnectivity server beside a revision, if its namespace
// asks for one, or else a stand-in. It returns the flags that lead the API server through it.
func (k *kubelet) startTunnel(ctx context.Context, key client.ObjectKey, rev *revision) (flags []string, err error) {
	namespace := &corev1.Namespace{}
	if err := k.live.Get(ctx, client.ObjectKey{Name: key.Namespace}, namespace); err != nil {
		return nil, err
	}
	// The socket is abstract, as a path in the revision's folder may be too long.
	address := rev.Listen.Addr().String()
	socket, config := "@konnectivity-"+address, filepath.Join(rev.Dir, "egress.yaml")
	flags = []string{"--egress-selector-config-file=" + config}
	if rev.konnectivity = namespace.Annotations[AnnotationKonnectivity]; rev.konnectivity == "" {
		return flags, errors.Join(os.WriteFile(config, fmt.Appendf(nil, egressConfig, "HTTPConnect", socket), 0o600), rev.serveEgress(socket))
	}
	if err := os.WriteFile(config, fmt.Appendf(nil, egressConfig, "GRPC", socket), 0o600); err != nil {
		return nil, err
	}
	k.Processes.Ensure(process.Spec{Name: rev.tunnelName(key), Path: filepath.Join(rev.konnectivity, "server"), Args: []string{
		"--uds-name=" + socket, "--delete-existing-uds-file=false", "--server-port=0", fmt.Sprint("--agent-port=", api.KonnectivityPort),
		"--agent-bind-address=" + address, "--admin-bind-address=" + address, "--health-bind-address=" + address,
		"--cluster-cert=" + rev.File("apiserver.crt"), "--cluster-key=" + rev.File("apiserver.key"), "--cluster-ca-cert=" + rev.File("ca.crt"),
	}})
	return flags, nil
}

// serveEgress starts the stand-in for a Konnectivity server and its agents.
func (rev *revision) serveEgress(socket string) error {
	config, err := rev.AdminConfig()
	if err != nil {
		return err
	}
	tenant, err := corev1client.NewForConfig(config)
	if err != nil {
		return err
	}
	rev.egress, err = network.ServeEgress(socket, tenant.Nodes())
	return err
}

func (rev *revision) tunnelName(key client.ObjectKey) string {
	return processes(key, "konnectivity-server", filepath.Base(rev.Dir))
}

// agent reaches the server by the control plane's Service, and signs in with a certificate.
func (rev *revision) agent(key client.ObjectKey) process.Spec {
	address := rev.Listen.Addr().String()
	return process.Spec{Name: processes(key, AgentProcess), Path: filepath.Join(rev.konnectivity, "agent"), Args: []string{
		fmt.Sprintf("--proxy-server-host=%s.%s.svc", key.Name, key.Namespace), fmt.Sprint("--proxy-server-port=", api.KonnectivityPort),
		"--health-server-host=" + address, "--admin-bind-address=" + address, "--sync-interval-cap=2s",
		"--ca-cert=" + rev.File("ca.crt"), "--agent-cert=" + rev.File("kubelet-client.crt"), "--agent-key=" + rev.File("kubelet-client.key"),
	}}
}
