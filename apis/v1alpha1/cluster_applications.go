package v1alpha1

import (
	"k8s.io/apimachinery/pkg/runtime"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// An Application is a team's own chart or manifests, installed in the tenant.
// +kubebuilder:validation:XValidation:rule="has(self.chart) != has(self.manifests)",message="set either chart or manifests"
// +kubebuilder:validation:XValidation:rule="has(self.chart) || !has(self.values)",message="values need a chart: manifests are applied as they are written"
// +kubebuilder:validation:XValidation:rule="has(self.__namespace__) ? has(oldSelf.__namespace__) && self.__namespace__ == oldSelf.__namespace__ : !has(oldSelf.__namespace__)",message="namespace cannot change: add the application again under another name"
type Application struct {
	// Chart is the chart to install.
	// +optional
	Chart *infra.AddonChart `json:"chart,omitempty"`

	// Manifests are YAML documents to install instead of a chart.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=524288
	// +optional
	Manifests string `json:"manifests,omitempty"`

	// Namespace in the tenant, which is created when missing. The default is
	// the application's name.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Values are merged over the chart's defaults.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Values *runtime.RawExtension `json:"values,omitempty"`

	// DependsOn names the applications and addons that must be ready first.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=53
	// +listType=atomic
	// +optional
	DependsOn []string `json:"dependsOn,omitempty"`
}
