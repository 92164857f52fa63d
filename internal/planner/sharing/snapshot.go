// Package sharing decides, for a whole host, which node pool gets GPUs next and
// which nodes must give theirs up. It is pure: a Snapshot goes in and a Plan
// comes out.
//
// A team is an owner while a request keeps it within its guarantee, and a
// borrower beyond. Owners are served first, and may reclaim from borrowers.
// Such a reclaim always lowers the number of borrowed GPUs, so it cannot loop.
// Borrowers take from each other only once a loan has run for its term.
package sharing

import "time"

// Drain is the time from the end of a notice until its GPUs are free: for pods
// that a disruption budget kept to stop, and for the VM to shut down.
const Drain = time.Minute

// GPUs counts devices by model.
type GPUs = map[string]int

// A Snapshot is one host cluster at one moment.
type Snapshot struct {
	Now          time.Time
	Models       map[string]Model
	Hosts        []Host
	Pools        []Pool
	Machines     []Machine
	Reservations []Reservation
	// Limits holds each team's caps and quotas.
	Limits map[string][]Limit
	// Waits are the last plan's. They keep a GPU with the pool that it was freed for in the
	// moment after its VM has gone. Without them, an owner that has waited longer may get it.
	Waits map[string]Wait
}

// A Model is the admin's policy for one kind of GPU.
type Model struct {
	// Guarantees are by team. Without any, only a Reservation takes a GPU away.
	Guarantees map[string]int
	// Notice is how long a reclaimed node has to drain.
	Notice time.Duration
	// MinRuntime protects a working node from owners, and LoanTerm from borrowers.
	MinRuntime, LoanTerm time.Duration
}

// A Host is a server that runs VMs.
type Host struct {
	Name   string
	Labels map[string]string
	GPUs   GPUs
	// Memory is in bytes, less that of the VMs that have no GPU.
	Memory int
	// Closed takes no new VM. Tainted takes none that Skerry knows of.
	Closed, Tainted bool
}

// A Pool is a set of like nodes with GPUs.
type Pool struct {
	// Key is unique on the host.
	Key, Team string
	// GPUs and Memory are those of one new node.
	GPUs     GPUs
	Memory   int
	Selector map[string]string
	// Priority orders the pools of one team.
	Priority     int
	NeverBorrows bool

	// Nodes is how many machines the pool asks for, with those that it has.
	Nodes int
	// Gangs are the last of those nodes, in the order of their turns.
	Gangs []Gang
	// Surge is how many more a rollout could use. They take only free GPUs.
	Surge int
	// Since is when the pool began to wait, or was last served.
	Since time.Time
	// LastReclaim is when it last lost a node.
	LastReclaim time.Time
}

// A Gang is nodes that are granted together or not at all. Those of one Key
// are one gang, whichever pools they are in.
type Gang struct {
	Key   string
	Nodes int
}

// A Machine is a VM with GPUs.
type Machine struct {
	// Key is unique on the host.
	Key, Team string
	// Pool is empty for a VM that is not Skerry's to touch.
	Pool   string
	GPUs   GPUs
	Memory int
	// Host is where it runs or is expected to. It is empty if that is unknown.
	Host string
	// Refusal says why the host has not placed it. It then holds nothing.
	Refusal Refusal
	// Avoids are the hosts on which it cannot be placed.
	Avoids []string

	// Started is when it began to run, or was created if it has not.
	Started time.Time
	// Leaving is true if it no longer counts towards its pool's nodes.
	Leaving bool
	// Doomed is true if it goes whatever its tenant does.
	Doomed bool
	// FreedFor is the key of the pool that it was reclaimed for.
	FreedFor string

	// The rest is a tenant's word. It decides which of a team's own nodes goes
	// first, and can cost the team a node, but never wins it one.

	// Unused is true if no pod has its GPUs, as while it boots.
	Unused bool
	// BusySince is when its present work began, and Job names work that spans nodes.
	BusySince time.Time
	Job       string
	// Spare is from when its autoscaler would remove it on request. Zero is never.
	Spare time.Time
	// Yielding is since when it has been asked to go, or has been draining.
	Yielding time.Time
}

// A Refusal is why the host has not placed a VM.
type Refusal int

// The refusals. The zero value is none.
const (
	Unschedulable Refusal = iota + 1
	OverQuota
)

// A Reservation adds to a team's guarantee for a time, and is not lent meanwhile.
type Reservation struct {
	Name, Team, Model string
	Count             int
	Start, End        time.Time
}

// A Limit caps a team's GPUs of one model, or with no Model of all together.
type Limit struct {
	Model  string
	Max    int
	Reason string
}

// A Plan is what to do about a Snapshot.
type Plan struct {
	Grants   []Grant
	Reclaims []Reclaim
	// Releases are the keys of the idle machines that others wait for.
	Releases []string
	// Waits has an entry for each pool that is left short, by its key.
	Waits map[string]Wait
	// Shortfalls says, by name, how many GPUs of a reservation cannot be freed.
	Shortfalls map[string]int
	// Wake is when to plan again even if nothing changes. Zero is never.
	Wake time.Time
}

// A Grant lets a pool create one VM.
type Grant struct {
	Pool string
	// Host has room for it. It is empty if no host offers its GPUs at all.
	Host string
	// Steer is true if other decisions rely on the VM going to that host.
	Steer bool
	// Avoid are the hosts whose free GPUs are held for others.
	Avoid []string
}

// A Reclaim takes a machine away.
type Reclaim struct {
	Machine string
	// For is the key of the pool that waits for its GPUs, if one does.
	For      string
	Deadline time.Time
	Cause    Cause
}

// A Cause is why a machine is reclaimed.
type Cause string

// The causes. They are stored on VMs.
const (
	ForOwner       Cause = "Guarantee"
	ForReservation Cause = "Reservation"
	ForFairShare   Cause = "FairShare"
	OverLimit      Cause = "OverLimit"
	Requeued       Cause = "Requeued"
)

// Explain puts a cause in a user's words.
func (c Cause) Explain() string {
	switch c {
	case ForReservation:
		return "its GPUs are reserved for another team"
	case ForFairShare:
		return "its loan has run its term, and a team that borrows less is waiting"
	case OverLimit:
		return "it had no host yet, and its namespace is over a cap on GPUs"
	case Requeued:
		return "it had no host yet, and returns to the line for GPUs"
	default:
		return "its GPUs are borrowed, and a team needs them within its guarantee"
	}
}

// A Wait says where a pool stands.
type Wait struct {
	// Position is its place in its model's line, from 1. It is zero if the pool
	// is not in line, as when a cap holds it back.
	Position int
	Message  string

	// kept is how many GPUs that are free or being freed are kept for it, since keptSince.
	kept      int
	keptSince time.Time
}
