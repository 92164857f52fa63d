// Package plan tells what applying a manifest would change, by asking the
// provider's own planners. It does no I/O.
package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/planner/upgrade"
)

// Input is one cluster or ML stack as it runs, and as it would be composed.
type Input struct {
	// Stored and Composed are its managed resources.
	Stored, Composed []*unstructured.Unstructured
	// Fleets holds each stored NodePool's VMs, by the pool's name.
	Fleets  map[string]kubevirt.Fleet
	Room    kubevirt.Room
	Catalog *catalog.Catalog
	Now     time.Time
	// FreeGPUs is what the host has left of each model that the cluster uses.
	FreeGPUs map[string]int64
	Work     []Pod
}

// A Plan is what would change. Its JSON is the output of `skerry plan -o json`.
type Plan struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Host is the one that spec.placement chooses.
	Host string `json:"host,omitempty"`

	Changes    []Change       `json:"changes,omitempty"`
	Upgrade    []upgrade.Step `json:"upgrade,omitempty"`
	NodeGroups []Group        `json:"nodeGroups,omitempty"`
	DataLost   []string       `json:"dataLost,omitempty"`
	Warnings   []string       `json:"warnings,omitempty"`

	// ControlPlaneCapacity is what the host must have free for the API's new pods.
	ControlPlaneCapacity corev1.ResourceList `json:"controlPlaneCapacity,omitempty"`
	// Waves are those of a Catalog.
	Waves []Wave `json:"waves,omitempty"`
}

// A Change is what happens to one part, apart from its nodes.
type Change struct {
	// Action is Create, Update (in place) or Delete.
	Action string   `json:"action"`
	Part   string   `json:"part"`
	Fields []string `json:"fields,omitempty"`
}

// A Group is what happens to the nodes of one node group.
type Group struct {
	Name     string        `json:"name"`
	Added    int           `json:"added,omitempty"`
	Removed  []string      `json:"removed,omitempty"`
	Replaced []Replacement `json:"replaced,omitempty"`
	// Evicted are the jobs and GPU pods on those nodes, but for the Awaited, which may finish first.
	Evicted []string `json:"evictedPods,omitempty"`
	Awaited []string `json:"awaitedPods,omitempty"`
	// Pending nodes are behind the Catalog, and stay until maintenance.refresh changes.
	Pending []string `json:"pending,omitempty"`
	// Starts is when the maintenance window lets replacements begin, if not at once.
	Starts *time.Time `json:"starts,omitempty"`
	// Spare is what the host must have free for the added nodes and the surge.
	Spare corev1.ResourceList `json:"spareCapacity,omitempty"`
}

// A Replacement is a node that a new one takes over from.
type Replacement struct {
	Node string `json:"node"`
	Why  string `json:"why"`
}

// Make plans. It fails on what the provider would refuse to do.
func Make(in Input) (Plan, error) {
	var p Plan
	for _, resource := range in.Composed {
		if resource.GroupVersionKind().Group != infra.GroupVersion.Group {
			return p, fmt.Errorf("it composes a %s of %s, whose changes Skerry cannot foresee: compare the output of \"skerry render\" instead",
				resource.GetKind(), resource.GroupVersionKind().Group)
		}
	}
	p.compare(in.Stored, in.Composed)

	stored, storedErr := partsOf(in.Stored)
	composed, composedErr := partsOf(in.Composed)
	if err := errors.Join(storedErr, composedErr); err != nil || composed.controlPlane == nil {
		return p, err
	}
	if err := p.planUpgrade(in, stored.controlPlane, composed.controlPlane); err != nil {
		return p, err
	}
	if err := p.planGroups(in, stored, composed); err != nil {
		return p, err
	}
	p.planRoom(in, stored, composed)
	return p, nil
}

type parts struct {
	controlPlane *infra.ControlPlane
	pools        []*infra.NodePool
}

func partsOf(resources []*unstructured.Unstructured) (parts, error) {
	var all parts
	for _, resource := range resources {
		var into any
		switch resource.GetKind() {
		case infra.ControlPlaneKind:
			all.controlPlane = &infra.ControlPlane{}
			into = all.controlPlane
		case infra.NodePoolKind:
			all.pools = append(all.pools, &infra.NodePool{})
			into = all.pools[len(all.pools)-1]
		default:
			continue
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(resource.Object, into); err != nil {
			return all, fmt.Errorf("cannot read %s %s: %w", resource.GetKind(), resource.GetName(), err)
		}
	}
	return all, nil
}

func (p parts) pool(name string) *infra.NodePool {
	if i := slices.IndexFunc(p.pools, func(pool *infra.NodePool) bool { return pool.Name == name }); i >= 0 {
		return p.pools[i]
	}
	return nil
}
