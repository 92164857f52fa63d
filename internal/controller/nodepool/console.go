package nodepool

import (
	"context"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/node/cloudinit"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
)

const (
	// A console cannot be watched. It is read again after a quarter of the
	// time that its VM has been running, within these bounds.
	minConsolePoll = 3 * time.Second
	maxConsolePoll = time.Minute
	// consolesWatched is how many of a pool's joining VMs are read. Like VMs fail alike.
	consolesWatched = 3

	consoleTimeout = 5 * time.Second
	consoleLines   = 2000
	consoleBytes   = 1 << 20
)

// A console is what is known of one instance that has not joined.
type console struct {
	since, due time.Time
	progress   cloudinit.Progress
}

// readConsoles adds to a joining machine what its console says, once that
// tells of a failure or half its time is up.
func (e *external) readConsoles(ctx context.Context, s rollout.Snapshot, now time.Time) {
	consoles := map[string]console{}
	for i := range s.Machines {
		m := &s.Machines[i]
		if !s.Reachable || m.Stage() != rollout.StageJoin || len(consoles) == consolesWatched {
			continue
		}
		c, known := e.memory.consoles[m.Instance.ID]
		if !known {
			c = console{since: now, due: now.Add(minConsolePoll)}
		}
		if !now.Before(c.due) {
			c.due = now.Add(min(max(now.Sub(c.since)/4, minConsolePoll), maxConsolePoll))
			if log, err := e.readConsole(ctx, m.Name); err != nil {
				e.Log.Debug("Cannot read a console", "vm", m.Name, "error", err)
			} else {
				c.progress = cloudinit.ParseConsole(log)
			}
		}
		if c.progress.Failed || now.Sub(c.since) > s.Pool.Timeouts.Join/2 {
			m.Instance.Detail = c.progress.String()
		}
		consoles[m.Instance.ID] = c
		e.requeueAfter(c.due.Sub(now))
	}
	e.memory.consoles = consoles
}

func (e *external) readConsole(ctx context.Context, machine string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, consoleTimeout)
	defer cancel()
	pods, err := corev1client.NewForConfig(e.host.Config)
	if err != nil {
		return nil, err
	}
	stream, err := kubevirt.Console(ctx, pods, e.state.Fleet.Instances[machine], corev1.PodLogOptions{TailLines: new(int64(consoleLines))})
	if err != nil {
		return nil, err
	}
	defer func() { _ = stream.Close() }()
	return io.ReadAll(io.LimitReader(stream, consoleBytes))
}
