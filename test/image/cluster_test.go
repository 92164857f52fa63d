//go:build image

package image

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/network"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/test/must"
)

const token = "abcdef.0123456789abcdef"

const initConfig = `apiVersion: kubeadm.k8s.io/v1beta3
kind: InitConfiguration
bootstrapTokens: [{token: %s}]
localAPIEndpoint: {advertiseAddress: %s}
nodeRegistration: {name: control-plane, criSocket: "unix:///nonexistent"}
---
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: %s
`

// A cluster is a control plane that takes nodes with token.
type cluster struct {
	kube.ControlPlane
	client kubernetes.Interface
}

// startCluster needs a network namespace that is new.
func startCluster(t *testing.T, minor string) cluster {
	t.Helper()
	must.Succeed(t, network.Setup())
	store, err := programs.Open(os.Stderr)
	must.Succeed(t, err)
	etcd, err := store.Tool(t.Context(), programs.Etcd)
	must.Succeed(t, err)
	release, err := store.Kubernetes(t.Context(), minor)
	must.Succeed(t, err)
	ca, err := pki.NewCA("kubernetes")
	must.Succeed(t, err)
	proxyCA, err := pki.NewCA("front-proxy")
	must.Succeed(t, err)
	server, err := ca.Issue(pki.Subject{Name: "kube-apiserver", Hosts: []string{"localhost", network.Gateway.String()}})
	must.Succeed(t, err)
	admin, err := ca.Issue(kube.Admin)
	must.Succeed(t, err)

	dir := t.TempDir()
	plane := kube.ControlPlane{
		Release: release, Dir: dir, Listen: netip.AddrPortFrom(network.Gateway, 6443),
		Credentials: kube.Credentials{CA: ca, Server: server, KubeletClient: admin, FrontProxyCA: proxyCA, FrontProxyClient: admin, Accounts: server},
	}
	must.Succeed(t, plane.Write())
	processes := process.NewTable(dir)
	t.Cleanup(func() { processes.Remove("") })
	processes.Ensure(kube.Etcd(etcd, filepath.Join(dir, "etcd")))
	processes.Ensure(plane.APIServer("apiserver", "--advertise-address="+network.Gateway.String(), "--enable-bootstrap-token-auth",
		"--enable-admission-plugins=NodeRestriction", "--kubelet-preferred-address-types=InternalIP", "--service-cluster-ip-range=10.95.0.0/16"))
	eventually(t, "the API server", 3*time.Minute, func(ctx context.Context) bool { return plane.Ready(ctx) == nil })
	processes.Ensure(plane.ControllerManager("controller-manager", "--controllers=*,bootstrapsigner", "--allocate-node-cidrs", "--cluster-cidr=10.243.0.0/16"))

	credentials, err := plane.AdminConfig()
	must.Succeed(t, err)
	client := kubernetes.NewForConfigOrDie(credentials)
	// Before 1.34, kubeadm waits for a Node of its own.
	own := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "control-plane", Labels: map[string]string{corev1.LabelHostname: "control-plane"}}}
	_, err = client.CoreV1().Nodes().Create(t.Context(), own, metav1.CreateOptions{})
	must.Succeed(t, err)

	config := filepath.Join(dir, "init.yaml")
	must.Succeed(t, os.WriteFile(config, fmt.Appendf(nil, initConfig, token, network.Gateway, release.Version), 0o600))
	for _, phase := range [][]string{{"upload-config", "all"}, {"bootstrap-token"}} {
		args := slices.Concat([]string{"init", "phase"}, phase, []string{"--config", config, "--kubeconfig", filepath.Join(dir, "admin.conf")})
		if output, err := exec.CommandContext(t.Context(), release.Path("kubeadm"), args...).CombinedOutput(); err != nil {
			t.Fatalf("kubeadm %s: %v\n%s", phase, err, output)
		}
	}
	return cluster{plane, client}
}

func eventually(t *testing.T, what string, timeout time.Duration, holds func(context.Context) bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), time.Second, timeout, true, func(ctx context.Context) (bool, error) { return holds(ctx), nil })
	if err != nil {
		t.Fatalf("cannot wait for %s: %v", what, err)
	}
}
