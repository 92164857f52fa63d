package v1alpha1

import "encoding/json"

// Resources are CPU and memory, either of which may be left out or empty.
type Resources struct {
	// CPU is a number of cores, such as 2 or 500m.
	// +optional
	CPU Quantity `json:"cpu,omitempty"`

	// Memory is a quantity, such as 4Gi.
	// +optional
	Memory Quantity `json:"memory,omitempty"`
}

// A Quantity is a Kubernetes quantity as it was written. An empty one is not set.
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:Pattern=`^([0-9.]{1,28}[a-zA-Z]{0,2})?$`
type Quantity string

// UnmarshalJSON reads a string or a number.
func (q *Quantity) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] != '"' {
		return json.Unmarshal(data, (*json.Number)(q))
	}
	return json.Unmarshal(data, (*string)(q))
}

// A Duration is a length of time, such as 20m. An empty one is not set.
// +kubebuilder:validation:MaxLength=32
type Duration string

// A Share is a number of nodes or a percentage of them. An empty one is not set.
// +kubebuilder:validation:MaxLength=4
// +kubebuilder:validation:Pattern=`^([0-9]{1,4}|[0-9]{1,3}%)?$`
type Share string
