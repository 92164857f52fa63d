package ml

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/charts"
	"github.com/skerry-dev/skerry/internal/planner/gpushare"
)

// A notebook may wait for a new node, its GPU driver and a large image.
const notebookStartSeconds = 20 * 60

func (s *stack) notebooks(v charts.Settings, place placement, work workspace) {
	v["singleuser.startTimeout"] = notebookStartSeconds
	v["singleuser.extraEnv"] = work.env.spawner()
	v["singleuser.storage.extraVolumes"] = trustVolumes
	v["singleuser.storage.extraVolumeMounts"] = trustMounts
	if work.sharedAfter != nil {
		v["singleuser.storage.extraVolumes"] = slices.Concat(trustVolumes, sharedVolumes)
		v["singleuser.storage.extraVolumeMounts"] = slices.Concat(trustMounts, sharedMounts)
	}
	v["singleuser.networkPolicy.egress"] = notebookEgress(work)
	place.volumes(v, "singleuser.storage.dynamic.storageClass")
	if len(place.NodeSelector) > 0 {
		v["singleuser.nodeSelector"] = place.NodeSelector
	}
	if len(place.Tolerations) > 0 {
		v["singleuser.extraTolerations"] = place.Tolerations
	}
	s.Mirror(v, map[string]string{
		"singleuser.image.name":              "quay.io/jupyterhub/k8s-singleuser-sample",
		"singleuser.networkTools.image.name": "quay.io/jupyterhub/k8s-network-tools",
	})

	var profiles []charts.Settings
	for _, p := range s.spec.JupyterHub.Profiles {
		profiles = append(profiles, charts.Settings{
			"display_name": p.DisplayName, "description": p.Description, "default": p.Default,
			"kubespawner_override": s.spawnerOverride(p, place),
		})
	}
	if profiles != nil {
		v["singleuser.profileList"] = profiles
	}
}

// spawner is the form that KubeSpawner takes: a string, or a variable's source.
func (e environment) spawner() map[string]any {
	env := map[string]any{}
	for name, variable := range e {
		env[name] = variable.Value
		if variable.ValueFrom != nil {
			env[name] = variable
		}
	}
	return env
}

func (s *stack) spawnerOverride(p v1alpha1.NotebookProfile, place placement) charts.Settings {
	o := charts.Settings{}
	if p.StorageSize != nil {
		o["storage_capacity"] = p.StorageSize.String()
	}
	if p.Image != "" {
		o["image"] = s.Image(p.Image)
	}
	if p.CPU != nil && p.CPU.CmpInt64(catalog.MaxCores) > 0 || p.Memory != nil && p.Memory.CmpInt64(catalog.MaxBytes) > 0 {
		s.Refuse("jupyterHub.notebookProfileList: the cpu of %q is over %d cores, or its memory over 1Pi: check their units", p.DisplayName, catalog.MaxCores)
	}
	// KubeSpawner reads numbers, and none of Kubernetes' suffixes.
	if p.CPU != nil {
		cores := float64(p.CPU.MilliValue()) / 1000
		o["cpu_guarantee"], o["cpu_limit"] = cores, cores
	}
	if p.Memory != nil {
		o["mem_guarantee"], o["mem_limit"] = p.Memory.Value(), p.Memory.Value()
	}
	if p.GPUs > 0 {
		o["extra_resource_limits"] = map[corev1.ResourceName]int32{gpushare.GPU: p.GPUs}
		o["tolerations"] = append(slices.Clone(place.Tolerations), corev1.Toleration{Key: string(gpushare.GPU), Operator: corev1.TolerationOpExists})
	}
	return o
}

// notebookEgress opens the chart's wall around private addresses for MLflow,
// Ray, models and the S3 store.
func notebookEgress(work workspace) []networkingv1.NetworkPolicyEgressRule {
	labelled := func(key string, values ...string) networkingv1.NetworkPolicyPeer {
		match := metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpExists}
		if values != nil {
			match.Operator, match.Values = metav1.LabelSelectorOpIn, values
		}
		return networkingv1.NetworkPolicyPeer{PodSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{match}}}
	}
	rules := []networkingv1.NetworkPolicyEgressRule{{To: []networkingv1.NetworkPolicyPeer{
		labelled("app.kubernetes.io/name", mlflow),
		labelled("app", minIO),
		labelled("ray.io/cluster"),
		labelled("serving.kserve.io/inferenceservice"),
	}}}

	switch namespace, inCluster := work.store.clusterNamespace(); {
	case !work.hasStore || work.store.host == service(minIO):
	case inCluster:
		// Policy sees a Service's pods, whose port is not known here.
		rules = append(rules, networkingv1.NetworkPolicyEgressRule{To: []networkingv1.NetworkPolicyPeer{{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
		}}})
	default:
		rules = append(rules, networkingv1.NetworkPolicyEgressRule{Ports: []networkingv1.NetworkPolicyPort{{Port: new(intstr.FromInt32(work.store.port))}}})
	}
	return rules
}
