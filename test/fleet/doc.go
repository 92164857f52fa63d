// Package fleet runs the provider's own binary against more clusters than one
// machine could really hold, and against tenants that misbehave.
//
// The host is a real API server. All tenants share a second one, each behind
// an address of its own that shows it only its own Nodes and Pods. Kamaji and
// KubeVirt are reduced to writing the objects of a control plane or a VM that
// started at once. There is no Crossplane, scheduler or kubelet.
package fleet
