package machine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"syscall"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

// Real machines are Linux namespaces in which the VM's own cloud-init runs
// kubeadm, the kubelet and containerd. They share this machine's kernel, so
// they keep a guest from accidents, and are no defence against a hostile one.
type Real struct {
	// Cgroup is the name of the cgroup that holds all the machines.
	Cgroup string
	// Programs returns the folder with the kubeadm and kubelet of a release.
	Programs func(ctx context.Context, version string) (string, error)
	// Attach gives the network namespace of a process its interface.
	Attach func(pid int, address netip.Addr) error
	// Resolver answers the machines' DNS queries.
	Resolver netip.Addr
	// Registry, as host:port, mirrors every registry over plain HTTP.
	Registry string
}

func (r Real) run(ctx context.Context, spec Spec, config cloudConfig, console *os.File) error {
	boot, err := r.prepare(ctx, spec, config)
	if err != nil {
		return err
	}
	boot.Stdout, boot.Stderr = console, console
	powerButton, err := boot.StdinPipe()
	if err != nil {
		return fmt.Errorf("cannot create a pipe: %w", err)
	}

	// The guest dies with the thread that starts it, so that thread must last.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := boot.Start(); err != nil {
		return fmt.Errorf("cannot start the machine: %w", err)
	}
	pid := boot.Process.Pid
	cgroups, err := enterCgroups(filepath.Join(r.Cgroup, strconv.Itoa(pid)), pid)
	if err == nil {
		err = r.Attach(pid, spec.Address)
	}
	if err == nil {
		_, err = io.WriteString(powerButton, "on\n")
	}
	if err != nil {
		return errors.Join(err, boot.Process.Kill(), boot.Wait(), removeCgroups(cgroups))
	}

	var driver sync.WaitGroup
	defer driver.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	driver.Go(func() {
		advertiseGPUs(ctx, spec, func() (kubernetes.Interface, error) { return kubeletClient(pid) })
	})
	if spec.Volumes.Dir != "" {
		driver.Go(func() { serveVolumes(ctx, spec.Volumes, pid) })
	}
	// The guest's init is process 1 of its namespace: all else ends with it.
	return errors.Join(fmt.Errorf("its init ended: %w", boot.Wait()), removeCgroups(cgroups))
}

// prepare lays out the machine's disks and returns the command that boots it.
func (r Real) prepare(ctx context.Context, spec Spec, config cloudConfig) (*exec.Cmd, error) {
	host, err := findHostPrograms()
	if err != nil {
		return nil, err
	}
	programs, err := r.Programs(ctx, spec.Version)
	if err != nil {
		return nil, fmt.Errorf("cannot get the programs of Kubernetes %s: %w", spec.Version, err)
	}
	root := filepath.Join(spec.Dir, "root")
	if _, err := os.Stat(root); err != nil {
		if err := r.writeRoot(root, spec, config, host); err != nil {
			return nil, fmt.Errorf("cannot write the machine's root: %w", err)
		}
	}
	image := filepath.Join(spec.Dir, "disk.img")
	disk, mountPoint, found := config.dataDisk(spec.Disks)
	if found {
		if err := format(ctx, image, disk.Bytes, host.mkfs); err != nil {
			return nil, err
		}
	}

	script, err := guestFiles.ReadFile("guest/firmware.sh")
	if err != nil {
		return nil, fmt.Errorf("cannot read the boot script: %w", err)
	}
	// The cgroup namespace can begin only once the process is in its cgroups.
	// The script comes from here, not from a root that the guest can rewrite.
	boot := exec.CommandContext(ctx, "/bin/sh", "-c", `read -r _ && exec unshare --cgroup /bin/sh -c "$0" </dev/null`, string(script))
	boot.Dir = root
	boot.Env = []string{
		"PATH=/usr/local/bin:/opt/kubernetes:/opt/runtime:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root",
		"NAME=" + spec.Hostname, "ADDRESS=" + spec.Address.String(),
		fmt.Sprint("CPUS=", spec.CPUs), fmt.Sprint("MEMORY_KB=", spec.Memory/1024),
		"KUBERNETES=" + programs, "RUNTIME=" + filepath.Dir(host.containerd), "CNI=" + host.cni,
		"DISK=" + image, "DISK_MOUNT=" + mountPoint, "VOLUMES=" + spec.Volumes.Dir,
	}
	boot.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		Setsid:     true,
		Pdeathsig:  syscall.SIGKILL,
	}
	return boot, nil
}

// format makes a filesystem in a sparse file, unless there is one already.
func format(ctx context.Context, image string, bytes int64, mkfs string) error {
	if _, err := os.Stat(image); err == nil {
		return nil
	}
	// Without a journal or inode tables written out, it takes a few megabytes.
	cmd := exec.CommandContext(ctx, mkfs, "-q", "-F", "-O", "^has_journal", "-E", "lazy_itable_init=1,nodiscard", image, fmt.Sprint(bytes/1024, "k"))
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot format the disk: %w: %s", err, output)
	}
	return nil
}

// kubeletClient borrows the credentials of the kubelet in a running guest.
func kubeletClient(pid int) (kubernetes.Interface, error) {
	root := fmt.Sprintf("/proc/%d/root", pid)
	config, err := clientcmd.LoadFromFile(root + "/etc/kubernetes/kubelet.conf")
	if err != nil {
		return nil, err
	}
	// The link's target is a path in the guest.
	current, err := os.Readlink(root + "/var/lib/kubelet/pki/kubelet-client-current.pem")
	if err != nil {
		return nil, err
	}
	for _, user := range config.AuthInfos {
		user.ClientCertificate, user.ClientKey = root+current, root+current
	}
	credentials, err := clientcmd.NewDefaultClientConfig(*config, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	return newClient(credentials)
}
