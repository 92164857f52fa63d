package kamaji

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// A DataStore is a cluster-scoped database that control planes share.
// +kubebuilder:object:root=true
type DataStore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   DataStoreSpec   `json:"spec"`
	Status DataStoreStatus `json:"status"`
}

// DataStoreList is a list of DataStores.
// +kubebuilder:object:root=true
type DataStoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []DataStore `json:"items"`
}

// DataStoreSpec locates the database. Endpoints are "host:port".
type DataStoreSpec struct {
	Driver    string   `json:"driver"`
	Endpoints []string `json:"endpoints"`
}

// DataStoreStatus says whether the database is usable.
type DataStoreStatus struct {
	Ready bool `json:"ready"`
}
