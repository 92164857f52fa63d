package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// An MLCluster is notebooks, pipelines, experiment tracking, Ray and model
// serving in one cluster, wired together.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=mlc,categories=skerry
// +kubebuilder:printcolumn:name="CLUSTER",type="string",JSONPath=".spec.clusterRef.name"
// +kubebuilder:printcolumn:name="PHASE",type="string",JSONPath=".status.phase"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",JSONPath=".status.message",priority=1
type MLCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MLClusterSpec `json:"spec"`
	// +optional
	Status MLStatus `json:"status,omitzero"`
}

// MLClusterSpec is what a team asks for.
// +kubebuilder:validation:XValidation:rule="has(self.clusterRef) == has(oldSelf.clusterRef)",message="clusterRef cannot be added or removed: create another resource for the other target"
// +kubebuilder:validation:XValidation:rule="has(self.mlBaseDomain) || !((has(self.jupyterHub) && self.jupyterHub.enabled) || (has(self.airFlow) && self.airFlow.enabled) || (has(self.mlFlow) && self.mlFlow.enabled) || (has(self.kserve) && self.kserve.enabled))",message="mlBaseDomain is required: name the domain under which the components get their addresses"
// +kubebuilder:validation:XValidation:rule="!(has(self.postgreSQL) && self.postgreSQL.enabled) || (has(self.jupyterHub) && self.jupyterHub.enabled && !(has(self.jupyterHub.externalDatabase) && self.jupyterHub.externalDatabase.enabled)) || (has(self.airFlow) && self.airFlow.enabled && !(has(self.airFlow.externalDatabase) && self.airFlow.externalDatabase.enabled)) || (has(self.mlFlow) && self.mlFlow.enabled && !(has(self.mlFlow.externalDatabase) && self.mlFlow.externalDatabase.enabled))",message="postgreSQL is enabled, but no enabled component would use it: set postgreSQL.enabled to false"
// +kubebuilder:validation:XValidation:rule="!(has(self.minIO) && self.minIO.enabled) || (has(self.mlFlow) && self.mlFlow.enabled && !(has(self.mlFlow.externalS3) && self.mlFlow.externalS3.enabled)) || (has(self.kserve) && self.kserve.enabled && !(has(self.kserve.externalS3) && self.kserve.externalS3.enabled)) || (has(self.airFlow) && self.airFlow.enabled && !has(self.airFlow.logVolumeSize))",message="minIO is enabled, but no enabled component would use it: set minIO.enabled to false"
type MLClusterSpec struct {
	// ClusterRef names the cluster to install into. A cluster-scoped kind may
	// leave it out to install into the host, where the Catalog allows that.
	// +optional
	ClusterRef *ClusterRef `json:"clusterRef,omitempty"`

	// BaseDomain gives each component its address, such as mlflow.<mlBaseDomain>.
	// +kubebuilder:validation:MaxLength=180
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?([.][a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$')",message="must be a lower-case domain, such as ml.example.com"
	// +optional
	BaseDomain string `json:"mlBaseDomain,omitempty"`

	MLPlacement `json:",inline"`

	// JupyterHub serves notebooks. It needs a database.
	// +optional
	JupyterHub JupyterHub `json:"jupyterHub,omitzero"`

	// Airflow runs pipelines. It needs a database.
	// +optional
	Airflow Airflow `json:"airFlow,omitzero"`

	// MLflow tracks experiments. It needs a database and S3.
	// +optional
	MLflow MLflow `json:"mlFlow,omitzero"`

	// KubeRay is the operator of Ray clusters and jobs.
	// +optional
	KubeRay MLComponent `json:"kubeRay,omitzero"`

	// KServe serves models. It needs S3.
	// +optional
	KServe KServe `json:"kserve,omitzero"`

	// PostgreSQL is the database of each component that has no external one.
	// +optional
	PostgreSQL PostgreSQL `json:"postgreSQL,omitzero"`

	// MinIO is the S3 store of each component that has no external one.
	// +optional
	MinIO MinIO `json:"minIO,omitzero"`
}

// MLPlacement says where pods and volumes go. A component's fields replace
// those at the top level, one by one.
type MLPlacement struct {
	// StorageClass is a class of the target cluster; its default when left out.
	// +optional
	StorageClass ObjectName `json:"storageClass,omitempty"`

	// NodeSelector holds the labels of the nodes that may run the pods.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitzero"`

	// Tolerations let the pods run on tainted nodes.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitzero"`
}

// MLComponent is what every component has.
type MLComponent struct {
	OptionalAddon `json:",inline"`
	MLPlacement   `json:",inline"`
}
