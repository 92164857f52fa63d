package v1alpha1

import xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

// ControlPlaneLink ties a resource to a ControlPlane of its own scope and
// namespace. A reference cannot leave the namespace.
type ControlPlaneLink struct {
	// ControlPlane is the ControlPlane's name. The provider fills it in from
	// the reference or the selector.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ControlPlane string `json:"controlPlane,omitempty"`

	// ControlPlaneRef refers to the ControlPlane.
	// +optional
	ControlPlaneRef *xpv2.Reference `json:"controlPlaneRef,omitempty"`

	// ControlPlaneSelector selects the ControlPlane.
	// +optional
	ControlPlaneSelector *xpv2.Selector `json:"controlPlaneSelector,omitempty"`
}

// Link returns the link of the parameters that embed it.
func (l *ControlPlaneLink) Link() *ControlPlaneLink { return l }
