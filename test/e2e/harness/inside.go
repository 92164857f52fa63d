package harness

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/test/must"
)

// Listen opens a port on the sandbox's own loopback, where its API servers reach it.
func (b *Box) Listen() net.Listener {
	b.t.Helper()
	b.NeedStandIn(control.Kamaji, "its API servers are pods, which do not share that loopback")
	return b.listen()
}

func (b *Box) listen() net.Listener {
	b.t.Helper()
	if os.Geteuid() != 0 {
		Unavailable(b.t, "only root can serve inside the sandbox")
	}
	runtime.LockOSThread()
	outside, outsideErr := os.Open("/proc/thread-self/ns/net")
	inside, insideErr := os.Open(fmt.Sprintf("/proc/%d/ns/net", b.PID))
	must.Succeed(b.t, errors.Join(outsideErr, insideErr))
	defer outside.Close()
	defer inside.Close()

	must.Succeed(b.t, unix.Setns(int(inside.Fd()), unix.CLONE_NEWNET))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	// A thread that cannot come back stays locked, and ends with the test.
	must.Succeed(b.t, errors.Join(err, unix.Setns(int(outside.Fd()), unix.CLONE_NEWNET)))
	runtime.UnlockOSThread()
	return listener
}

// Run runs a program on the sandbox's network, with an admin's KUBECONFIG, until the test ends.
func (b *Box) Run(program string, args ...string) {
	b.t.Helper()
	if os.Geteuid() != 0 {
		Unavailable(b.t, "only root can run a program inside the sandbox")
	}
	log, err := os.Create(filepath.Join(b.Dir.Logs(), filepath.Base(program)+".log"))
	must.Succeed(b.t, err)
	defer log.Close()
	cmd := exec.CommandContext(b.t.Context(), "nsenter", append([]string{fmt.Sprintf("--net=/proc/%d/ns/net", b.PID), program}, args...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"KUBECONFIG=" + b.Dir.Run("host", "admin.conf")}, log, log
	must.Succeed(b.t, cmd.Start())
	b.t.Cleanup(func() { _ = cmd.Wait() })
}

// Trust has the tenants' API servers that start from now on trust an authority.
func (b *Box) Trust(certificate []byte) {
	b.t.Helper()
	dir := b.Dir.Trusted()
	must.Succeed(b.t, errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, rand.String(8)+".pem"), certificate, 0o600)))
}

// Tool returns the path of a tool, which it builds if need be.
func (b *Box) Tool(tool programs.Tool) string {
	b.t.Helper()
	store, err := programs.Open(os.Stderr)
	must.Succeed(b.t, err)
	path, err := store.Tool(b.t.Context(), tool)
	must.Succeed(b.t, err)
	return path
}
