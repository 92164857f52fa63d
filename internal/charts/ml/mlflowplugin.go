package ml

import (
	_ "embed"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const pluginFolder = "/etc/skerry/mlflow"

//go:embed proxied_s3.py
var proxiedS3 string

// mlflowPlugin adds a release with proxied_s3.py, and returns a volume in which Python
// finds that as an installed package.
func (s *stack) mlflowPlugin() (corev1.Volume, corev1.VolumeMount) {
	const name, module, metadata = "mlflow-plugin", "proxied_s3.py", "proxied_s3-1.dist-info/"
	s.Objects(Namespace, name, corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Data: map[string]string{
			module:         proxiedS3,
			"metadata":     "Metadata-Version: 2.1\nName: proxied_s3\nVersion: 1\n",
			"entry-points": "[mlflow.artifact_repository]\ns3 = proxied_s3:ProxiedS3\n",
		},
	})
	source := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}, Items: []corev1.KeyToPath{
		{Key: module, Path: module}, {Key: "metadata", Path: metadata + "METADATA"}, {Key: "entry-points", Path: metadata + "entry_points.txt"},
	}}
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{ConfigMap: source}}, corev1.VolumeMount{Name: name, MountPath: pluginFolder, ReadOnly: true}
}
