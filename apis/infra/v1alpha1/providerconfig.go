package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ProviderConfigSpec says how to reach a host, with a Secret in its own namespace.
type ProviderConfigSpec struct {
	// Credentials for the host.
	Credentials LocalCredentials `json:"credentials"`
}

// LocalCredentials are the provider's own identity, or a kubeconfig beside the config.
// +kubebuilder:validation:XValidation:rule="(self.source == 'Secret') == has(self.secretRef)",message="set secretRef when source is Secret, and only then"
type LocalCredentials struct {
	// Source is InjectedIdentity for the cluster that the provider runs in, or
	// Secret for a separate host.
	// +kubebuilder:validation:Enum=InjectedIdentity;Secret
	Source xpv2.CredentialsSource `json:"source"`

	// SecretRef selects a kubeconfig whose credentials are inline.
	// +optional
	SecretRef *xpv2.LocalSecretKeySelector `json:"secretRef,omitempty"`
}

// ClusterProviderConfigSpec says how to reach a host.
type ClusterProviderConfigSpec struct {
	// Credentials for the host.
	Credentials Credentials `json:"credentials"`
}

// Credentials are the provider's own identity, or a kubeconfig.
// +kubebuilder:validation:XValidation:rule="(self.source == 'Secret') == has(self.secretRef)",message="set secretRef when source is Secret, and only then"
type Credentials struct {
	// Source is InjectedIdentity for the cluster that the provider runs in, or
	// Secret for a separate host.
	// +kubebuilder:validation:Enum=InjectedIdentity;Secret
	Source xpv2.CredentialsSource `json:"source"`

	// SecretRef selects a kubeconfig whose credentials are inline.
	// +optional
	SecretRef *xpv2.SecretKeySelector `json:"secretRef,omitempty"`
}

// A ProviderConfig names the host for managed resources in its namespace.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,provider,skerry}
type ProviderConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ProviderConfigSpec        `json:"spec"`
	Status xpv2.ProviderConfigStatus `json:"status,omitempty"`
}

// A ClusterProviderConfig names the host for managed resources in any namespace.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories={crossplane,provider,skerry}
type ClusterProviderConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ClusterProviderConfigSpec `json:"spec"`
	Status xpv2.ProviderConfigStatus `json:"status,omitempty"`
}

// A ProviderConfigUsage records that a managed resource uses a provider config.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,provider,skerry}
type ProviderConfigUsage struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	xpv2.TypedProviderConfigUsage `json:",inline"`
}

// HostKubeconfig selects the host's kubeconfig. It is nil for the provider's own identity.
func (c *ProviderConfig) HostKubeconfig() *xpv2.SecretKeySelector {
	if c.Spec.Credentials.SecretRef == nil {
		return nil
	}
	return c.Spec.Credentials.SecretRef.ToSecretKeySelector(c.Namespace)
}

// HostKubeconfig selects the host's kubeconfig. It is nil for the provider's own identity.
func (c *ClusterProviderConfig) HostKubeconfig() *xpv2.SecretKeySelector {
	return c.Spec.Credentials.SecretRef
}
