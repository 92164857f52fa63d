package cloudinit

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/skerry-dev/skerry/internal/host/kubevirt"
)

// reservedPaths belong to the join, or configure cloud-init itself.
var reservedPaths = []string{
	configDir, diskMountPoint,
	"/etc/cloud", "/var/lib/cloud", "/etc/hostname",
	"/etc/kubernetes/kubelet.conf", "/etc/kubernetes/bootstrap-kubelet.conf", "/etc/kubernetes/pki",
	"/var/lib/kubelet/config.yaml", "/var/lib/kubelet/kubeadm-flags.env", "/var/lib/kubelet/pki",
}

// hookFolders lie within reservedPaths, and are where cloud-init looks for users' own files.
var hookFolders = []string{
	"/etc/cloud/templates/", "/var/lib/cloud/scripts/per-boot/", "/var/lib/cloud/scripts/per-instance/", "/var/lib/cloud/scripts/per-once/",
}

// Commands turns the decoded value of runcmd or bootcmd into shell code. As in
// cloud-init, a string is code already, and a list is a program with its
// literal arguments.
func Commands(key string, value any) ([]string, error) {
	var commands []string
	err := checkEach(key, value, func(entry any) error {
		command, err := shellCode(entry)
		if strings.ContainsRune(command, 0) {
			return errors.New("holds a NUL character: remove it")
		}
		commands = append(commands, command)
		return err
	})
	return commands, err
}

func shellCode(entry any) (string, error) {
	switch entry := entry.(type) {
	case nil:
		return "", nil
	case string:
		return entry, nil
	case []any:
		words := make([]string, len(entry))
		for i, word := range entry {
			text, isText := word.(string)
			if !isText {
				// YAML has already turned 0644 into 420, and yes into true.
				return "", fmt.Errorf("has an argument at index %d that is not a string: put it in quotes", i)
			}
			words[i] = ShellQuote(text)
		}
		return strings.Join(words, " "), nil
	default:
		return "", errors.New(`must be a string or a list of strings: put it in quotes if it holds ": "`)
	}
}

func checkEach(key string, value any, check func(entry any) error) error {
	entries, isList := value.([]any)
	if !isList {
		return fmt.Errorf(`%s must be a list: start each entry with "- "`, key)
	}
	for i, entry := range entries {
		if err := check(entry); err != nil {
			return fmt.Errorf("%s[%d] %w", key, i, err)
		}
	}
	return nil
}

func checkFile(entry any) error {
	fields, _ := entry.(map[any]any)
	name, _ := fields["path"].(string)
	if name == "" {
		return errors.New("needs a path, such as /etc/motd")
	}
	name = path.Join("/", name) // cloud-init runs in the root folder.
	if slices.ContainsFunc(hookFolders, func(folder string) bool { return strings.HasPrefix(name, folder) }) {
		return nil
	}
	for _, reserved := range reservedPaths {
		if overlaps(name, reserved) {
			return fmt.Errorf("would overwrite %s, which the join needs: choose another path", reserved)
		}
	}
	if overlaps(name, "/etc/fstab") && fields["append"] != true {
		return errors.New("would overwrite /etc/fstab, which lists the ephemeral disk: use mounts")
	}
	return nil
}

var virtioDisk = regexp.MustCompile(`^(/dev/)?vd[a-z]+[0-9.]*$`)

const diskInUse = "names one of the VM's disks, which are all in use: use ephemeralStorage for room, and mount network filesystems or tmpfs only"

func isOwnDisk(device string) bool {
	return strings.Contains(device, kubevirt.DiskSerial) || virtioDisk.MatchString(device)
}

// mayBeOwnDisk also counts udev's links, as a VM has no other disks for them to lead to.
func mayBeOwnDisk(device any) bool {
	name, _ := device.(string)
	return isOwnDisk(path.Clean(name)) || strings.HasPrefix(path.Clean(name), "/dev/disk/")
}

func checkMount(entry any) error {
	fields, _ := entry.([]any)
	var device, target string
	if len(fields) > 0 {
		device, _ = fields[0].(string)
	}
	if len(fields) > 1 {
		target, _ = fields[1].(string)
	}
	// With no mount point, an entry switches off one of cloud-init's own.
	if device != "" && !isOwnDisk(device) && (len(fields) == 1 || fields[1] == nil) {
		return nil
	}
	if device == "" || !path.IsAbs(target) {
		return errors.New("must be a list of a device, an absolute mount point and, optionally, the other fields of fstab")
	}
	if isOwnDisk(device) {
		return errors.New(diskInUse)
	}
	for _, reserved := range append([]string{"/var/lib/kubelet", "/var/lib/containerd"}, reservedPaths...) {
		if overlaps(target, reserved) {
			return fmt.Errorf("would cover %s, which the join needs: choose another mount point", reserved)
		}
	}
	return nil
}

// overlaps reports whether one path is the other, or lies within it.
func overlaps(a, b string) bool {
	a, b = strings.TrimSuffix(path.Clean(a), "/")+"/", b+"/"
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}
