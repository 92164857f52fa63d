package kubevirt

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/network"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/storage"
)

// guests are the machines that exist, by the launcher pod that each is in.
type guests struct {
	dir       string
	addresses *network.Pool
	// breakdowns names the pods whose guests have ended by themselves.
	breakdowns chan event.GenericEvent

	mu    sync.Mutex
	byPod map[client.ObjectKey]*guest
}

func newGuests(dir string) *guests {
	return &guests{
		dir: dir, addresses: network.NewPool(network.Machines),
		breakdowns: make(chan event.GenericEvent), byPod: map[client.ObjectKey]*guest{},
	}
}

// Start waits for ctx to end, and then removes every guest.
func (gs *guests) Start(ctx context.Context) error {
	<-ctx.Done()
	gs.mu.Lock()
	pods := slices.Collect(maps.Keys(gs.byPod))
	gs.mu.Unlock()
	var err error
	for _, pod := range pods {
		err = errors.Join(err, gs.remove(pod))
	}
	return err
}

func (gs *guests) in(pod client.ObjectKey) *guest {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	return gs.byPod[pod]
}

// add puts a guest in a pod. It is off until it is first synced.
func (gs *guests) add(instance string, pod client.ObjectKey, kind machine.Kind, spec machine.Spec) *guest {
	g := &guest{among: gs, instance: instance, kind: kind, spec: spec}
	g.spec.Dir = filepath.Join(gs.dir, pod.Namespace, pod.Name)
	g.spec.Volumes.Dir = storage.Folders(gs.dir).Volumes(pod.Namespace)
	g.spec.GPUDelay = func() time.Duration { return g.overrides.Load().gpuDelay() }
	g.spec.Unreachable = func() bool { return g.overrides.Load().get(AnnotationTunnel) == "down" }
	gs.mu.Lock()
	defer gs.mu.Unlock()
	gs.byPod[pod] = g
	return g
}

// move migrates an instance's guest to another pod.
func (gs *guests) move(instance string, target client.ObjectKey, keepsAddress bool) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if source, g := gs.find(instance); g != nil && source != target {
		g.stranded.CompareAndSwap(false, !keepsAddress)
		delete(gs.byPod, source)
		gs.byPod[target] = g
	}
}

func (gs *guests) find(instance string) (client.ObjectKey, *guest) {
	for pod, g := range gs.byPod {
		if g.instance == instance {
			return pod, g
		}
	}
	return client.ObjectKey{}, nil
}

// remove ends the guest in a pod, if there is one, and discards its disks.
func (gs *guests) remove(pod client.ObjectKey) error {
	gs.mu.Lock()
	g := gs.byPod[pod]
	delete(gs.byPod, pod)
	gs.mu.Unlock()
	if g == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.powerOff()
	g.breakdown.Store(new(errors.New("the guest was removed")))
	gs.addresses.Release(g.spec.Address)
	return os.RemoveAll(g.spec.Dir)
}

// A guest is one machine through all its boots.
type guest struct {
	among     *guests
	instance  string
	kind      machine.Kind
	overrides atomic.Pointer[overrides]
	breakdown atomic.Pointer[error]
	// stranded is true once the guest holds the address of a pod that it has left.
	stranded atomic.Bool

	mu       sync.Mutex
	spec     machine.Spec
	rebooted string
	// stop is nil while the power is off.
	stop func()
}

// sync brings the guest in line with its annotations, and returns its address.
func (g *guest) sync(overrides overrides) (netip.Addr, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.breakdown.Load(); err != nil {
		return netip.Addr{}, *err
	}
	g.overrides.Store(&overrides)
	// From outside, a guest with a dead address looks like one that is off.
	stranded, reboot := g.stranded.Load(), overrides.get(AnnotationReboot)
	if !g.spec.Address.IsValid() || reboot != "" && reboot != g.rebooted || stranded && g.stop != nil {
		address, err := g.among.addresses.Take()
		if err != nil {
			return netip.Addr{}, err
		}
		g.powerOff()
		g.among.addresses.Release(g.spec.Address)
		g.spec.Address, g.rebooted = address, reboot
	}
	if overrides.on(AnnotationFrozen) || stranded {
		g.powerOff()
	} else if g.stop == nil {
		g.powerOn()
	}
	return g.spec.Address, nil
}

func (g *guest) powerOn() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	g.stop = func() { cancel(); running.Wait() }
	spec := g.spec
	running.Go(func() {
		err := machine.Run(ctx, g.kind, spec)
		if err == nil {
			return
		}
		g.breakdown.Store(&err)
		g.among.mu.Lock()
		pod, _ := g.among.find(g.instance)
		g.among.mu.Unlock()
		select {
		case g.among.breakdowns <- event.GenericEvent{Object: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}}:
		case <-ctx.Done():
		}
	})
}

func (g *guest) powerOff() {
	if g.stop != nil {
		g.stop()
		g.stop = nil
	}
}

func (g *guest) consolePath() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return machine.ConsolePath(g.spec.Dir)
}
