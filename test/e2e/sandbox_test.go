package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

func TestTheSandboxHasNoRouteOut(t *testing.T) {
	parallel(t)
	table, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/route", harness.Sandbox(t).PID))
	if err != nil {
		t.Fatal(err)
	}
	routes := strings.Split(strings.TrimSpace(string(table)), "\n")[1:]
	if len(routes) == 0 {
		t.Fatal("not even the bridge has a route")
	}
	for _, route := range routes {
		if fields := strings.Fields(route); fields[0] != "skerry0" && fields[0] != "lo" || fields[1] == "00000000" {
			t.Errorf("this route may lead out: %s", route)
		}
	}
}

func TestNothingIsLeftOfASandboxWhoseSupervisorWasKilled(t *testing.T) {
	parallel(t)
	if why := harness.Sandbox(t).NoRealMachines; why != "" {
		harness.Unavailable(t, why)
	}
	dir := control.Dir(t.TempDir())
	run := func(args ...string) error {
		output, err := exec.Command(harness.Source("bin", "skerry-sandbox"), append(args, "--dir", string(dir))...).CombinedOutput()
		if err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}
	t.Cleanup(func() { _ = run("down") })
	if err := run("up", "--host-node", "--without=crossplane,kamaji,kubevirt"); err != nil {
		t.Fatal(err)
	}
	box, err := control.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	processes, cgroup := descendants(box.PID), ""
	for _, pid := range processes {
		if text, _ := os.ReadFile("/proc/" + pid + "/cgroup"); strings.Contains(string(text), "/skerry-") {
			cgroup, _, _ = strings.Cut(string(text[strings.LastIndex(string(text), "skerry-"):]), "/")
		}
	}
	if len(cgroupsNamed(cgroup)) == 0 {
		t.Fatalf("none of %d processes is in a machine's cgroup", len(processes))
	}

	if err := syscall.Kill(box.PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "every process to end by itself", func() error {
		for _, pid := range processes {
			if program, _ := os.Readlink("/proc/" + pid + "/exe"); program != "" {
				return fmt.Errorf("%s runs as process %s", program, pid)
			}
		}
		return nil
	})
	if err := run("down"); err != nil {
		t.Fatal(err)
	}
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	_, statErr := os.Stat(dir.Run())
	if left := cgroupsNamed(cgroup); len(left) > 0 || strings.Contains(string(mounts), string(dir)) || statErr == nil {
		t.Errorf("something is left: cgroups %v, a mount, or %s", left, dir.Run())
	}
	if run("status") == nil {
		t.Error("status succeeds after down")
	}
}

// descendants lists the processes below one, at any depth.
func descendants(root int) []string {
	children := map[string][]string{}
	files, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, file := range files {
		text, _ := os.ReadFile(file)
		_, rest, _ := strings.Cut(string(text), "\nPPid:\t")
		parent, _, _ := strings.Cut(rest, "\n")
		children[parent] = append(children[parent], filepath.Base(filepath.Dir(file)))
	}
	all := children[fmt.Sprint(root)]
	for i := 0; i < len(all); i++ {
		all = append(all, children[all[i]]...)
	}
	return all
}

func cgroupsNamed(name string) (found []string) {
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Base(path) == name {
			found = append(found, path)
		}
		return nil
	})
	return found
}
