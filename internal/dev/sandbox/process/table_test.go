package process

import (
	"context"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func sleeper(name string) Spec { return Spec{Name: name, Path: "sleep", Args: []string{"600"}} }

func waitStarts(t *testing.T, table *Table, name string, starts int) (p Status) {
	t.Helper()
	if err := wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		p = table.List(name)[0]
		return p.PID != 0 && p.Starts == starts, nil
	}); err != nil {
		t.Fatalf("%+v never came to start %d", p, starts)
	}
	return p
}

func TestAProgramThatEndsIsStartedAgain(t *testing.T) {
	table := NewTable(t.TempDir())
	defer table.Remove("")
	table.Ensure(sleeper("a"))
	if err := syscall.Kill(waitStarts(t, table, "a", 1).PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	waitStarts(t, table, "a", 2)
}

func TestAStopHoldsLaterProgramsButNoNeighbour(t *testing.T) {
	table := NewTable(t.TempDir())
	defer table.Remove("")
	table.Ensure(sleeper("team/first"))
	waitStarts(t, table, "team/first", 1)
	if err := table.Do(Stop, "team"); err != nil {
		t.Fatal(err)
	}
	table.Ensure(sleeper("team/second"))
	table.Ensure(sleeper("team-b/first"))
	waitStarts(t, table, "team-b", 1)
	for _, p := range table.List("team") {
		if p.PID != 0 {
			t.Errorf("%s runs while it is stopped", p.Name)
		}
	}
	if err := table.Do(Start, "team"); err != nil {
		t.Fatal(err)
	}
	waitStarts(t, table, "team/first", 2)
	waitStarts(t, table, "team/second", 1)
}
