package v1alpha1

// GPUDeviceParameters name a GPU model that VMs need the host to offer.
type GPUDeviceParameters struct {
	// Model is a GPU model of the Catalog, such as nvidia.com/AD102GL_L40S.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: make another GPUDevice"
	Model string `json:"model"`
}

// GPUDeviceObservation counts the host's GPUs of the model.
type GPUDeviceObservation struct {
	// Total is how many the host's nodes offer.
	// +optional
	Total int64 `json:"total"`
	// Used is how many placed VMs hold.
	// +optional
	Used int64 `json:"used"`
	// Free is how many are left.
	// +optional
	Free int64 `json:"free"`
	// Queued is how many waiting VMs ask for.
	// +optional
	Queued int64 `json:"queued"`
}
