//go:build image

// Package image boots the node image in QEMU. Run it with `make test-image`.
package image

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/node/cloudinit"
	"github.com/skerry-dev/skerry/test/must"
)

var (
	disk  = flag.String("disk", "", "the node's disk, as qcow2")
	minor = flag.String("kubernetes", "", "the minor version of Kubernetes on the disk")
)

// A node is Ready only with a network configuration, so Ready proves that the
// file was written. No pod runs, so no plugin is called.
const cloudInit = `
write_files:
- path: /etc/cni/net.d/10-test.conflist
  content: '{"cniVersion": "1.0.0", "name": "test", "plugins": [{"type": "loopback"}]}'
runcmd:
- test ! -e /etc/kubernetes/kubelet.conf
- echo "containerd is on $(findmnt --noheadings --output LABEL /var/lib/containerd)"
`

func TestTheImageJoinsWithTheProvidersCloudInit(t *testing.T) {
	c := startCluster(t, *minor)
	node := cloudinit.Node{
		Name: "worker", Version: c.Release.Version, Endpoint: c.Listen.String(), Token: token, CACert: c.Credentials.CA.Cert,
		Size:      kubevirt.Size{CPU: resource.MustParse("1"), Memory: resource.MustParse("2Gi"), Disk: resource.MustParse("20Gi")},
		CloudInit: cloudInit,
	}
	started := time.Now()
	console := boot(t, node)

	var last cloudinit.Progress
	eventually(t, "the join", 30*time.Minute, func(context.Context) bool {
		if progress := cloudinit.ParseConsole(console()); progress != last {
			t.Logf("%s: %s", time.Since(started).Round(time.Second), progress)
			last = progress
		}
		return last.Stage == cloudinit.StageJoined || last.Failed && last.Stage != cloudinit.StageJoin
	})
	if last.Failed {
		t.FailNow()
	}
	var joined *corev1.Node
	eventually(t, "the node to be Ready", 10*time.Minute, func(ctx context.Context) bool {
		var err error
		joined, err = c.client.CoreV1().Nodes().Get(ctx, node.Name, metav1.GetOptions{})
		return err == nil && slices.ContainsFunc(joined.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
	})
	info := joined.Status.NodeInfo
	t.Logf("%s: Ready with %s, %s and kubelet %s", time.Since(started).Round(time.Second), info.OSImage, info.ContainerRuntimeVersion, info.KubeletVersion)

	if !bytes.Contains(console(), []byte("containerd is on "+kubevirt.DiskSerial)) {
		t.Error("containerd's folder is not on the second disk")
	}
	if want := cloudinit.ProviderID(node.Name); joined.Spec.ProviderID != want {
		t.Errorf("the provider ID is %q, want %q", joined.Spec.ProviderID, want)
	}
	// The second disk is larger than the root, so this also finds the kubelet on it.
	for name, predicted := range cloudinit.Allocatable(node.Size.CPU, node.Size.Memory, node.Size.Disk) {
		actual := joined.Status.Allocatable[name]
		t.Logf("allocatable %s: predicted %s, actual %s", name, &predicted, &actual)
		if actual.Cmp(predicted) < 0 {
			t.Errorf("the node has less %s than the autoscaler would count on", name)
		}
	}
}

// boot starts a VM with the disks that the provider asks KubeVirt for, and
// returns a way to read its console.
func boot(t *testing.T, node cloudinit.Node) (console func() []byte) {
	t.Helper()
	userData, err := cloudinit.Render(node)
	must.Succeed(t, err)
	dir := t.TempDir()
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "user-data"), userData, 0o600))
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "meta-data"), []byte("instance-id: "+node.Name), 0o600))
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Stderr = dir, os.Stderr
		if cmd.Err != nil {
			t.Fatalf("%v (apt-get install qemu-system-x86 qemu-utils genisoimage)", cmd.Err)
		}
		return cmd
	}
	must.Succeed(t, command("genisoimage", "-quiet", "-volid", "cidata", "-joliet", "-rock", "-output", "seed.iso", "user-data", "meta-data").Run())
	must.Succeed(t, command("qemu-img", "create", "-f", "qcow2", "-F", "qcow2", "-b", *disk, "system.qcow2").Run())
	must.Succeed(t, command("qemu-img", "create", "-f", "qcow2", "scratch.qcow2", fmt.Sprint(node.Size.Disk.Value())).Run())

	qemu := command("qemu-system-x86_64", "-machine", "q35,accel=tcg", "-nodefaults", "-display", "none", "-serial", "file:console",
		"-smp", node.Size.CPU.String(), "-m", fmt.Sprint(node.Size.Memory.Value()>>20),
		"-drive", "if=none,id=system,file=system.qcow2,cache=unsafe", "-device", "virtio-blk,drive=system",
		"-drive", "if=none,id=scratch,file=scratch.qcow2,cache=unsafe", "-device", "virtio-blk,drive=scratch,serial="+kubevirt.DiskSerial,
		"-drive", "if=none,id=seed,file=seed.iso,format=raw", "-device", "virtio-blk,drive=seed",
		"-nic", "user,model=virtio-net-pci,ipv6=off", "-device", "virtio-rng", "-device", "VGA")
	must.Succeed(t, qemu.Start())
	console = func() []byte {
		log, _ := os.ReadFile(filepath.Join(dir, "console")) // At first there is none.
		return log
	}
	t.Cleanup(func() {
		_ = qemu.Wait() // The end of the test has killed it.
		if t.Failed() {
			t.Logf("the console:\n%s", console())
		}
	})
	return console
}
