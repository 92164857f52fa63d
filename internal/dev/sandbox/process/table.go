// Package process keeps the sandbox's programs running, as a kubelet keeps
// containers: one that ends is started again.
package process

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// A Spec describes a program to run.
type Spec struct {
	// Name is a path, such as tenant/team/demo/scheduler. A leading part of it
	// selects all the programs below.
	Name string
	Path string
	Args []string
	// Env is added to the supervisor's environment.
	Env []string
	// Changed, if set, is called after each start and exit. It must not block.
	Changed func()
}

// A Status describes a program now. PID is zero while it is not running.
type Status struct {
	Name   string `json:"name"`
	PID    int    `json:"pid"`
	Starts int    `json:"starts"`
	Log    string `json:"log"`
}

// An Action is what a user can do to a program.
type Action string

// The actions. A program that is stopped or frozen stays so until it is started.
const (
	Restart Action = "restart"
	Kill    Action = "kill"
	Stop    Action = "stop"
	Freeze  Action = "freeze"
	Start   Action = "start"
)

// A Table holds programs by name.
type Table struct {
	logs string

	mu        sync.Mutex
	processes map[string]*process
	// stopped holds selectors, so that it covers programs added later.
	stopped map[string]bool
}

// NewTable returns a table whose programs write their output below logs.
func NewTable(logs string) *Table {
	return &Table{logs: logs, processes: map[string]*process{}, stopped: map[string]bool{}}
}

// Ensure runs a program. A namesake with another command is killed first.
func (t *Table) Ensure(spec Spec) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if old, ok := t.processes[spec.Name]; ok {
		if old.spec.Path == spec.Path && slices.Equal(old.spec.Args, spec.Args) && slices.Equal(old.spec.Env, spec.Env) {
			return
		}
		old.halt(syscall.SIGKILL)
	}
	p := &process{spec: spec, log: filepath.Join(t.logs, spec.Name+".log")}
	t.processes[spec.Name] = p
	t.startUnlessStopped(p)
}

// Remove kills and forgets the selected programs.
func (t *Table) Remove(selector string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.selected(selector) {
		p.halt(syscall.SIGKILL)
		delete(t.processes, p.spec.Name)
	}
	maps.DeleteFunc(t.stopped, func(held string, _ bool) bool { return selects(selector, held) })
}

// Do acts on the selected programs, and returns when the old ones have ended.
func (t *Table) Do(action Action, selector string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	selected := t.selected(selector)
	if len(selected) == 0 {
		return fmt.Errorf("no program is named %q: `skerry-sandbox status` lists them", selector)
	}
	switch action {
	case Stop:
		t.stopped[selector] = true
		haltAll(selected, syscall.SIGKILL)
	case Freeze:
		signalAll(selected, syscall.SIGSTOP)
	case Start:
		maps.DeleteFunc(t.stopped, func(held string, _ bool) bool { return selects(selector, held) })
		signalAll(selected, syscall.SIGCONT)
	case Kill:
		haltAll(selected, syscall.SIGKILL)
	case Restart:
		haltAll(selected, syscall.SIGTERM)
	default:
		return fmt.Errorf("cannot %s a program", action)
	}
	for _, p := range selected {
		t.startUnlessStopped(p)
	}
	return nil
}

// List describes the selected programs, by name. An empty selector takes all.
func (t *Table) List(selector string) []Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	var list []Status
	for _, p := range t.selected(selector) {
		list = append(list, Status{Name: p.spec.Name, PID: int(p.pid.Load()), Starts: int(p.starts.Load()), Log: p.log})
	}
	return list
}

func (t *Table) selected(selector string) []*process {
	var selected []*process
	for _, name := range slices.Sorted(maps.Keys(t.processes)) {
		if selects(selector, name) {
			selected = append(selected, t.processes[name])
		}
	}
	return selected
}

func (t *Table) startUnlessStopped(p *process) {
	for held := range t.stopped {
		if selects(held, p.spec.Name) {
			return
		}
	}
	p.start()
}

func selects(selector, name string) bool {
	return selector == "" || name == selector || strings.HasPrefix(name, selector+"/")
}

func haltAll(processes []*process, signal syscall.Signal) {
	for _, p := range processes {
		p.halt(signal)
	}
}

func signalAll(processes []*process, signal syscall.Signal) {
	for _, p := range processes {
		if pid := p.pid.Load(); pid != 0 {
			_ = syscall.Kill(int(pid), signal) // It may just have ended.
		}
	}
}
