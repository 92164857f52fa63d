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

const installHint = "on Debian or Ubuntu: apt-get install containerd runc containernetworking-plugins busybox-static iproute2 iptables conntrack e2fsprogs"

// hostPrograms are the programs of this machine that real machines borrow.
type hostPrograms struct {
	containerd, busybox, mkfs string
	// cni is the folder of the CNI plugins.
	cni string
}

// Check says why real machines cannot run here, and what would mend that.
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

func findHostPrograms() (hostPrograms, error) {
	var missing []string
	find := func(name string) string {
		for _, candidate := range []string{name, "/usr/sbin/" + name, "/sbin/" + name} {
			if path, err := exec.LookPath(candidate); err == nil {
				return path
			}
		}
		missing = append(missing, name)
		return ""
	}
	host := hostPrograms{containerd: find("containerd"), busybox: find("busybox"), mkfs: find("mkfs.ext4")}
	for _, name := range []string{"ctr", "runc", "ip", "iptables", "unshare", "pivot_root", "setsid"} {
		find(name)
	}
	for _, dir := range []string{"/opt/cni/bin", "/usr/libexec/cni", "/usr/lib/cni"} {
		if _, err := os.Stat(filepath.Join(dir, "bridge")); err == nil {
			host.cni = dir
		}
	}
	if host.cni == "" {
		missing = append(missing, "the CNI plugins")
	}
	if host.busybox != "" && !isStatic(host.busybox) {
		missing = append(missing, "a static busybox")
	}
	if len(missing) > 0 {
		return host, fmt.Errorf("real machines need %s (%s)", strings.Join(missing, ", "), installHint)
	}
	return host, nil
}

func isStatic(program string) bool {
	file, err := elf.Open(program)
	if err != nil {
		return false
	}
	defer file.Close()
	return !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}
