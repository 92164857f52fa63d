package machine

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/util/wait"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

// CSIDriver is the name of KubeVirt's CSI driver.
const CSIDriver = "csi.kubevirt.io"

// Volumes are the disks that can be plugged into a machine. Each is a folder.
type Volumes struct {
	// Dir holds the folders, and outlasts the machine.
	Dir string
	// NodeID is the VM's namespace and name.
	NodeID string
	// Plugged says whether the VM holds a volume now.
	Plugged func(ctx context.Context, name string) bool
}

// A nodePlugin stands in for the half of the CSI driver that runs on a node.
// The guest's own kubelet calls it.
type nodePlugin struct {
	csi.UnimplementedNodeServer
	registration.UnimplementedRegistrationServer
	Volumes
	pid int
}

// serveVolumes offers the plugin to the kubelet of a running guest, until ctx ends.
func serveVolumes(ctx context.Context, volumes Volumes, pid int) {
	root := fmt.Sprintf("/proc/%d/root", pid)
	socket := root + "/var/lib/kubelet/plugins_registry/" + CSIDriver + ".sock"
	var listener *net.UnixListener
	if wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(context.Context) (bool, error) {
		// Until the guest has changed to its own root, that path leads to this machine's.
		_, err := os.Stat(root + "/etc/sandbox/init.sh")
		if err == nil {
			_ = os.Remove(socket) // An earlier boot may have left one.
			listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: socket})
		}
		return err == nil, nil
	}) != nil {
		return
	}
	listener.SetUnlinkOnClose(false)

	plugin, server := &nodePlugin{Volumes: volumes, pid: pid}, grpc.NewServer()
	csi.RegisterNodeServer(server, plugin)
	registration.RegisterRegistrationServer(server, plugin)
	context.AfterFunc(ctx, server.Stop)
	_ = server.Serve(listener) // A kubelet reports a plugin that is gone.
}

func (*nodePlugin) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{Type: registration.CSIPlugin, Name: CSIDriver, SupportedVersions: []string{"1.0.0"}}, nil
}

func (*nodePlugin) NotifyRegistrationStatus(context.Context, *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	return &registration.RegistrationStatusResponse{}, nil
}

func (p *nodePlugin) NodeGetInfo(context.Context, *csi.NodeGetInfoRequest) (*csi.NodeGetInfoResponse, error) {
	return &csi.NodeGetInfoResponse{NodeId: p.NodeID}, nil
}

func (*nodePlugin) NodeGetCapabilities(context.Context, *csi.NodeGetCapabilitiesRequest) (*csi.NodeGetCapabilitiesResponse, error) {
	return &csi.NodeGetCapabilitiesResponse{}, nil
}

func (p *nodePlugin) NodePublishVolume(ctx context.Context, r *csi.NodePublishVolumeRequest) (*csi.NodePublishVolumeResponse, error) {
	if !p.Plugged(ctx, r.GetVolumeId()) {
		return nil, status.Errorf(codes.NotFound, "no disk of this VM is volume %s", r.GetVolumeId())
	}
	const mount = `mountpoint -q "$2" || { mkdir -p "$1" "$2" && mount --bind "$1" "$2"; }`
	return &csi.NodePublishVolumeResponse{}, p.inGuest(ctx, mount, filepath.Join("/run/volumes", r.GetVolumeId()), r.GetTargetPath())
}

func (p *nodePlugin) NodeUnpublishVolume(ctx context.Context, r *csi.NodeUnpublishVolumeRequest) (*csi.NodeUnpublishVolumeResponse, error) {
	return &csi.NodeUnpublishVolumeResponse{}, p.inGuest(ctx, `! mountpoint -q "$1" || umount "$1"`, r.GetTargetPath())
}

func (p *nodePlugin) inGuest(ctx context.Context, script string, args ...string) error {
	enter := []string{"--target", strconv.Itoa(p.pid), "--mount", "--pid", "/bin/sh", "-c", script, "sh"}
	command := exec.CommandContext(ctx, "nsenter", append(enter, args...)...)
	command.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	if output, err := command.CombinedOutput(); err != nil {
		return status.Errorf(codes.Internal, "%v: %s", err, output)
	}
	return nil
}
