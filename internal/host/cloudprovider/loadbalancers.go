package cloudprovider

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type cloudConfig struct {
	Namespace   string            `json:"namespace"`
	InfraLabels map[string]string `json:"infraLabels"`
	InstancesV2 struct {
		Enabled bool `json:"enabled"`
	} `json:"instancesV2"`
}

// LoadBalancers returns the cloud provider, which mirrors each LoadBalancer
// Service of the tenant as one on the host, in front of the VMs that are
// labelled with cluster as their Cluster API cluster name.
//
// Only its Service controller runs. Node pools look after Nodes themselves.
func (h Helper) LoadBalancers(cluster, image string) ([]client.Object, error) {
	config, err := json.Marshal(cloudConfig{Namespace: h.Meta.Namespace, InfraLabels: h.Stamp})
	if err != nil {
		return nil, fmt.Errorf("cannot encode the cloud provider's configuration: %w", err)
	}
	mount := corev1.VolumeMount{Name: "config", MountPath: "/etc/cloud", ReadOnly: true}
	manager := container("manager", image, mount,
		"--cloud-provider=kubevirt",
		"--cloud-config=/etc/cloud/config",
		"--kubeconfig="+tenantKubeconfig,
		"--cluster-name="+cluster,
		"--controllers=service",
		"--leader-elect=false",
		"--secure-port=0",
	)
	manager.Command = []string{"/bin/kubevirt-cloud-controller-manager"}

	objects := h.objects(
		[]rbacv1.PolicyRule{allow("", "services", "get", "create", "update", "delete")},
		corev1.Volume{Name: mount.Name, VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: h.Meta.Name}},
		}},
		manager,
	)
	return append([]client.Object{&corev1.ConfigMap{ObjectMeta: h.Meta, Data: map[string]string{"config": string(config)}}}, objects...), nil
}
