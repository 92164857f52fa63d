package arbiter

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/planner/sharing"
)

const (
	// bridgeTime is how long an unused grant lasts, and a write that no cache shows is believed.
	bridgeTime = 30 * time.Second
	// recheck bounds the wait for what is not watched, such as memory that other VMs free.
	recheck = time.Minute
)

var reclaims = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "skerry_gpu_reclaims_total", Help: "Nodes that were given notice, by their namespace and the cause.",
}, []string{"namespace", "cause"})

// A board is one host's state. Its maps are keyed as in a snapshot.
type board struct {
	id string

	mu      sync.Mutex
	asks    map[string]Ask
	grants  map[string][]grant
	written map[string]write
	// These are of the last plan.
	waits      map[string]sharing.Wait
	shortfalls map[string]int
	offered    sharing.GPUs
	reserved   []string

	// host is guarded by the Arbiter's lock.
	host *host.Host
}

// A grant stands until it is used, so that no plan takes part of a gang back.
type grant struct {
	sharing.Grant
	since time.Time
}

// A write is a VM as the host last returned it.
type write struct {
	vm      *virtv1.VirtualMachine
	created bool
	expires time.Time
}

// plan decides for one host and acts on that. The caller holds the board's lock.
// It wakes each pool whose answer changes, but for the one that is asking.
func (a *Arbiter) plan(ctx context.Context, b *board, asking string) error {
	h := a.hostOf(b)
	records, err := a.readRecords(ctx, b, h)
	if err != nil {
		return err
	}
	now := a.Clock.Now()
	records.VMs = b.withWrites(records.VMs, now)
	snapshot := records.Snapshot(now)
	snapshot.Waits = b.waits
	b.addGrants(&snapshot)
	plan := sharing.Decide(snapshot)

	changed := map[string]bool{}
	for _, g := range plan.Grants {
		b.grants[g.Pool], changed[g.Pool] = append(b.grants[g.Pool], grant{g, now}), true
	}
	for _, pool := range records.Pools {
		if key := gpu.Key(pool); key != asking && (changed[key] || plan.Waits[key] != b.waits[key]) {
			a.wake.Now(client.ObjectKeyFromObject(pool))
		}
	}
	b.waits, b.shortfalls, b.offered, b.reserved = plan.Waits, plan.Shortfalls, sharing.GPUs{}, nil
	for _, h := range snapshot.Hosts {
		for model, n := range h.GPUs {
			b.offered[model] += n
		}
	}
	for _, r := range snapshot.Reservations {
		b.reserved = append(b.reserved, r.Name)
	}

	a.replanAt(plan.Wake)
	if len(plan.Waits) > 0 {
		a.replanAt(now.Add(recheck))
	}
	if len(plan.Grants) > 0 {
		a.replanAt(now.Add(bridgeTime))
	}
	err = a.giveNotice(ctx, b, h, records.VMs, plan)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		a.replanAt(now.Add(retry))
		return nil
	}
	return err
}

// withWrites lays our own writes over a cache that does not show them yet.
func (b *board) withWrites(cached []virtv1.VirtualMachine, now time.Time) []virtv1.VirtualMachine {
	seen := map[string]bool{}
	for i := range cached {
		key := gpu.Key(&cached[i])
		if w, ours := b.written[key]; ours {
			seen[key] = true
			if order, err := resourceversion.CompareResourceVersion(cached[i].ResourceVersion, w.vm.ResourceVersion); err == nil && order < 0 {
				cached[i] = *w.vm
			} else {
				delete(b.written, key)
			}
		}
	}
	for key, w := range b.written {
		switch {
		case seen[key]:
		case w.created && now.Before(w.expires):
			cached = append(cached, *w.vm)
		default:
			delete(b.written, key)
		}
	}
	return cached
}

// addGrants counts each standing grant as a machine that is about to boot.
func (b *board) addGrants(s *sharing.Snapshot) {
	standing := map[string][]grant{}
	for _, pool := range s.Pools {
		for _, g := range b.grants[pool.Key] {
			if s.Now.Sub(g.since) < bridgeTime {
				s.Machines = append(s.Machines, sharing.Machine{
					Key: grantKey(pool.Key, len(standing[pool.Key])), Team: pool.Team, Pool: pool.Key,
					GPUs: pool.GPUs, Memory: pool.Memory, Host: g.Host, Started: g.since, Unused: true,
				})
				standing[pool.Key] = append(standing[pool.Key], g)
			}
		}
	}
	b.grants = standing
}

// grantKey cannot be the key of a VM, since no name holds a space.
func grantKey(pool string, index int) string { return fmt.Sprint(pool, " ", index) }

// giveNotice writes a plan's reclaims and releases on the VMs, whose pools then act on them.
func (a *Arbiter) giveNotice(ctx context.Context, b *board, h *host.Host, vms []virtv1.VirtualMachine, plan sharing.Plan) error {
	now := a.Clock.Now()
	reclaimed := map[string]sharing.Reclaim{}
	for _, r := range plan.Reclaims {
		reclaimed[r.Machine] = r
	}
	// A pool that loses one grant loses all, as they may be a gang's.
	maps.DeleteFunc(b.grants, func(pool string, grants []grant) bool {
		for i := range grants {
			if _, revoked := reclaimed[grantKey(pool, i)]; revoked {
				a.replanAt(now)
				return true
			}
		}
		return false
	})

	for i := range vms {
		key := gpu.Key(&vms[i])
		reclaim, forced := reclaimed[key]
		if !forced && !slices.Contains(plan.Releases, key) {
			continue
		}
		vm := vms[i].DeepCopy()
		if forced {
			kubevirt.SetReclaimed(vm, reclaim, now)
		} else {
			kubevirt.SetWanted(vm, now)
		}
		if err := h.Client.Patch(ctx, vm, client.MergeFromWithOptions(&vms[i], client.MergeFromWithOptimisticLock{})); err != nil {
			return fmt.Errorf("cannot give VM %s notice: %w", key, err)
		}
		b.written[key] = write{vm: vm, created: b.written[key].created, expires: now.Add(bridgeTime)}
		if forced {
			reclaims.WithLabelValues(vm.Namespace, string(reclaim.Cause)).Inc()
		}
	}
	return nil
}
