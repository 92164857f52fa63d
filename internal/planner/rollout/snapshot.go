// Package rollout decides what happens next to the machines of one node pool:
// which to create, replace, repair, drain and delete. It does no I/O and reads
// no clock. A Snapshot and the time go in, and Steps come out.
package rollout

import (
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// A Snapshot is everything that is known about a pool at one moment.
type Snapshot struct {
	Pool     Pool
	Machines []Machine
	// Orphans name the VMs that are gone but have left something behind: a
	// cloud-init Secret, and perhaps a join token or a Node.
	Orphans []string
	// Reachable is true while the tenant API answers. Otherwise no Machine has
	// a Node, and that says nothing about its health.
	Reachable bool
	// AnyNodeReady is true if the cluster has a Ready Node, in this pool or another.
	AnyNodeReady bool
	// Limit is the tightest GPU cap or quota on new VMs, if there is any.
	Limit *Limit
}

// A Limit is how many more VMs may be created.
type Limit struct {
	Room   int
	Reason string
}

// A Mode is what a pool as a whole is doing.
type Mode int

const (
	// Run keeps Replicas healthy nodes.
	Run Mode = iota
	// Hibernate stops all pods without regard to disruption budgets, and
	// releases every VM.
	Hibernate
	// Remove drains and deletes every node of a cluster that lives on.
	Remove
	// Teardown deletes every VM at once, because the whole cluster is going.
	Teardown
)

// A Pool is what the user, the autoscaler and the Catalog ask for.
type Pool struct {
	Mode     Mode
	Replicas int
	// Unwanted names the machines that the autoscaler chose to remove.
	Unwanted []string
	// Offer is what a machine would be if it took up today's Catalog.
	Offer Revision
	// Upgrading is true while the control plane is on its way to a version
	// that nodes cannot have yet. Other changes wait for it, so that no node
	// is replaced twice.
	Upgrading bool

	MaxSurge       int
	MaxUnavailable int
	// DrainTimeout ends a drain that does not finish. Zero waits for ever.
	DrainTimeout time.Duration
	// WaitForJobs is how long a node that is being replaced stays for its jobs.
	WaitForJobs time.Duration

	// MaxUnhealthy, if it is set, pauses repair while more machines have failed. It
	// replaces the planner's own test for an outage.
	MaxUnhealthy *intstr.IntOrString

	// NoRoom says why the rest of the cluster cannot take the pods of a pool that
	// is being removed. Until it can, disruption budgets hold without a deadline.
	NoRoom string
	// NoMigration is true if the host's network is known to lose a migrated VM's
	// address, so that a VM which was created to migrate is replaced instead.
	NoMigration bool

	Maintenance Maintenance
	Timeouts    Timeouts
}

// Maintenance says when nodes may be replaced for a change.
type Maintenance struct {
	// Windowed is true if there are windows, and Open while one is open.
	Windowed, Open bool
	// Opens is the start of the next window.
	Opens time.Time
	// Refresh takes up the Catalog's offer whenever it gets a new value.
	Refresh string
}

// Timeouts are how patient the planner is.
type Timeouts struct {
	// Token is the lifetime of a join token. It is extended at half-life.
	Token time.Duration
	// Join is how long a placed VM has to boot and register its Node.
	Join time.Duration
	// Startup is how long a Node has for its network, and again for its GPUs.
	Startup time.Duration
	// Network replaces Startup for the network, unless it is zero.
	Network time.Duration
	// Unready is how long a node that once worked may stop working.
	Unready time.Duration
	// Backoff is the pause after the first repair. It doubles with each further one.
	Backoff time.Duration
	// Capacity is how long a rollout waits for room before it drains first.
	Capacity time.Duration
	// Detach is how long a drained node's volumes have to detach.
	Detach time.Duration
	// Evacuation bounds the drains that something else waits for: a host
	// drain, hibernation, and the removal of the pool.
	Evacuation time.Duration
	// Migration is how long a host drain waits for a VM to migrate.
	Migration time.Duration
}

// A Machine is a VM together with its Node.
type Machine struct {
	Name string
	// Serial orders the machines of a pool, oldest first.
	Serial int
	Record
	Deleting bool
	Instance Instance
	Node     *Node
	// MakesRoom is true if a new VM that cannot be placed could be, once this
	// one is gone.
	MakesRoom bool
}

// A Record is what the provider has written on a VM. It survives a restart.
type Record struct {
	Revision Revision
	// Refresh is the last value of Maintenance.Refresh that the machine met.
	Refresh string
	// TokenExpires is when the join token lapses. It is zero once revoked.
	TokenExpires time.Time
	// JoinedAs is the ID of the Instance that joined the cluster.
	JoinedAs string
	// Proven is true once the machine has been a fully working node.
	Proven     bool
	Retirement *Retirement
}

// A Retirement says why and since when a machine is leaving. It is never taken back.
type Retirement struct {
	Reason Reason
	At     time.Time
	// Deadline is when the notice of a Reclaimed machine ends.
	Deadline time.Time
}

// A Reason is why a machine leaves.
type Reason string

// The reasons. They are stored on VMs.
const (
	Replaced   Reason = "Replaced"
	ScaledDown Reason = "ScaledDown"
	Failed     Reason = "Failed"
	Evacuated  Reason = "HostDrain"
	Hibernated Reason = "Hibernation"
	Removed    Reason = "PoolRemoved"
	// Reclaimed is the one reason that another planner gives.
	Reclaimed Reason = "Reclaimed"
)

// An Instance is one run of a VM. Its disks last no longer than it does.
type Instance struct {
	ID    string
	State State
	// Detail is what the host, or the console, says about a lack of progress.
	Detail string
	// Evacuating is true if its host is being drained and it cannot migrate.
	Evacuating bool
	// Migrating is true if its host is being drained and KubeVirt is to move it.
	Migrating bool
	// DownHost names its host if that has failed. Until the host returns or is
	// fenced, the instance may still run, and cannot be deleted.
	DownHost   string
	HasVolumes bool
}

// A State is how far the host has come with an Instance.
type State int

// The states.
const (
	Starting State = iota
	Queued
	ImageFailed
	Running
)

// A Node is what the tenant knows of a machine.
type Node struct {
	Ready bool
	// LostInMigration is true if it stopped being Ready when its VM migrated.
	LostInMigration bool
	// LacksGPUs is true if the VM has GPUs that the Node does not advertise.
	LacksGPUs  bool
	Cordoned   bool
	HasVolumes bool
	// Pods are those that a drain still has to move. They are only looked up
	// for a machine that is leaving.
	Pods []string
	// Jobs are those of them that run to completion.
	Jobs []string
}
