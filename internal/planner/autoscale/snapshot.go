// Package autoscale decides how many nodes each group of a cluster needs. It
// is pure: a Snapshot goes in and a Plan comes out.
//
// It plays the scheduler's filters on a model of the cluster. Pending pods go
// first to the nodes that exist or are on their way, then to new ones. A node
// whose pods would all find room elsewhere is idle, and is removed once it has
// stayed so for long enough.
package autoscale

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A Snapshot is one cluster at one moment.
type Snapshot struct {
	Now      time.Time
	Groups   []Group
	Nodes    []Node
	Workload *Workload
}

// A Group is a set of like nodes that is sized as one.
type Group struct {
	Name     string
	Min, Max int

	// Replicas is how many nodes the group is asked for. Those that are
	// neither Waiting nor among the snapshot's nodes are on their way.
	Replicas int

	// Waiting is how many of the replicas cannot get capacity on the host.
	Waiting int

	// BootingSince is when the oldest machine that has not joined was made,
	// or zero if there is none.
	BootingSince time.Time

	// IdleTime is how long a node must be idle before it is removed.
	IdleTime time.Duration

	// Labels, Taints and Allocatable describe a new node, without its GPUs.
	Labels      map[string]string
	Taints      []corev1.Taint
	Allocatable corev1.ResourceList

	// GPUs is what a new node offers once its driver is up.
	GPUs corev1.ResourceList

	// LikelyLabels are those that its agents are expected to add. A running
	// node's own take their place.
	LikelyLabels map[string]string
}

// A Node is a node that has registered with the cluster.
type Node struct {
	*corev1.Node

	// Group is empty for a node that is not ours to remove.
	Group string

	// Outdated marks a node made from an earlier spec of its group.
	Outdated bool

	// Leaving marks a node that is being drained. It is no replica.
	Leaving bool

	// IdleSince is what the last plan's Idle held for this node.
	IdleSince time.Time

	// Wanted marks a node whose GPUs others wait for. If it is idle, it goes at once.
	Wanted bool
}

// A Plan is what to do about a Snapshot.
type Plan struct {
	// Sizes has an entry for every group.
	Sizes map[string]Size

	// Placed says where the pending pods would go, in an order in which the
	// scheduler could put them there.
	Placed []Placement

	// Unplaced lists the pending pods that no node is coming for.
	Unplaced []Unplaced

	// Idle holds the nodes that could go, and since when. The caller stores
	// the times and hands them back as Node.IdleSince.
	Idle map[string]time.Time

	// Blocked says what keeps each little-used node from being idle.
	Blocked map[string]string

	// Uses says what the GPUs of each node of a GPU group are doing.
	Uses map[string]Use

	// Gangs says how far each is, by its key.
	Gangs map[string]Standing

	// Gathering is true while a gang waits for more of its pods to be created.
	Gathering bool
}

// A Size is the decision for one group.
type Size struct {
	Replicas int

	// Remove names the nodes to drain. Replicas already leaves them out.
	Remove []string

	// Gangs are the last of the replicas, in the order of their turns.
	Gangs []Gang
}

// A Gang is the new nodes of one group that must come together.
type Gang struct {
	Key   string
	Nodes int
}

// A Placement is a pending pod and the node that has room for it.
type Placement struct {
	Pod   *Pod
	Group string

	// Node is a made-up name if the node has yet to register.
	Node string

	// Future is true if the node has yet to register, and Waiting if the host
	// has no capacity for it.
	Future, Waiting bool
}

// An Unplaced pod stays pending.
type Unplaced struct {
	Pod     *Pod
	Reason  Reason
	Message string
}

// A Reason is why a pod stays pending.
type Reason string

// The reasons why a pod stays pending.
const (
	// NoGroupFits means that a new node would not help, in any group.
	NoGroupFits Reason = "NoNodeGroupFits"
	// GroupsAtMax means that the groups which suit the pod may not grow.
	GroupsAtMax Reason = "NodeGroupsAtMaximum"
)
