package v1alpha1

import corev1 "k8s.io/api/core/v1"

// AddonSecretKey names one key of a Secret on the host.
type AddonSecretKey struct {
	// Name is the Secret's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Key is the key in that Secret.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`
}

// AddonTargetSecretKey names one key of a Secret in the target.
type AddonTargetSecretKey struct {
	AddonSecretKey `json:",inline"`

	// Namespace is the Secret's namespace; the release's when left out.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// AddonFact is something about a control plane that only the provider knows.
// +kubebuilder:validation:Enum=APIHost;APIPort;VXLANPort
type AddonFact string

// The address at which workers reach their API server.
const (
	FactAPIHost AddonFact = "APIHost"
	FactAPIPort AddonFact = "APIPort"
)

// FactVXLANPort is the UDP port of the pod network's tunnels, as a number. It
// sets no value for a control plane that has none.
const FactVXLANPort AddonFact = "VXLANPort"

// AddonValueFrom is a value that the provider looks up.
//
// +kubebuilder:validation:XValidation:rule="[has(self.hostSecret), has(self.targetSecret), has(self.fact)].exists_one(s, s)",message="set exactly one of hostSecret, targetSecret and fact"
// +kubebuilder:validation:XValidation:rule="has(self.path) || !has(self.fact)",message="a fact needs a path"
type AddonValueFrom struct {
	// Path is the dotted key that receives the value: a string, or a number for
	// the fact VXLANPort. Left out, the value is read as a YAML file of values.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Path string `json:"path,omitempty"`

	// HostSecret reads a Secret on the host.
	// +optional
	HostSecret *AddonSecretKey `json:"hostSecret,omitempty"`

	// TargetSecret reads a Secret in the target, which may be one of secrets.
	// +optional
	TargetSecret *AddonTargetSecretKey `json:"targetSecret,omitempty"`

	// Fact reads a fact about the control plane.
	// +optional
	Fact AddonFact `json:"fact,omitempty"`
}

// AddonSecret is a Secret that the provider keeps in the target.
type AddonSecret struct {
	// Name is the Secret's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Namespace is the Secret's namespace; the release's when left out.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Type is the Secret's type; Opaque when left out.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Type corev1.SecretType `json:"type,omitempty"`

	// Labels are set on the Secret.
	// +kubebuilder:validation:MaxProperties=16
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations are set on the Secret.
	// +kubebuilder:validation:MaxProperties=16
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// Keys are filled in order, so that a key can be built from earlier ones.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	Keys []AddonSecretEntry `json:"keys"`
}

// AddonSecretFormat is the form of a generated value.
// +kubebuilder:validation:Enum=Alphanumeric;Hex;Fernet
type AddonSecretFormat string

// The forms of a generated value.
const (
	// FormatAlphanumeric is 32 letters and digits.
	FormatAlphanumeric AddonSecretFormat = "Alphanumeric"
	// FormatHex is 32 bytes in hexadecimal.
	FormatHex AddonSecretFormat = "Hex"
	// FormatFernet is 32 bytes in URL-safe base64.
	FormatFernet AddonSecretFormat = "Fernet"
)

// AddonSecretEntry is one key of an AddonSecret.
//
// +kubebuilder:validation:XValidation:rule="has(self.generate) != has(self.parts)",message="set either generate or parts"
// +kubebuilder:validation:XValidation:rule="has(self.generate) || !has(self.keepIn)",message="keepIn goes with generate"
type AddonSecretEntry struct {
	// Key is the key in the Secret.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	Key string `json:"key"`

	// Generate makes a random value once. It never changes, and its Secret stays
	// when the Addon goes.
	// +optional
	Generate AddonSecretFormat `json:"generate,omitempty"`

	// KeepIn names a Secret on the host that holds the generated value under the
	// same key, so that it outlives the target. If that Secret is missing it is
	// made, from the target's value if there is one. It is never changed or deleted.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	KeepIn string `json:"keepIn,omitempty"`

	// Parts are joined to make the value, which follows its sources.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Parts []AddonSecretPart `json:"parts,omitempty"`
}

// AddonSecretPart is a piece of a Secret's value.
//
// +kubebuilder:validation:XValidation:rule="[has(self.text), has(self.key), has(self.hostSecret), has(self.targetSecret)].filter(s, s).size() <= 1",message="set one of text, key, hostSecret and targetSecret"
type AddonSecretPart struct {
	// Text is taken as it is. Anyone who can read the Addon can read it.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Text string `json:"text,omitempty"`

	// Key repeats an earlier key of the same Secret.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Key string `json:"key,omitempty"`

	// HostSecret reads a Secret on the host.
	// +optional
	HostSecret *AddonSecretKey `json:"hostSecret,omitempty"`

	// TargetSecret reads a Secret in the target, and waits until it exists.
	// +optional
	TargetSecret *AddonTargetSecretKey `json:"targetSecret,omitempty"`

	// URLEscape percent-encodes the piece, for use in any part of a URL.
	// +optional
	URLEscape bool `json:"urlEscape,omitempty"`
}

// AddonConfigFormat is a form that a copied ConfigMap must have.
// +kubebuilder:validation:Enum=MIG;TimeSlicing
type AddonConfigFormat string

// The forms of the NVIDIA GPU Operator's ConfigMaps.
const (
	FormatMIG         AddonConfigFormat = "MIG"
	FormatTimeSlicing AddonConfigFormat = "TimeSlicing"
)

// AddonConfigMap is a ConfigMap that is copied from the host, and kept in step.
type AddonConfigMap struct {
	// Name is the ConfigMap's name on the host and in the target.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Format is checked before anything changes in the target.
	// +optional
	Format AddonConfigFormat `json:"format,omitempty"`

	// DefaultKeyPath is a dotted key of the values. It receives the name of the
	// ConfigMap's default entry: the only one, or else "default" or "any".
	// +kubebuilder:validation:MaxLength=256
	// +optional
	DefaultKeyPath string `json:"defaultKeyPath,omitempty"`
}

// AddonTrustBundle is a ConfigMap in the target that joins the certificates of
// the host ConfigMaps that the Catalog selects.
type AddonTrustBundle struct {
	// Name is the ConfigMap's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Key is the key that holds the bundle.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	Key string `json:"key"`

	// PublicRoots adds the public authorities that the provider trusts, for
	// clients that read one file only.
	// +optional
	PublicRoots bool `json:"publicRoots,omitempty"`

	// BackupStore adds the authorities in the Catalog's backups.caSecretName.
	// +optional
	BackupStore bool `json:"backupStore,omitempty"`
}
