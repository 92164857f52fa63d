package autoscaler

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/node/workers"
	"github.com/skerry-dev/skerry/internal/planner/autoscale"
	"github.com/skerry-dev/skerry/internal/planner/gpushare"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant"
)

// A cluster is what the caches hold of one cluster.
type cluster struct {
	host   *host.Host
	tenant *tenant.Cluster
	// pools are keyed by their groups' names in the snapshot.
	pools map[string]scope.NodePool
	// vms belong to the cache.
	vms      map[string]*virtv1.VirtualMachine
	pending  []*corev1.Pod
	snapshot autoscale.Snapshot

	// requests are the open ones, oldest first. More may come if it hasTemplates,
	// and soon if it expectsRequest.
	requests                     []*request
	hasTemplates, expectsRequest bool
}

func (r *reconciler) observe(ctx context.Context, controlPlane scope.ControlPlane) (*cluster, error) {
	c := &cluster{pools: map[string]scope.NodePool{}, snapshot: autoscale.Snapshot{Now: r.Clock.Now()}}
	var err error
	if c.host, err = r.Hosts.Connect(ctx, controlPlane); err != nil {
		return nil, err
	}
	if c.tenant, err = r.Tenants.Connect(ctx, c.host, controlPlane); err != nil {
		return nil, err
	}
	if c.pending, err = c.tenant.UnscheduledPods(); err != nil {
		return nil, err
	}
	nodes, err := c.tenant.Nodes()
	if err != nil {
		return nil, err
	}
	if c.vms, err = listVMs(ctx, c.host, controlPlane); err != nil {
		return nil, err
	}
	if err := r.observeGroups(ctx, c, client.ObjectKeyFromObject(controlPlane), nodes); err != nil {
		return nil, err
	}
	if nodes, err = c.tenant.WithClaimableGPUs(ctx, nodes, c.hasGPUs); err != nil {
		return nil, err
	}
	c.observeNodes(nodes)
	if c.hasGPUGroup() {
		err = c.observeRequests(ctx)
	}
	return c, err
}

func (c *cluster) hasGPUs(node *corev1.Node) bool {
	vm := c.vms[node.Name]
	return vm != nil && gpu.HasDevices(vm)
}

func (c *cluster) hasGPUGroup() bool {
	return slices.ContainsFunc(c.snapshot.Groups, func(g autoscale.Group) bool { return len(g.GPUs) > 0 })
}

func listVMs(ctx context.Context, h *host.Host, controlPlane scope.ControlPlane) (map[string]*virtv1.VirtualMachine, error) {
	list := &virtv1.VirtualMachineList{}
	if err := h.Client.List(ctx, list, client.InNamespace(controlPlane.HostNamespace()), client.UnsafeDisableDeepCopy,
		client.MatchingLabels(names.ControlPlaneLabels(names.OnHost(controlPlane)))); err != nil {
		return nil, fmt.Errorf("cannot list the cluster's VMs: %w", err)
	}
	vms := make(map[string]*virtv1.VirtualMachine, len(list.Items))
	for i := range list.Items {
		vms[list.Items[i].Name] = &list.Items[i]
	}
	return vms, nil
}

func (r *reconciler) observeGroups(ctx context.Context, c *cluster, controlPlane client.ObjectKey, nodes []*corev1.Node) error {
	pools, err := r.scope.NodePools.Under(ctx, r.kube, controlPlane)
	if err != nil {
		return err
	}
	choices, err := catalog.Load(ctx, r.kube)
	if err != nil {
		return err
	}
	layout, err := r.gpuLayout(ctx, controlPlane)
	if err != nil {
		return err
	}
	hosts := &corev1.NodeList{}
	if err := c.host.Shared.List(ctx, hosts, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("cannot list the host's nodes: %w", err)
	}
	booting := c.bootingSince(nodes)
	slices.SortFunc(pools, byName)
	for _, pool := range slices.DeleteFunc(pools, func(p scope.NodePool) bool { return meta.WasDeleted(p) }) {
		g := groupOf(pool, layout, choices.IdleTime(&pool.Parameters().NodeGroup))
		g.Labels = labels.Merge(workers.PoolOf(pool, "").NextTopology(hosts.Items), g.Labels)
		g.BootingSince = booting[names.OnHost(pool)]
		if c.pools[g.Name] != nil { // Pools made by hand may share a group's name.
			g.Name += " (" + pool.GetName() + ")"
		}
		c.pools[g.Name] = pool
		c.snapshot.Groups = append(c.snapshot.Groups, g)
	}
	return nil
}

