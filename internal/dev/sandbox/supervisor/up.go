package supervisor

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
)

// Command is the argument with which this program must call Run.
const Command = "supervise"

// Up starts a sandbox in the background, and returns when it is ready.
func Up(ctx context.Context, store *programs.Store, o Options, progress io.Writer) (*control.Sandbox, error) {
	c, err := prepare(ctx, store, o)
	if err != nil {
		return nil, err
	}
	lock, err := claim(o.Dir)
	if err != nil {
		return nil, err
	}
	reports, err := c.launch(lock)
	if err = errors.Join(err, lock.Close()); err == nil {
		defer context.AfterFunc(ctx, func() { _ = reports.Close() })()
		err = c.follow(reports, progress)
	}
	if err == nil {
		err = c.State.Save()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w (the logs are in %s)", err, o.Dir.Logs()), Down(context.WithoutCancel(ctx), o.Dir))
	}
	return &c.State, nil
}

// claim locks a folder, and clears what an earlier sandbox left there.
func claim(dir control.Dir) (*os.File, error) {
	if entries, _ := os.ReadDir(string(dir)); len(entries) > 0 && !isSandbox(dir) {
		return nil, fmt.Errorf("%s holds other files: give --dir an empty folder", dir)
	}
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(dir.Lock(), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		err = fmt.Errorf("a sandbox is already running in %s: %w", dir, err)
	} else {
		err = errors.Join(lock.Truncate(0), sweep(dir), os.RemoveAll(dir.Logs()), os.MkdirAll(dir.Logs(), 0o700), os.MkdirAll(dir.Run("tmp"), 0o700))
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// launch starts the supervisor, which takes over the lock, and returns its reports.
func (c *config) launch(lock *os.File) (*os.File, error) {
	proxy, err := c.listenForProxy()
	if err != nil {
		return nil, fmt.Errorf("cannot listen on loopback: %w", err)
	}
	defer proxy.Close()
	log, err := os.Create(filepath.Join(c.Dir.Logs(), "supervisor.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	reports, reporter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reporter.Close()
	self, selfErr := os.Executable()
	settings, jsonErr := json.Marshal(c)
	if err := errors.Join(selfErr, jsonErr, os.WriteFile(c.Dir.Run("config.json"), settings, 0o600)); err != nil {
		return nil, err
	}

	cmd := exec.Command(self, Command, "--dir", string(c.Dir))
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{lock, proxy, reporter}
	if c.Lifeline {
		cmd.Stdin = os.Stdin
	}
	// None of the user's credentials or proxies go in.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.Dir.Run(), "TMPDIR=" + c.Dir.Run("tmp"), "SKERRY_UPSTREAM=" + os.Getenv("SKERRY_UPSTREAM")}
	cmd.SysProcAttr = namespaces()
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot create the sandbox's namespaces: %w%s", err, namespaceHint)
	}
	go func() { _ = cmd.Wait() }()
	c.State.PID = cmd.Process.Pid
	_, err = lock.WriteString(strconv.Itoa(c.State.PID))
	return reports, err
}

// listenForProxy listens in this namespace, for the supervisor to answer from its own.
func (c *config) listenForProxy() (*os.File, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	c.State.ProxyURL = fmt.Sprintf("http://sandbox:%s@%s", rand.Text(), listener.Addr())
	return listener.File()
}

const namespaceHint = "\nRun it as root, or allow user namespaces (on Ubuntu: sysctl kernel.apparmor_restrict_unprivileged_userns=0)"

func namespaces() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: true, Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET}
	if os.Geteuid() != 0 {
		attr.Cloneflags |= syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return attr
}

func (c *config) follow(reports io.Reader, progress io.Writer) error {
	for decoder := json.NewDecoder(reports); ; {
		var r report
		switch err := decoder.Decode(&r); {
		case err != nil:
			return errors.New("the start was interrupted")
		case r.Error != "":
			return errors.New(r.Error)
		case r.Ready != nil:
			// Inside, the supervisor knows itself only as process 1.
			r.Ready.PID = c.State.PID
			c.State = *r.Ready
			return nil
		}
		_, _ = fmt.Fprintln(progress, r.Step)
	}
}
