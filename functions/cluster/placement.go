package cluster

import (
	"cmp"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"k8s.io/apimachinery/pkg/labels"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/planner/placement"
)

const requiredHosts = "hosts"

// place chooses a new cluster's host. One that exists stays where it is.
func (c *cluster) place() error {
	c.hostName = cmp.Or(c.Observed(KeyControlPlane).Text("metadata", "annotations", names.AnnotationPlacedOn), c.hostName, c.previous.HostName)
	if c.hostName != "" || c.spec.Placement == nil || !c.isNew() {
		return nil
	}
	selector := c.spec.Placement.HostSelector
	if _, err := labels.ValidatedSelectorFromSet(selector); err != nil {
		return at("spec.placement.hostSelector", err)
	}
	found := c.Require(requiredHosts, &fnv1.ResourceSelector{
		ApiVersion: infra.GroupVersion.String(), Kind: infra.HostCapacityKind,
		Match: &fnv1.ResourceSelector_MatchLabels{MatchLabels: &fnv1.MatchLabels{Labels: selector}},
	})
	if !c.Fetched(requiredHosts) {
		c.hostName = "not-chosen-yet" // Only `skerry render` keeps an answer that lacks a requirement.
		return nil
	}
	hosts := make([]placement.Host, len(found))
	for i, o := range found {
		hosts[i].Name = o.Text("metadata", "name")
		if err := o.Decode(&hosts[i].HostCapacityStatus, "status"); err != nil {
			return err
		}
	}
	var err error
	c.hostName, err = placement.Choose(hosts, c.demand())
	return at("spec.placement.hostSelector", err)
}

// demand counts each group at its minReplicas, and at least one node.
func (c *cluster) demand() placement.Demand {
	d := placement.Demand{Cluster: c.Owner.ControlPlane(), GPUs: map[string]int64{}}
	for _, group := range c.spec.NodeGroups {
		nodes := int64(max(group.MinReplicas, 1))
		size, _ := c.Catalog.Size(group.InstanceType, group.Resources) // An unknown type is refused with its group.
		d.MilliCPU, d.Memory = d.MilliCPU+nodes*size.CPU.MilliValue(), d.Memory+nodes*size.Memory.Value()
		for _, gpu := range group.GPUs {
			d.GPUs[gpu.Name] += nodes
		}
	}
	return d
}
