package machine

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// hostPrograms are the programs of this machine that real machines borrow.
type hostPrograms struct {
	containerd, busybox, mkfs string
	// cni is the folder of the CNI plugins.
	cni string
}

// Check says why real machines cannot run here, and what would fix that.
func Check() error {
	// Root of a user namespace may not mount disks or cgroups.
	if uids, _ := os.ReadFile("/proc/self/uid_map"); os.Geteuid() != 0 || !strings.Contains(string(uids), "4294967295") {
		return errors.New("real machines need root")
	}
	if _, err := findHostPrograms(); err != nil {
		return err
	}
	if _, err := os.Stat("/dev/loop-control"); err != nil {
		return fmt.Errorf("real machines need loop devices for their disks: %w", err)
	}
	return checkCgroups()
}

// MissingPackages names the Debian packages that real machines need and this machine lacks.
func MissingPackages() []string {
	_, missing := lookForPrograms()
	return missing
}

func findHostPrograms() (hostPrograms, error) {
	host, missing := lookForPrograms()
	if len(missing) > 0 {
		return host, fmt.Errorf("real machines need what Debian and Ubuntu call %s", strings.Join(missing, ", "))
	}
	return host, nil
}

func lookForPrograms() (host hostPrograms, missing []string) {
	find := func(name, debianPackage string) string {
		for _, candidate := range []string{name, "/usr/sbin/" + name, "/sbin/" + name} {
			if path, err := exec.LookPath(candidate); err == nil {
				return path
			}
		}
		missing = append(missing, debianPackage)
		return ""
	}
	host = hostPrograms{containerd: find("containerd", "containerd"), busybox: find("busybox", "busybox-static"), mkfs: find("mkfs.ext4", "e2fsprogs")}
	for name, debianPackage := range map[string]string{
		"ctr": "containerd", "runc": "runc", "ip": "iproute2", "iptables": "iptables", "conntrack": "conntrack",
		"unshare": "util-linux", "pivot_root": "util-linux", "setsid": "util-linux",
	} {
		find(name, debianPackage)
	}
	for _, dir := range []string{"/opt/cni/bin", "/usr/libexec/cni", "/usr/lib/cni"} {
		if _, err := os.Stat(filepath.Join(dir, "bridge")); err == nil {
			host.cni = dir
		}
	}
	if host.cni == "" {
		missing = append(missing, "containernetworking-plugins")
	}
	if host.busybox != "" && !isStatic(host.busybox) {
		missing = append(missing, "busybox-static")
	}
	slices.Sort(missing)
	return host, slices.Compact(missing)
}

func isStatic(program string) bool {
	file, err := elf.Open(program)
	if err != nil {
		return false
	}
	defer file.Close()
	return !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}
