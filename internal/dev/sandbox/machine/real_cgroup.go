package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

const cgroupRoot = "/sys/fs/cgroup"

func isCgroupV2() bool {
	var stat unix.Statfs_t
	return unix.Statfs(cgroupRoot, &stat) == nil && stat.Type == unix.CGROUP2_SUPER_MAGIC
}

// cgroupParents returns, for each hierarchy, the cgroup under which machines
// go. With v1 that is this process's own, whose limits then cover them. With
// v2 a cgroup that has processes cannot share out resources, so it is the root.
func cgroupParents() ([]string, error) {
	if isCgroupV2() {
		return []string{cgroupRoot}, nil
	}
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, fmt.Errorf("cannot list the cgroups: %w", err)
	}
	var parents []string
	for line := range strings.Lines(string(own)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] == "" {
			continue
		}
		parents = append(parents, filepath.Join(cgroupRoot, strings.TrimPrefix(fields[1], "name="), fields[2]))
	}
	return parents, nil
}

func checkCgroups() error {
	parents, err := cgroupParents()
	if err != nil {
		return err
	}
	for _, parent := range parents {
		if err := unix.Access(parent, unix.W_OK); err != nil {
			return fmt.Errorf("real machines need to create cgroups in %s: %w", parent, err)
		}
	}
	if !isCgroupV2() {
		return nil
	}
	offered, _ := os.ReadFile(cgroupRoot + "/cgroup.subtree_control")
	for _, controller := range []string{"cpu", "memory", "pids"} {
		if !slices.Contains(strings.Fields(string(offered)), controller) {
			return fmt.Errorf("real machines need the %[1]s controller: write +%[1]s to %s/cgroup.subtree_control", controller, cgroupRoot)
		}
	}
	return nil
}

// enterCgroups moves a process to a new cgroup, whose path has two parts, in
// every hierarchy. It returns the cgroups that it made, also on failure.
func enterCgroups(path string, pid int) (made []string, err error) {
	parents, err := cgroupParents()
	if err != nil {
		return nil, err
	}
	for _, parent := range parents {
		own := filepath.Join(parent, path)
		shared := filepath.Dir(own)
		if err := os.MkdirAll(own, 0o750); err != nil {
			return made, fmt.Errorf("cannot create a cgroup: %w", err)
		}
		made = append(made, own)
		if isCgroupV2() {
			err = enableControllers(shared)
		} else {
			err = errors.Join(inheritCPUSet(shared), inheritCPUSet(own))
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(own, "cgroup.procs"), []byte(strconv.Itoa(pid)), 0)
		}
		if err != nil {
			return made, fmt.Errorf("cannot enter cgroup %s: %w", own, err)
		}
	}
	return made, nil
}

func enableControllers(cgroup string) error {
	offered, err := os.ReadFile(filepath.Join(cgroup, "cgroup.controllers"))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(cgroup, "cgroup.subtree_control"), []byte("+"+strings.Join(strings.Fields(string(offered)), " +")), 0)
}

// inheritCPUSet fills in a v1 cpuset, which starts empty and so admits no process.
func inheritCPUSet(cgroup string) error {
	for _, name := range []string{"cpuset.cpus", "cpuset.mems"} {
		value, err := os.ReadFile(filepath.Join(filepath.Dir(cgroup), name))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(cgroup, name), value, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Sweep removes the cgroup of this name from every hierarchy, once the
// machines in it have ended.
func Sweep(name string) error {
	return removeCgroups(findDirs(cgroupRoot, func(dir string) bool { return filepath.Base(dir) == name }))
}

// removeCgroups removes whole trees. A cgroup stays busy for a moment after
// its processes are killed.
func removeCgroups(trees []string) error {
	backoff := wait.Backoff{Steps: 300, Duration: 100 * time.Millisecond}
	for _, tree := range trees {
		for _, cgroup := range slices.Backward(findDirs(tree, func(string) bool { return true })) {
			err := retry.OnError(backoff, func(err error) bool { return errors.Is(err, unix.EBUSY) }, func() error { return unix.Rmdir(cgroup) })
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("cannot remove cgroup %s: %w", cgroup, err)
			}
		}
	}
	return nil
}

// findDirs lists parents before their children, and skips what vanishes meanwhile.
func findDirs(root string, wanted func(dir string) bool) []string {
	var dirs []string
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && wanted(path) {
			dirs = append(dirs, path)
		}
		return nil
	})
	return dirs
}
