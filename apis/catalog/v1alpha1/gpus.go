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

	// Guarantees says how many GPUs of this model each namespace gets on a host
	// whenever it asks. Those that it leaves idle are lent to others. With no
	// guarantee, only a GPUReservation ever takes a GPU away.
	// +kubebuilder:validation:MaxProperties=1024
	// +kubebuilder:validation:XValidation:rule="self.all(name, self[name] >= 0)",message="a guarantee cannot be negative: use 0, or remove it"
	// +optional
	Guarantees map[string]int32 `json:"guarantees,omitempty"`

	// Reclaim says how borrowed GPUs are taken back.
	// +optional
	Reclaim Reclaim `json:"reclaim,omitzero"`

	// KeepWarm is how long an idle node may stay while nobody waits for its
	// GPUs, where that is longer than its group's scaleDownAfter.
	// +optional
	KeepWarm Duration `json:"keepWarm,omitempty"`

	// Disabled withdraws the model.
	// +optional
	Disabled bool `json:"disabled,omitempty"`
}

// Reclaim says how borrowed GPUs are taken back.
type Reclaim struct {
	// Notice is how long a reclaimed node's pods have to stop. The default is 2m.
	// +optional
	Notice Timeout `json:"notice,omitempty"`

	// MinRuntime is how long a node whose GPUs are in use runs before a
	// guarantee may reclaim it. The default is 10m.
	// +optional
	MinRuntime Duration `json:"minRuntime,omitempty"`

	// LoanTerm is how long a node runs before a team that borrows less may
	// reclaim it. The default is 4h.
	// +optional
	LoanTerm Timeout `json:"loanTerm,omitempty"`
}

// GPUTotals caps the GPUs of all models together.
type GPUTotals struct {
	// DefaultLimit caps each namespace.
	// +kubebuilder:validation:Minimum=0
	// +optional
	DefaultLimit *int32 `json:"defaultLimit,omitempty"`

	// Limits replaces defaultLimit for the namespaces that it names.
	// +kubebuilder:validation:MaxProperties=1024
	// +optional
	Limits map[string]int32 `json:"limits,omitempty"`
}

// Limit returns a namespace's cap on all models together, if it has one.
func (t GPUTotals) Limit(namespace string) (limit int32, capped bool) {
	return GPUModel{DefaultLimit: t.DefaultLimit, Limits: t.Limits}.Limit(namespace)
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
