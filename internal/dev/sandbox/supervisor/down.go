package supervisor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/go-logr/logr"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
)

// Down ends the sandbox in dir, if one runs, and removes all of it but its logs.
func Down(ctx context.Context, dir control.Dir) error {
	if !isSandbox(dir) {
		return nil
	}
	// While the lock is held, the PID in it is the supervisor's and no other's.
	if dir.Running() {
		text, _ := os.ReadFile(dir.Lock())
		pid, err := strconv.Atoi(string(text))
		if err != nil {
			return fmt.Errorf("the sandbox in %s is just starting: try again", dir)
		}
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil && !errors.Is(err, syscall.ESRCH) {
			return fmt.Errorf("cannot end the supervisor, process %d: %w", pid, err)
		}
		ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		if err := kube.Retry(logr.NewContext(ctx, logr.Discard()), "the sandbox to end", func() error { return ended(pid) }); err != nil {
			return err
		}
	}
	return sweep(dir)
}

// ended relies on process 1 of a namespace being the last in it to go.
func ended(pid int) error {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if len(threads) > 1 || len(status) > 0 && !bytes.Contains(status, []byte("(zombie)")) {
		return fmt.Errorf("process %d still runs", pid)
	}
	return nil
}

// sweep removes what the kernel does not.
func sweep(dir control.Dir) error {
	return errors.Join(machine.Sweep(cgroup(dir)), os.RemoveAll(dir.Run()))
}

func isSandbox(dir control.Dir) bool {
	_, err := os.Stat(dir.Lock())
	return err == nil
}
