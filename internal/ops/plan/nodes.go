package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/node/workers"
	"github.com/skerry-dev/skerry/internal/planner/maintenance"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
	"github.com/skerry-dev/skerry/internal/planner/upgrade"
)

func (p *Plan) planUpgrade(in Input, stored, composed *infra.ControlPlane) error {
	if stored == nil || stored.Observation().Version == "" {
		return nil
	}
	want, running := composed.Parameters(), stored.Observation()
	gate, err := maintenance.At(want.Maintenance, in.Now)
	if err != nil {
		return err
	}
	from := upgrade.Snapshot{
		Target: catalog.Minor(want.Version), Offered: upgrade.Offered(in.Catalog, want.Version),
		TakePatch:    gate.AllowsCatalogChanges() || want.Maintenance.Refresh != stored.Parameters().Maintenance.Refresh,
		ControlPlane: running.Version, Nodes: cmp.Or(running.NodeVersion, running.Version),
	}
	for _, fleet := range in.Fleets {
		for _, vm := range fleet.VMs {
			from.Kubelets = append(from.Kubelets, vm.Labels[kubevirt.LabelVersion])
		}
	}
	p.Upgrade, err = upgrade.Path(from)
	return err
}

func (p *Plan) planGroups(in Input, stored, composed parts) error {
	// The plan looks past the upgrade, to when nodes may have the new version.
	world := workers.State{Catalog: in.Catalog, Room: in.Room, Reachable: true}
	asleep := composed.controlPlane.Parameters().Hibernation.Enabled
	if before := stored.controlPlane; before != nil {
		world.ControlPlane.CACertHash = before.Observation().CACertHash
		bySchedule := before.Observation().Power.Hibernating() && !before.Parameters().Hibernation.Enabled
		asleep = asleep || bySchedule && len(composed.controlPlane.Parameters().Hibernation.Schedules) > 0
	}
	if asleep {
		world.Mode = rollout.Hibernate
	}

	for _, pool := range composed.pools {
		var edited []string
		if before := stored.pool(pool.Name); before != nil {
			pool.Annotations = before.Annotations
			pool.Parameters().Replicas, pool.Parameters().RemoveNodes = before.Parameters().Replicas, before.Parameters().RemoveNodes
			edited = editedTemplateFields(in, pool.Name)
			if len(in.Fleets[pool.Name].VMs) == 0 && before.Observation().Ready > 0 {
				return fmt.Errorf("the VMs of node group %s are on another host, which this command cannot read", before.Parameters().Group)
			}
		}
		if err := p.planGroup(in, pool, world, edited); err != nil {
			return err
		}
	}
	world.Mode = rollout.Remove
	for _, pool := range stored.pools {
		if composed.pool(pool.Name) == nil {
			if err := p.planGroup(in, pool, world, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func editedTemplateFields(in Input, pool string) []string {
	for _, after := range in.Composed {
		if after.GetKind() == infra.NodePoolKind && after.GetName() == pool {
			return slices.DeleteFunc(changedFields(namesake(in.Stored, after), after), func(field string) bool {
				return !slices.Contains(templateFields, field)
			})
		}
	}
	return nil
}

func (p *Plan) planGroup(in Input, resource *infra.NodePool, world workers.State, edited []string) error {
	pool := workers.PoolOf(resource, "")
	world.Fleet = in.Fleets[resource.Name]
	snapshot, err := pool.Snapshot(world, in.Now)
	if err != nil {
		return fmt.Errorf("node group %s: %w", pool.Group, err)
	}
	// The host's record stands in for the tenant, which the user may be unable to reach.
	for i := range snapshot.Machines {
		if m := &snapshot.Machines[i]; m.JoinedAs != "" {
			m.Node = &rollout.Node{Ready: m.Proven}
		}
	}

	forecast, window := rollout.Foresee(snapshot, in.Now), snapshot.Pool.Maintenance
	g := Group{Name: pool.Group, Added: forecast.Added, Removed: forecast.Removed}
	for _, change := range forecast.Changes {
		if !change.Due && !window.Windowed {
			g.Pending = append(g.Pending, change.Machine)
			continue
		}
		g.Replaced = append(g.Replaced, Replacement{Node: change.Machine, Why: why(change.Cause, pool.Spec.Version, edited)})
		if !change.Due {
			g.Starts = new(window.Opens.UTC())
		}
	}
	g.Spare = times(pool.Footprint(), forecast.Added+forecast.Surge)
	if g.Added+len(g.Removed)+len(g.Replaced)+len(g.Pending) == 0 {
		return nil
	}
	p.planWork(in, pool, &g)
	p.NodeGroups = append(p.NodeGroups, g)

	if lost := len(g.Removed) + len(g.Replaced); lost > 0 {
		p.DataLost = append(p.DataLost, fmt.Sprintf("emptyDir, hostPath and local volumes on %s of group %s; persistent volumes stay", nodes(lost), g.Name))
	}
	if g.Added+len(g.Replaced) > 0 {
		warnings := infra.Messages(pool.Warnings(in.Room.Hosts))
		if limit := snapshot.Limit; limit != nil && limit.Room < forecast.Added+forecast.Surge {
			warnings = append(warnings, fmt.Sprintf("there is room for %s more: %s", nodes(limit.Room), limit.Reason))
		}
		for _, warning := range warnings {
			p.Warnings = append(p.Warnings, "node group "+g.Name+": "+warning)
		}
	}
	return nil
}

func why(cause rollout.Cause, version string, edited []string) string {
	if cause == rollout.CauseVersion {
		edited = append([]string{"version (to " + version + ")"}, edited...)
	}
	if len(edited) == 0 || cause != rollout.CauseVersion && cause != rollout.CauseTemplate {
		return cause.Explain()
	}
	return "change of " + strings.Join(edited, ", ")
}

func times(one corev1.ResourceList, n int) corev1.ResourceList {
	if n == 0 {
		return nil
	}
	all := one.DeepCopy()
	for name, amount := range all {
		amount.Mul(int64(n))
		all[name] = amount
	}
	return all
}
