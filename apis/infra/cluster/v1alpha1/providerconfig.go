package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// A ProviderConfig names the host for cluster-scoped managed resources.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories={crossplane,provider,skerry}
type ProviderConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   infra.ClusterProviderConfigSpec `json:"spec"`
	Status xpv2.ProviderConfigStatus       `json:"status,omitempty"`
}

// A ProviderConfigUsage records that a managed resource uses a provider config.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories={crossplane,provider,skerry}
type ProviderConfigUsage struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	xpv2.ProviderConfigUsage `json:",inline"`
}

// HostKubeconfig selects the host's kubeconfig. It is nil for the provider's own identity.
func (c *ProviderConfig) HostKubeconfig() *xpv2.SecretKeySelector {
	return c.Spec.Credentials.SecretRef
}
