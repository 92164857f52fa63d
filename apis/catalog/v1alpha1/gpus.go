package v1alpha1

// A GPUModel is a host device that VMs may be given.
// +kubebuilder:validation:XValidation:rule="!(has(self.pciVendorSelector) && has(self.mdevNameSelector))",message="set pciVendorSelector or mdevNameSelector, not both"
type GPUModel struct {
	// PCIVendorSelector is the vendor and product of a passed-through device, such as 10DE:26B9.
	// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{4}:[0-9a-fA-F]{4}$`
	// +optional
	PCIVendorSelector string `json:"pciVendorSelector,omitempty"`

	// MDevNameSelector is the type of a mediated device, such as GRID A100-10C.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	MDevNameSelector string `json:"mdevNameSelector,omitempty"`

	// ExternalResourceProvider is true when another device plugin than
	// KubeVirt's advertises the model.
	// +optional
	ExternalResourceProvider bool `json:"externalResourceProvider,omitempty"`

	// DisableNVLink loads NVIDIA's driver with NVLink off in clusters that use
	// the model. An SXM GPU that is passed through without its NVSwitch needs that.
	// +optional
	DisableNVLink *bool `json:"disableNVLink,omitempty"`

	// DefaultLimit caps the GPUs of this model in each namespace.
	// +kubebuilder:validation:Minimum=0
	// +optional
	DefaultLimit *int32 `json:"defaultLimit,omitempty"`

	// Limits replaces defaultLimit for the namespaces that it names.
	// +kubebuilder:validation:MaxProperties=1024
	// +optional
	Limits map[string]int32 `json:"limits,omitempty"`

	// Disabled withdraws the model.
	// +optional
	Disabled bool `json:"disabled,omitempty"`
}

// Limit returns a namespace's cap on this model, if it has one.
func (m GPUModel) Limit(namespace string) (limit int32, capped bool) {
	if limit, ok := m.Limits[namespace]; ok {
		return limit, true
	}
	if m.DefaultLimit == nil {
		return 0, false
	}
	return *m.DefaultLimit, true
}
