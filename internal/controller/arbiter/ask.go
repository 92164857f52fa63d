package arbiter

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/planner/sharing"
	"github.com/skerry-dev/skerry/internal/scope"
)

// ErrRevoked means that a grant was taken back before it was used.
var ErrRevoked = errors.New("the GPUs are no longer granted")

// An Ask is what a pool is about to record in its status. The arbiter hears it
// first, so that a GPU which is free is granted within the same reconcile.
type Ask struct {
	// Request is nil if the pool lacks nothing. Growth is how many VMs it would create.
	Request     *infra.GPURequest
	Growth      int
	LastReclaim *metav1.Time
}

// An Answer is how many VMs a pool may create, and why no more.
type Answer struct {
	Granted int
	// Wait is zero if the arbiter sees nothing lacking beyond those.
	Wait sharing.Wait
}

// Ask records what a pool wants, and answers it. A changed request is planned for at once.
func (a *Arbiter) Ask(ctx context.Context, h *host.Host, pool scope.NodePool, ask Ask) (Answer, error) {
	b, err := a.enrol(ctx, h, pool)
	if err != nil {
		return Answer{}, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	key := gpu.Key(pool)
	before, known := b.asks[key]
	b.asks[key] = ask
	unneeded := len(b.grants[key]) > ask.Growth
	if unneeded {
		b.grants[key] = b.grants[key][:ask.Growth]
	}

	_, waits := b.waits[key]
	switch changed := !known || !equality.Semantic.DeepEqual(before.Request, ask.Request); {
	case len(b.grants[key]) < ask.Growth && (changed || !waits):
		err = a.plan(ctx, b, key)
	case unneeded || !known || changed && waits:
		a.replanAt(a.Clock.Now())
	}
	return Answer{Granted: len(b.grants[key]), Wait: b.waits[key]}, err
}

// Create uses up one of a pool's grants. No plan is made meanwhile, so the VM
// is counted exactly once.
func (a *Arbiter) Create(ctx context.Context, h *host.Host, pool scope.NodePool, build func(sharing.Grant) *virtv1.VirtualMachine) error {
	b, err := a.enrol(ctx, h, pool)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	key := gpu.Key(pool)
	if len(b.grants[key]) == 0 {
		return ErrRevoked
	}
	vm := build(b.grants[key][0].Grant)
	if err := h.Client.Create(ctx, vm); err != nil {
		return err
	}
	b.grants[key] = slices.Delete(b.grants[key], 0, 1)
	b.written[gpu.Key(vm)] = write{vm: vm, created: true, expires: a.Clock.Now().Add(bridgeTime)}
	return nil
}
