// Package cloudinit writes the cloud-init that turns a VM into a node, and
// reads from the VM's console how far that got. It does no I/O.
package cloudinit

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
)

// Files that Render puts on the node.
const (
	JoinConfigPath   = configDir + "/join.yaml"
	KubeletPatchPath = patchDir + "/kubeletconfiguration+merge.json"

	configDir    = "/etc/skerry"
	patchDir     = configDir + "/patches"
	scriptPath   = configDir + "/bootstrap.sh"
	commandsPath = configDir + "/runcmd.sh"

	diskDevice     = "/dev/disk/by-id/virtio-" + kubevirt.DiskSerial
	diskMountPoint = "/var/lib/skerry"
)

const header = "#cloud-config\n"

//go:embed bootstrap.sh
var script string

// A Node is all that one VM needs to know to join its cluster.
type Node struct {
	// Name is the name of the VM, its hostname and the name of its Node.
	Name string
	// Version is the image's Kubernetes version, such as v1.34.3.
	Version string
	// Endpoint is the tenant's API server, as host:port.
	Endpoint string
	// Token is this VM's own bootstrap token.
	Token string
	// CACert holds, as PEM, the only authorities that the node will trust.
	CACert []byte
	Size   kubevirt.Size
	// Kubelet is the pool's own settings, or nil.
	Kubelet *infra.Kubelet
	// Labels that are not SelfAssignable are left for a controller to set.
	Labels map[string]string
	Taints []corev1.Taint
	// CloudInit is the user's extra cloud-config.
	CloudInit string
}

type file struct {
	Path        string  `yaml:"path"`
	Permissions string  `yaml:"permissions"`
	Content     literal `yaml:"content"`
}

type filesystem struct {
	Device     string `yaml:"device"`
	Filesystem string `yaml:"filesystem"`
	Label      string `yaml:"label"`
	Partition  string `yaml:"partition"`
}

// ProviderID is how the KubeVirt CSI driver and cloud provider find a Node's VM.
func ProviderID(name string) string { return "kubevirt://" + name }

// Render returns the node's cloud-config. It holds the join token, so it
// belongs in a Secret.
func Render(n Node) ([]byte, error) {
	extra, err := parseExtra(n.CloudInit)
	if err != nil {
		return nil, fmt.Errorf("cannot use cloudInit: %w", err)
	}
	files, err := ownFiles(n, extra)
	if err != nil {
		return nil, fmt.Errorf("cannot configure node %q: %w", n.Name, err)
	}

	config := map[string]any{}
	maps.Copy(config, extra.settings)
	config["hostname"] = literal(n.Name)
	if config["fqdn"] != nil {
		// Some distributions would otherwise make it the hostname.
		config["prefer_fqdn_over_hostname"] = false
	}
	// "auto" keeps a filesystem that is already there.
	config["fs_setup"] = append([]any{filesystem{Device: diskDevice, Filesystem: "ext4", Label: kubevirt.DiskSerial, Partition: "auto"}}, extra.list("fs_setup")...)
	config["mounts"] = append([]any{[]string{diskDevice, diskMountPoint, "ext4", "defaults,nofail", "0", "2"}}, extra.list("mounts")...)
	config["write_files"] = slices.Concat(extra.list("write_files"), files)
	// The user's commands run inside the script, where neither an exit nor a
	// changed shell can skip the join.
	config["runcmd"] = [][]string{append([]string{"sh", scriptPath}, extra.modules...)}
	if len(extra.modules) > 0 {
		// These run before the script, so a hang in one must not read as a dead VM.
		announce := "[ -e /etc/kubernetes/kubelet.conf ] || echo " + marker(StageCloudInit)
		config["bootcmd"] = append([]any{announce}, extra.list("bootcmd")...)
	}

	body, err := yaml.Marshal(config)
	if err != nil {
		return nil, fmt.Errorf("cannot encode cloud-config: %w", err)
	}
	return append([]byte(header), body...), nil
}

func ownFiles(n Node, extra extra) ([]any, error) {
	join, err := joinConfiguration(n)
	if err != nil {
		return nil, err
	}
	patch, err := kubeletPatch(n)
	if err != nil {
		return nil, err
	}
	files := []any{
		file{JoinConfigPath, "0600", literal(join)},
		file{KubeletPatchPath, "0600", literal(patch)},
		file{scriptPath, "0700", literal(script)},
	}
	if len(extra.commands) > 0 {
		files = append(files, file{commandsPath, "0700", literal(commandScript(extra.commands))})
	}
	return files, nil
}

// commandScript runs the commands in one shell, as cloud-init would, but stops
// at the first that fails and leaves its index in the file named by $1.
func commandScript(commands []string) string {
	var b strings.Builder
	b.WriteString("readonly skerry_index_file=\"$1\"; shift\n")
	for i, command := range commands {
		fmt.Fprintf(&b, "echo %d >\"$skerry_index_file\"\neval %s\n", i, ShellQuote(command))
		b.WriteString("skerry_status=$?; [ $skerry_status -eq 0 ] || exit $skerry_status\n")
	}
	return b.String()
}

// ShellQuote makes one literal shell word of s.
func ShellQuote(s string) string {
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
