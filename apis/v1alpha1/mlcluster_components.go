package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// JupyterHub serves notebooks.
type JupyterHub struct {
	MLComponent `json:",inline"`

	// Profiles are the kinds of notebook that a user chooses from.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:XValidation:rule="self.filter(p, has(p.default) && p.default).size() <= 1",message="only one profile can be the default"
	// +listType=map
	// +listMapKey=displayName
	// +optional
	Profiles []NotebookProfile `json:"notebookProfileList,omitempty"`

	// ExternalDatabase takes the place of postgreSQL.
	// +optional
	ExternalDatabase ExternalDatabase `json:"externalDatabase,omitzero"`
}

// A NotebookProfile is one kind of notebook.
type NotebookProfile struct {
	// DisplayName is the profile's title.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	DisplayName string `json:"displayName"`

	// Description stands under the title.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Description string `json:"description,omitempty"`

	// Default preselects the profile.
	// +optional
	Default bool `json:"default,omitempty"`

	// StorageSize is the size of the home volume of a user who starts with this
	// profile; 10Gi when left out.
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1048576 : self >= '1' || self.startsWith('0.')",message="must be above zero and have a unit, such as 10Gi"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0.]{0,9}[1-9][0-9.]{0,18}[a-zA-Z]{0,2}$`
	// +optional
	StorageSize *resource.Quantity `json:"storageSize,omitempty"`

	// Image is the notebook's image. It must hold jupyterhub-singleuser.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.:/@]*$`
	// +optional
	Image string `json:"image,omitempty"`

	// CPU is the notebook's request and limit, in cores.
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self > 0 : self >= '1' || self.startsWith('0.')",message="must be above zero, such as 2 or 500m"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0.]{0,9}[1-9][0-9.]{0,18}[a-zA-Z]{0,2}$`
	// +optional
	CPU *resource.Quantity `json:"cpu,omitempty"`

	// Memory is the notebook's request and limit.
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1048576 : self >= '1' || self.startsWith('0.')",message="must be above zero and have a unit, such as 4Gi"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0.]{0,9}[1-9][0-9.]{0,18}[a-zA-Z]{0,2}$`
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`

	// GPUs is the notebook's number of nvidia.com/gpu.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=16
	// +optional
	GPUs int32 `json:"gpus,omitempty"`
}

// Airflow runs pipelines, each task in a pod of its own.
type Airflow struct {
	MLComponent `json:",inline"`

	// LogVolumeSize asks for a volume for task logs, whose storageClass must
	// offer ReadWriteMany. Without a volume, logs go to S3.
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1048576 : self >= '1' || self.startsWith('0.')",message="must be above zero and have a unit, such as 10Gi"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0.]{0,9}[1-9][0-9.]{0,18}[a-zA-Z]{0,2}$`
	// +optional
	LogVolumeSize *resource.Quantity `json:"logVolumeSize,omitempty"`

	// ExternalGit is the repository of the DAGs.
	// +optional
	ExternalGit ExternalGit `json:"externalGit,omitzero"`

	// ExternalDatabase takes the place of postgreSQL.
	// +optional
	ExternalDatabase ExternalDatabase `json:"externalDatabase,omitzero"`
}

// MLflow tracks experiments.
type MLflow struct {
	MLComponent `json:",inline"`

	// Replicas is the number of server pods.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=32
	// +optional
	Replicas int32 `json:"replicas,omitempty"`

	// ExternalDatabase takes the place of postgreSQL.
	// +optional
	ExternalDatabase MLflowDatabase `json:"externalDatabase,omitzero"`

	// ExternalS3 takes the place of minIO.
	// +optional
	ExternalS3 ExternalS3 `json:"externalS3,omitzero"`
}

// KServe serves models.
type KServe struct {
	MLComponent `json:",inline"`

	// ExternalS3 takes the place of minIO.
	// +optional
	ExternalS3 ExternalS3 `json:"externalS3,omitzero"`
}

// PostgreSQL is a CloudNativePG cluster. It stays when it is disabled.
type PostgreSQL struct {
	MLComponent `json:",inline"`

	// VolumeSize is the size of each instance's volume.
	// +kubebuilder:default="10Gi"
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1048576 : self >= '1' || self.startsWith('0.')",message="must be above zero and have a unit, such as 10Gi"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0.]{0,9}[1-9][0-9.]{0,18}[a-zA-Z]{0,2}$`
	// +optional
	VolumeSize resource.Quantity `json:"volumeSize,omitzero"`

	// HA runs three instances instead of one.
	// +optional
	HA Switch `json:"ha,omitzero"`
}

// MinIO is an S3 store. Its volumes stay when it is disabled.
// +kubebuilder:validation:XValidation:rule="!oldSelf.enabled || !self.enabled || (self.nodeCount == oldSelf.nodeCount && self.driveCount == oldSelf.driveCount)",message="nodeCount and driveCount cannot change while minIO is enabled, as its objects are spread over those drives: copy them out, and disable minIO first"
type MinIO struct {
	MLComponent `json:",inline"`

	// NodeCount is the number of server pods.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=16
	// +optional
	NodeCount int32 `json:"nodeCount,omitempty"`

	// DriveCount is the number of volumes of each pod.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=16
	// +optional
	DriveCount int32 `json:"driveCount,omitempty"`

	// DriveSize is the size of each volume.
	// +kubebuilder:default="10Gi"
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1048576 : self >= '1' || self.startsWith('0.')",message="must be above zero and have a unit, such as 10Gi"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0.]{0,9}[1-9][0-9.]{0,18}[a-zA-Z]{0,2}$`
	// +optional
	DriveSize resource.Quantity `json:"driveSize,omitzero"`
}
