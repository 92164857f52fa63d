package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	tokens "k8s.io/cluster-bootstrap/token/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/network"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/node/cloudinit"
)

const hostNode = "host-node"

var (
	hostNodeAddress = netip.MustParseAddr("10.200.255.1")
	hostPods        = netip.MustParsePrefix("10.203.0.0/16")
)

const hostNodeToken = `
apiVersion: v1
kind: Secret
type: bootstrap.kubernetes.io/token
metadata: {namespace: kube-system, name: bootstrap-token-%[1]s}
stringData:
  token-id: %[1]q
  token-secret: %[2]q
  usage-bootstrap-authentication: "true"
  usage-bootstrap-signing: "true"
  auth-extra-groups: system:bootstrappers:kubeadm:default-node-token
`

// olderKubelet undoes the defaults that are too new for this kubelet, or for a machine with cgroup v1.
const olderKubelet = `[{"op": "remove", "path": "/crashLoopBackOff"}, {"op": "remove", "path": "/imagePullCredentialsVerificationPolicy"},
	{"op": "remove", "path": "/failCgroupV1"}]`

// joinHostNode gives the host a node that runs its pods.
func (s *supervisor) joinHostNode(life, ctx context.Context) error {
	spec, err := s.inviteHostNode(ctx)
	if err != nil {
		return err
	}
	if err := network.Route(hostPods, hostNodeAddress); err != nil {
		return err
	}
	s.running.Go(func() error {
		return machine.Run(life, machine.Real{
			Cgroup: cgroup(s.Dir), Registry: control.Registry, Resolver: network.Gateway, Attach: network.Attach,
			Programs: func(context.Context, string) (string, error) { return s.host.Release.Dir, nil },
		}, spec)
	})
	return kube.Retry(ctx, "the host's node", func() error {
		node := &corev1.Node{}
		err := s.client.Get(ctx, client.ObjectKey{Name: hostNode}, node)
		for _, condition := range node.Status.Conditions {
			if condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue {
				return nil
			}
		}
		console, _ := os.ReadFile(machine.ConsolePath(spec.Dir))
		return errors.Join(err, fmt.Errorf("it is not Ready, and its console ends:\n%s", console[max(0, len(console)-1000):]))
	})
}

// inviteHostNode readies the host for a join, and describes the machine.
func (s *supervisor) inviteHostNode(ctx context.Context) (machine.Spec, error) {
	token, err := tokens.GenerateBootstrapToken()
	if err != nil {
		return machine.Spec{}, err
	}
	version, ca := s.host.Release.Version, s.host.Credentials.CA.Cert
	join := kube.Join{
		Endpoint: control.API, CACert: ca, Name: "host", Version: version, PodCIDR: hostPods.String(), ServiceCIDR: network.Services.String(),
		Domain: "cluster.local", DNS: network.Gateway.String(), KubeletPatch: []byte(olderKubelet),
	}
	size := kubevirt.Size{CPU: resource.MustParse("64"), Memory: resource.MustParse("128Gi"), Disk: resource.MustParse("50Gi")}
	userData, err := cloudinit.Render(cloudinit.Node{Name: hostNode, Version: version, Endpoint: control.API, Token: token, CACert: ca, Size: size})
	return machine.Spec{
		Hostname: hostNode, Dir: s.Dir.Run(hostNode), Address: hostNodeAddress, Version: version, UserData: userData,
		CPUs: size.CPU.Value(), Memory: size.Memory.Value(),
		Disks: []machine.Disk{{Paths: []string{"/dev/disk/by-id/virtio-" + kubevirt.DiskSerial}, Bytes: size.Disk.Value()}},
	}, errors.Join(err, kube.ApplyYAML(ctx, s.client, fmt.Sprintf(hostNodeToken, token[:6], token[7:])), join.Publish(ctx, s.client))
}