// gpuLayout reads how the cluster divides its GPUs from the Addon that says so.
func (r *reconciler) gpuLayout(ctx context.Context, controlPlane client.ObjectKey) (gpushare.Layout, error) {
	addons, err := r.scope.Addons.Under(ctx, r.kube, controlPlane, client.UnsafeDisableDeepCopy)
	if err != nil {
		return gpushare.Layout{}, err
	}
	// An admin's Addon may serve a team's cluster. It is not watched from here:
	// a cluster with pending pods is looked at every minute.
	if !r.scope.ClusterScoped && r.adminScope.Load() {
		admins, err := scope.Cluster.Addons.Under(ctx, r.kube, controlPlane, client.UnsafeDisableDeepCopy)
		if err != nil {
			return gpushare.Layout{}, err
		}
		addons = append(addons, admins...)
	}
	slices.SortFunc(addons, byName)
	for _, addon := range addons {
		if encoded := addon.Observation().GPUSharing; encoded != "" && !meta.WasDeleted(addon) {
			return gpushare.Decode(encoded)
		}
	}
	return gpushare.Layout{}, nil
}

// bootingSince returns, by pool, when its oldest VM that has yet to join was made.
func (c *cluster) bootingSince(nodes []*corev1.Node) map[string]time.Time {
	joined := map[string]bool{}
	for _, node := range nodes {
		joined[node.Name] = true
	}
	since := map[string]time.Time{}
	for name, vm := range c.vms {
		pool, made := vm.Labels[names.LabelNodePool], vm.CreationTimestamp.Time
		queued := vm.Status.PrintableStatus == virtv1.VirtualMachineStatusUnschedulable
		if !joined[name] && !queued && !leaving(vm) && (since[pool].IsZero() || made.Before(since[pool])) {
			since[pool] = made
		}
	}
	return since
}

// observeNodes ties each Node to a group through the VM of its name. Its own
// labels and provider ID are the tenant's to forge.
func (c *cluster) observeNodes(nodes []*corev1.Node) {
	groups, footprints := map[string]string{}, map[string]corev1.ResourceList{}
	for group, pool := range c.pools {
		groups[names.OnHost(pool)], footprints[group] = group, nextFootprint(pool)
	}
	for _, node := range nodes {
		n := autoscale.Node{Node: node}
		if vm := c.vms[node.Name]; vm != nil {
			n.Group = groups[vm.Labels[names.LabelNodePool]]
			pool := c.pools[n.Group]
			n.Leaving = pool == nil || leaving(vm) || slices.Contains(pool.Parameters().RemoveNodes, node.Name)
			n.Outdated = pool != nil && !equality.Semantic.DeepEqual(kubevirt.Footprint(vm), footprints[n.Group])
			n.IdleSince, n.Wanted = kubevirt.ActivityOf(vm).IdleSince, !kubevirt.WantedSince(vm).IsZero()
		}
		c.snapshot.Nodes = append(c.snapshot.Nodes, n)
	}
}

func leaving(vm *virtv1.VirtualMachine) bool {
	return vm.DeletionTimestamp != nil || kubevirt.RecordOf(vm).Retirement != nil
}

// needsWorkload reports whether a plan depends on the cluster's placed pods: to
// find room, to shrink a group, or to tell which GPUs are in use.
func (c *cluster) needsWorkload() bool {
	return len(c.pending)+len(c.requests) > 0 || slices.ContainsFunc(c.snapshot.Groups, func(g autoscale.Group) bool {
		return g.Replicas > g.Min || g.Replicas > 0 && len(g.GPUs) > 0
	})
}
