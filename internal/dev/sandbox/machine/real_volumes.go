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
	pid     int
	refused func()
}

// serveVolumes offers the plugin to the kubelet of a running guest, until ctx ends.
// A kubelet that has no Node yet refuses it, and an older one asks again only at a new socket.
// On a real node, node-driver-registrar makes that one by exiting.
func serveVolumes(ctx context.Context, volumes Volumes, pid int) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		listener, err := listenInGuest(pid)
		if err != nil {
			return // The kubelet has not made its folders yet.
		}
		ctx, refused := context.WithCancel(ctx)
		defer refused()
		plugin, server := &nodePlugin{Volumes: volumes, pid: pid, refused: refused}, grpc.NewServer()
		csi.RegisterNodeServer(server, plugin)
		registration.RegisterRegistrationServer(server, plugin)
		context.AfterFunc(ctx, server.Stop)
		_ = server.Serve(listener) // A kubelet reports a plugin that is gone.
	}, 500*time.Millisecond)
}

func listenInGuest(pid int) (net.Listener, error) {
	root := fmt.Sprintf("/proc/%d/root", pid)
	// Until the guest has changed to its own root, that path leads to this machine's.
	if _, err := os.Stat(root + "/etc/sandbox/init.sh"); err != nil {
		return nil, err
	}
	socket := root + "/var/lib/kubelet/plugins_registry/" + CSIDriver + ".sock"
	_ = os.Remove(socket) // An earlier boot or try may have left one.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	return listener, nil
}

func (*nodePlugin) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{Type: registration.CSIPlugin, Name: CSIDriver, SupportedVersions: []string{"1.0.0"}}, nil
}

func (p *nodePlugin) NotifyRegistrationStatus(_ context.Context, r *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	if !r.GetPluginRegistered() {
		p.refused()
	}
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
