package arbiter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/scope"
)

// connectTimeout bounds the search for the host of a pool that has yet to ask.
const connectTimeout = 2 * time.Second

// A site is what the provider's own cluster says about GPUs.
type site struct {
	catalog      *catalog.Catalog
	reservations []catalogv1.GPUReservation
	// pools are those that the provider may change, by their hosts' IDs. They belong to the cache.
	pools map[string][]scope.NodePool
	// own is the ID of the provider's own cluster.
	own string
}

func (a *Arbiter) readSite(ctx context.Context) (s site, err error) {
	if s.catalog, err = catalog.Load(ctx, a.kube); err != nil {
		return s, err
	}
	reservations := &catalogv1.GPUReservationList{}
	if err := a.kube.List(ctx, reservations); err != nil {
		return s, fmt.Errorf("cannot list GPUReservations: %w", err)
	}
	if s.reservations = reservations.Items; len(s.reservations) > 0 {
		own, err := a.Hosts.Own()
		if err != nil {
			return s, err
		}
		b, err := a.enrol(ctx, own, nil)
		if err != nil {
			return s, err
		}
		s.own = b.id
	}
	s.pools, err = a.poolsByHost(ctx)
	return s, err
}

func (a *Arbiter) poolsByHost(ctx context.Context) (map[string][]scope.NodePool, error) {
	a.mu.Lock()
	scopes, homes := slices.Clone(a.scopes), maps.Clone(a.homes)
	a.mu.Unlock()
	byHost, gone := map[string][]scope.NodePool{}, maps.Clone(homes)
	for _, s := range scopes {
		pools, err := s.NodePools.List(ctx, a.kube, client.UnsafeDisableDeepCopy)
		if err != nil {
			return nil, err
		}
		for _, pool := range pools {
			id, known := homes[pool.GetUID()]
			if delete(gone, pool.GetUID()); !known && len(pool.Parameters().GPUs) == 0 || setup.Frozen(pool) {
				continue
			}
			// After a restart, the first pool to ask must not get what another has been waiting for.
			if !known {
				id = a.findHome(ctx, pool)
			}
			byHost[id] = append(byHost[id], pool)
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.homes, func(uid types.UID, _ string) bool { _, isGone := gone[uid]; return isGone })
	return byHost, nil
}

// findHome returns the ID of a pool's host. A pool whose host cannot be reached is
// on none until it asks, and its own controller reports the error.
func (a *Arbiter) findHome(ctx context.Context, pool scope.NodePool) string {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if h, err := a.Hosts.Connect(ctx, pool.DeepCopyObject().(scope.NodePool)); err == nil {
		if b, err := a.enrol(ctx, h, pool); err == nil {
			return b.id
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, asked := a.homes[pool.GetUID()]; !asked {
		a.homes[pool.GetUID()] = ""
	}
	return ""
}

// enrol returns a host's board, and notes that the pool, if there is one, is on it.
func (a *Arbiter) enrol(ctx context.Context, h *host.Host, pool scope.NodePool) (*board, error) {
	id, err := h.ID(ctx)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.boards[id] == nil {
		a.boards[id] = &board{id: id, asks: map[string]Ask{}, grants: map[string][]grant{}, written: map[string]write{}}
	}
	a.boards[id].host = h
	if pool != nil {
		a.homes[pool.GetUID()] = id
	}
	return a.boards[id], nil
}

func (a *Arbiter) hostOf(b *board) *host.Host {
	a.mu.Lock()
	defer a.mu.Unlock()
	return b.host
}

// allBoards forgets the hosts that are no longer connected.
func (a *Arbiter) allBoards() []*board {
	connected := a.Hosts.Connected()
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.boards, func(_ string, b *board) bool { return !slices.Contains(connected, b.host) })
	return slices.Collect(maps.Values(a.boards))
}

// readRecords reads a host from the caches, with each pool's latest word in place of its status.
func (a *Arbiter) readRecords(ctx context.Context, b *board, h *host.Host) (gpu.Records, error) {
	s, err := a.readSite(ctx)
	if err != nil {
		return gpu.Records{}, err
	}
	records := gpu.Records{Catalog: s.catalog, Reservations: s.reservationsOn(b.id)}
	vms, quotas := &virtv1.VirtualMachineList{}, &corev1.ResourceQuotaList{}
	records.Inventory, err = gpu.ReadInventory(ctx, h.Shared)
	if err := errors.Join(err, h.Client.List(ctx, vms, client.UnsafeDisableDeepCopy), h.Shared.List(ctx, quotas, client.UnsafeDisableDeepCopy)); err != nil {
		return records, fmt.Errorf("cannot read who holds the host's GPUs: %w", err)
	}
	records.VMs, records.Quotas = vms.Items, quotas.Items
	if installed, err := gpu.Find(ctx, h.Shared); err == nil && installed.Spec.Configuration.DeveloperConfiguration != nil {
		records.MemoryOvercommit = installed.Spec.Configuration.DeveloperConfiguration.MemoryOvercommit
	}

	asks := map[string]Ask{}
	for _, pool := range s.pools[b.id] {
		// The list's items are our own. Only what they point to belongs to the cache.
		if ask, asked := b.asks[gpu.Key(pool)]; asked {
			asks[gpu.Key(pool)], pool.Observation().GPURequest, pool.Observation().LastReclaim = ask, ask.Request, ask.LastReclaim
		}
		records.Pools = append(records.Pools, pool)
	}
	b.asks = asks
	return records, nil
}

// reservationsOn returns those that apply on a host: where their namespace has a
// group with the model, or without one on the provider's own cluster.
func (s site) reservationsOn(id string) []catalogv1.GPUReservation {
	return slices.DeleteFunc(slices.Clone(s.reservations), func(r catalogv1.GPUReservation) bool {
		var hosts []string
		for host, pools := range s.pools {
			if slices.ContainsFunc(pools, func(pool scope.NodePool) bool {
				return pool.HostNamespace() == r.Spec.Namespace && gpu.PerNode(pool, r.Spec.Model) > 0
			}) {
				hosts = append(hosts, host)
			}
		}
		return !slices.Contains(hosts, id) && (len(hosts) > 0 || id != s.own)
	})
}
