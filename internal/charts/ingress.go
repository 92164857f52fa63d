package charts

import (
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
)

const (
	// IngressNginx is the ingress controller's release and namespace.
	IngressNginx = "ingress-nginx"
	// IngressClass is the class that it serves.
	IngressClass = "nginx"
)

type ingressPods struct {
	NodeSelector map[string]string   `json:"nodeSelector,omitempty"`
	Affinity     *corev1.Affinity    `json:"affinity,omitempty"`
	Tolerations  []corev1.Toleration `json:"tolerations"`
}

type ingressValues struct {
	Controller struct {
		ingressPods
		Kind     string `json:"kind"`
		HostPort Toggle `json:"hostPort"`
		Service  struct {
			Type corev1.ServiceType `json:"type"`
		} `json:"service"`
		Class struct {
			Default bool `json:"default"`
		} `json:"ingressClassResource"`
	} `json:"controller"`
	DefaultBackend struct {
		Toggle
		ingressPods
		Resources Settings `json:"resources"`
	} `json:"defaultBackend,omitzero"`
}

// Ingress adds ingress-nginx, listening on ports 80 and 443 of every node in
// its role, which is where the host sends traffic.
//
// A DaemonSet wakes no node. With wake, a default backend that needs one of
// those nodes keeps a group of them from scaling to zero.
//
// A cloud's nodes carry no role. There it runs in the given pools, or else on every node.
func (b *Builder) Ingress(service corev1.ServiceType, wake bool, pools ...string) *infra.AddonParameters {
	pods := ingressPods{
		NodeSelector: map[string]string{"node-role.kubernetes.io/" + string(infra.RoleIngress): ""},
		Tolerations:  []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
	}
	if b.Hosted {
		pods.NodeSelector, pods.Affinity = nil, inPools(pools)
	}
	var v ingressValues
	v.Controller.ingressPods = pods
	v.Controller.Kind = "DaemonSet"
	v.Controller.HostPort.Enabled = true
	v.Controller.Service.Type = service
	v.Controller.Class.Default = true
	if wake {
		// It takes no tolerations: one for every taint would return it to a node being drained.
		v.DefaultBackend.Enabled, v.DefaultBackend.Resources = true, Requests("10m", "20Mi")
		v.DefaultBackend.ingressPods = ingressPods{NodeSelector: pods.NodeSelector, Affinity: pods.Affinity, Tolerations: []corev1.Toleration{}}
	}
	r := b.Chart(IngressNginx, IngressNginx, v, b.AfterNetwork()...)
	r.NamespaceLabels = privileged()
	return r
}

func inPools(pools []string) *corev1.Affinity {
	if len(pools) == 0 {
		return nil
	}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: names.OVHPoolLabel, Operator: corev1.NodeSelectorOpIn, Values: pools},
		}}},
	}}}
}

// IngressNodes say what a cluster's node groups offer the ingress controller.
type IngressNodes struct {
	// Possible is true when a group in its role may have a node, and Certain when
	// one always has.
	Possible, Certain bool
	// Wake is true when a pending pod is needed to get a node, and will do.
	Wake bool
}

// IngressNodesOf looks through a cluster's groups.
func IngressNodesOf(groups iter.Seq[infra.NodeGroup]) IngressNodes {
	var n IngressNodes
	for group := range groups {
		if slices.Contains(group.Roles, infra.RoleIngress) && group.MaxReplicas > 0 {
			n.Possible = true
			n.Certain = n.Certain || group.MinReplicas > 0
			n.Wake = n.Wake || len(group.Taints) == 0
		}
	}
	n.Wake = n.Wake && !n.Certain
	return n
}

func (b *Builder) clusterIngress(spec *v1alpha1.KubernetesClusterSpec, pools ...string) {
	want := spec.Addons.IngressNginx
	nodes := IngressNodesOf(maps.Values(spec.NodeGroups))
	switch {
	case !nodes.Possible:
		b.Warn("NoIngressNodes", "ingressNginx is enabled, but no node group has the role %s, so no traffic is served: add it to a group's roles", infra.RoleIngress)
	case !nodes.Certain && !nodes.Wake:
		b.Warn("NoIngressNodes", "ingressNginx runs only on tainted groups that scale to zero, so no traffic may be served: set minReplicas to 1 on one")
	}

	service := corev1.ServiceTypeClusterIP
	if want.ExposeMethod == v1alpha1.ExposeLoadBalancer {
		service = corev1.ServiceTypeLoadBalancer
		if len(want.Hosts) > 0 {
			b.Warn("HostNotRouted", "ingressNginx.hosts are not routed while exposeMethod is LoadBalancer: point their DNS records at the Service's address, or choose Proxied")
		}
	}
	b.Ingress(service, nodes.Wake, pools...).ValuesOverride = want.ValuesOverride
}
