package process

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	gracePeriod = 5 * time.Second
	minBackoff  = 250 * time.Millisecond
	maxBackoff  = 10 * time.Second
)

// A process is one program through all its runs. The table's lock guards
// start and halt.
type process struct {
	spec Spec
	log  string

	cancel context.CancelFunc
	done   chan struct{}

	signal, pid, starts atomic.Int32
}

func (p *process) start() {
	if p.cancel != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	p.cancel, p.done = cancel, done
	go func() {
		defer close(done)
		for backoff := minBackoff; ctx.Err() == nil; backoff = min(2*backoff, maxBackoff) {
			began := time.Now()
			p.runOnce(ctx)
			if time.Since(began) > maxBackoff {
				backoff = minBackoff
			}
			select {
			case <-ctx.Done():
			case <-time.After(backoff):
			}
		}
	}()
}

func (p *process) halt(signal syscall.Signal) {
	if p.cancel == nil {
		return
	}
	p.signal.Store(int32(signal))
	p.cancel()
	<-p.done
	p.cancel = nil
}

func (p *process) runOnce(ctx context.Context) {
	log, err := openLog(p.log)
	if err != nil {
		fmt.Fprintf(os.Stderr, "cannot start %s: %v\n", p.spec.Name, err)
		return
	}
	defer log.Close()

	cmd := exec.CommandContext(ctx, p.spec.Path, p.spec.Args...)
	cmd.Env = append(os.Environ(), p.spec.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.Signal(p.signal.Load())) }
	cmd.WaitDelay = gracePeriod
	if err = cmd.Start(); err == nil {
		p.starts.Add(1)
		p.setPID(cmd.Process.Pid)
		err = cmd.Wait()
		p.setPID(0)
	}
	_, _ = fmt.Fprintf(log, "--- %s ended at %s: %v\n", p.spec.Name, time.Now().Format(time.TimeOnly), err)
}

func (p *process) setPID(pid int) {
	p.pid.Store(int32(pid))
	if p.spec.Changed != nil {
		p.spec.Changed()
	}
}

func openLog(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
}
