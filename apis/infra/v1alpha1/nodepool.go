package v1alpha1

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodePoolParameters describe a set of identical workers: what a team chose, and
// what the Catalog now offers for it.
type NodePoolParameters struct {
	ControlPlaneLink `json:",inline"`
	NodeGroup        `json:",inline"`
	NodeTuning       `json:",inline"`

	// Group is the name by which the team knows this pool. The default is the
	// pool's own name.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Group string `json:"group,omitempty"`

	// Replicas is the size that the autoscaler asks for. The pool keeps it
	// within minReplicas and maxReplicas.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// RemoveNodes names the nodes that the autoscaler has chosen to remove.
	// They are drained and deleted, and do not count towards replicas.
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=63
	// +listType=atomic
	// +optional
	RemoveNodes []string `json:"removeNodes,omitempty"`

	// Gangs are the last of the replicas, in the order of their turns. The nodes
	// of each get their GPUs together or not at all. The autoscaler writes them.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Gangs []Gang `json:"gangs,omitempty"`

	// Version is the Kubernetes release of the image, such as v1.34.4. Another
	// patch, image or size alone waits for a maintenance window or refresh.
	// +kubebuilder:validation:Pattern=`^v1\.[0-9]{1,3}\.[0-9]{1,3}$`
	// +kubebuilder:validation:MaxLength=16
	Version string `json:"version"`

	// Image is the containerDisk that the VMs boot.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Image string `json:"image"`

	// Size is each VM's CPU and memory: the instance type's, with the overrides.
	Size Size `json:"size"`

	// AwaitGPUs counts a node as arriving until it advertises its GPUs. Set it
	// when something in the tenant, such as the GPU Operator, advertises them.
	// +optional
	AwaitGPUs bool `json:"awaitGPUs,omitempty"`

	// Maintenance says when nodes may be replaced for a change.
	// +optional
	Maintenance Maintenance `json:"maintenance,omitzero"`
}

// A Gang is the new nodes that one job needs. Those of the same name in a
// cluster's other pools are part of it.
type Gang struct {
	// Name identifies the job.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Nodes is how many it needs of this pool.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	Nodes int32 `json:"nodes"`
}

// DesiredReplicas is the size that the autoscaler asks for, kept within the bounds.
func (p *NodePoolParameters) DesiredReplicas() int32 {
	if p.Replicas == nil {
		return p.MinReplicas
	}
	return max(p.MinReplicas, min(*p.Replicas, p.MaxReplicas))
}

// NodePoolObservation is what runs. While nodes come and go as they should,
// it may lag by some seconds.
type NodePoolObservation struct {
	// Desired is the number of nodes that the pool aims for.
	// +optional
	Desired int32 `json:"desired"`

	// Ready is the number of nodes that can run pods.
	// +optional
	Ready int32 `json:"ready"`

	// UpToDate is the number of VMs that need no replacement.
	// +optional
	UpToDate int32 `json:"upToDate"`

	// Waiting is how many of the desired nodes wait for capacity: for the host,
	// a quota or the Catalog's cap on GPUs. It never lags.
	// +optional
	Waiting int32 `json:"waiting,omitempty"`

	// Autoscaling is true while the pool has its spec in force and its minReplicas
	// of nodes, and is unready only because the autoscaler adds or removes others.
	// +optional
	Autoscaling bool `json:"autoscaling,omitempty"`

	// GPURequest is set while the pool waits for GPUs.
	// +optional
	GPURequest *GPURequest `json:"gpuRequest,omitempty"`

	// LastReclaim is when the pool last had a node reclaimed.
	// +optional
	LastReclaim *metav1.Time `json:"lastReclaim,omitempty"`

	// LastSerial is the number in the name of the newest VM. No name is used twice.
	// +optional
	LastSerial int32 `json:"lastSerial,omitempty"`

	// Pending lists the changes that wait for maintenance.
	// +listType=atomic
	// +optional
	Pending []string `json:"pending,omitempty"`

	// Warnings lists what keeps nodes from starting, or the pool from being deleted.
	// +listType=atomic
	// +optional
	Warnings []string `json:"warnings,omitempty"`

	// WarningDetails are the same warnings, each with a reason code.
	// +listType=atomic
	// +optional
	WarningDetails []Warning `json:"warningDetails,omitempty"`

	// Unsettled lists up to ten nodes that are arriving, stuck or leaving.
	// +listType=atomic
	// +optional
	Unsettled []NodeStanding `json:"unsettled,omitempty"`
}

// A GPURequest is a pool's place in the line for GPUs. It survives a restart.
type GPURequest struct {
	// Nodes is how many the pool asks for, with those that it has.
	Nodes int32 `json:"nodes"`

	// Surge is how many more a rollout could use.
	// +optional
	Surge int32 `json:"surge,omitempty"`

	// Since is when it began to wait, or was last served.
	Since metav1.Time `json:"since"`

	// Position is its place in line, from 1. A pool that a cap holds back has none.
	// +optional
	Position int32 `json:"position,omitempty"`

	// Message says what it waits for.
	// +optional
	Message string `json:"message,omitempty"`
}

// Explain gives the place in line and what the pool waits for, in one phrase.
func (r *GPURequest) Explain() string {
	if r.Position == 0 {
		return r.Message
	}
	return fmt.Sprintf("number %d in line for GPUs: %s", r.Position, r.Message)
}

// A NodeStanding says where one node is, and why.
type NodeStanding struct {
	// Name of the VM and of its Node.
	Name string `json:"name"`

	// Stage is Capacity, Boot, Join, Network, GPUDriver, Lost, Restarted or Leaving.
	Stage string `json:"stage"`

	// Message says what it waits for.
	Message string `json:"message"`
}
