package kamaji

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
    connection: {proxyProtocol: GRPC, transport: {uds: {udsName: %q}}}
`

// startTunnel runs a Konnectivity server beside a revision, if its namespace
// asks for one, and returns the flags that lead the API server through it.
func (k *kubelet) startTunnel(ctx context.Context, key client.ObjectKey, rev *revision) (flags []string, err error) {
	namespace := &corev1.Namespace{}
	if err := k.live.Get(ctx, client.ObjectKey{Name: key.Namespace}, namespace); err != nil {
		return nil, err
	}
	if rev.konnectivity = namespace.Annotations[AnnotationKonnectivity]; rev.konnectivity == "" {
		return nil, nil
	}
	// The socket is abstract, as a path in the revision's folder may be too long.
	address := rev.Listen.Addr().String()
	socket, config := "@konnectivity-"+address, filepath.Join(rev.Dir, "egress.yaml")
	if err := os.WriteFile(config, fmt.Appendf(nil, egressConfig, socket), 0o600); err != nil {
		return nil, err
	}
	k.Processes.Ensure(process.Spec{Name: rev.tunnelName(key), Path: filepath.Join(rev.konnectivity, "server"), Args: []string{
		"--uds-name=" + socket, "--delete-existing-uds-file=false", "--server-port=0", fmt.Sprint("--agent-port=", api.KonnectivityPort),
		"--agent-bind-address=" + address, "--admin-bind-address=" + address, "--health-bind-address=" + address,
		"--cluster-cert=" + rev.File("apiserver.crt"), "--cluster-key=" + rev.File("apiserver.key"), "--cluster-ca-cert=" + rev.File("ca.crt"),
	}})
	return []string{"--egress-selector-config-file=" + config}, nil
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
