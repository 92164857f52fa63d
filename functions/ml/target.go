package ml

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/charts"
	stack "github.com/skerry-dev/skerry/internal/charts/ml"
	"github.com/skerry-dev/skerry/internal/names"
)

// The names under which the function requires a cluster and its managed resources.
const (
	requiredControlPlanes = "control-planes"
	requiredNodePools     = "node-pools"
	requiredAddons        = "addons"
	requiredCluster       = "cluster"
)

const kindCluster = "KubernetesCluster"

// A target is where the Addons install.
type target struct {
	stack.Target

	host         bool
	controlPlane string
	// namespace is the ControlPlane's, where it is not the Addons' own.
	namespace string
	// kubeconfig leads to a cluster that has no ControlPlane.
	kubeconfig *infra.AddonSecretKey
	// unrouted says which host names the cluster did not get.
	unrouted string
	// absent says that the cluster does not exist yet, or no longer.
	absent string
	// gpus are those of the cluster's node groups.
	gpus []infra.GPU
	// addons requires the cluster's own Addons, and returns them.
	addons func() []compose.Object
}

func (t target) aim(release *infra.AddonParameters) {
	release.Host, release.ControlPlane, release.ControlPlaneNamespace = t.host, t.controlPlane, t.namespace
	release.KubeconfigSecretRef = t.kubeconfig
}

// hasSharedStorage reports whether the cluster has the addon of that name.
func (t target) hasSharedStorage() bool {
	return !t.host && slices.ContainsFunc(t.addons(), func(addon compose.Object) bool {
		field := func(name string) string { return addon.Text("spec", "forProvider", name) }
		return field("releaseName") == charts.SharedServer && field("namespace") == charts.SharedNamespace && field("controlPlane") == t.controlPlane
	})
}

// findTarget follows a clusterRef to the ControlPlane that any variant composes.
func findTarget(in *compose.Input, ref *v1alpha1.ClusterRef) (target, error) {
	if ref == nil {
		return target{host: true}, nil
	}
	// A namespaced kind never looks beyond its own namespace.
	namespace := cmp.Or(in.Owner.Namespace, ref.Namespace)
	t := target{Target: stack.Target{Minor: in.Catalog.DefaultVersion, Team: in.Owner.Namespace}}
	if in.Owner.Namespace == "" {
		t.namespace = namespace
	}
	require := func(name, kind string) []compose.Object {
		labels := map[string]string{names.LabelCluster: ref.Name}
		if ref.Kind != "" {
			labels[names.LabelClusterKind] = ref.Kind
		}
		return in.Require(name, &fnv1.ResourceSelector{
			ApiVersion: infra.GroupVersion.String(), Kind: kind, Namespace: &namespace,
			Match: &fnv1.ResourceSelector_MatchLabels{MatchLabels: &fnv1.MatchLabels{Labels: labels}},
		})
	}
	found := require(requiredControlPlanes, infra.ControlPlaneKind)
	pools := require(requiredNodePools, infra.NodePoolKind)
	t.addons = func() []compose.Object { return require(requiredAddons, infra.AddonKind) }

	// A namesake that comes later does not take the place of the cluster in use.
	linked := linkOf(in)
	if i := slices.IndexFunc(found, func(o compose.Object) bool { return o.Text("metadata", "name") == linked.ControlPlane }); i >= 0 {
		found = found[i : i+1]
	}
	switch len(found) {
	case 0:
		if in.Fetched(requiredControlPlanes) && linked.KubeconfigSecretRef == nil {
			linked.KubeconfigSecretRef = kubeconfigOf(t.addons())
		}
		if t.kubeconfig = linked.KubeconfigSecretRef; t.kubeconfig != nil {
			err := t.describeHosted(in, ref.Name)
			return t, err
		}
		t.controlPlane = cmp.Or(linked.ControlPlane, expectedControlPlane(ref, namespace))
		t.absent = fmt.Sprintf("there is no cluster %s in namespace %s", ref.Name, namespace)
		return t, nil
	case 1:
		err := errors.Join(t.describe(found[0], pools), in.Follow(found[0]))
		return t, err
	default:
		return t, fmt.Errorf("clusterRef: %d clusters in namespace %s are named %s: choose one with clusterRef.kind", len(found), namespace, ref.Name)
	}
}

func (t *target) describe(controlPlane compose.Object, pools []compose.Object) error {
	t.controlPlane = controlPlane.Text("metadata", "name")
	t.DiskClass = controlPlane.Text("spec", "forProvider", "storageClass")
	t.Minor = catalog.Minor(cmp.Or(controlPlane.Text("status", "atProvider", "version"), controlPlane.Text("spec", "forProvider", "version")))
	for _, c := range controlPlane.Conditions() {
		if c.Type == string(infra.TypeHostsOwned) && c.Status == "False" {
			t.unrouted = c.Message
		}
	}

	var groups []infra.NodeGroup
	var err error
	for _, pool := range pools {
		if pool.Text("spec", "forProvider", "controlPlane") == t.controlPlane {
			var group infra.NodeGroup
			err = errors.Join(err, pool.Decode(&group, "spec", "forProvider"))
			groups, t.gpus = append(groups, group), append(t.gpus, group.GPUs...)
		}
	}
	t.Ingress = new(charts.IngressNodesOf(slices.Values(groups)))
	return err
}

// describeHosted reads a cluster on a cloud, which only the namespaced kind can be.
func (t *target) describeHosted(in *compose.Input, name string) error {
	if t.namespace != "" {
		return fmt.Errorf("clusterRef: %s runs on a cloud, which only the namespaced kinds reach: create one in namespace %s", name, t.namespace)
	}
	t.Hosted = true
	for _, cluster := range in.Require(requiredCluster, &fnv1.ResourceSelector{
		ApiVersion: v1alpha1.GroupVersion.String(), Kind: kindCluster, Namespace: &in.Owner.Namespace,
		Match: &fnv1.ResourceSelector_MatchName{MatchName: name},
	}) {
		t.Minor = catalog.Minor(cmp.Or(cluster.Text("status", "version"), cluster.Text("spec", "version"), t.Minor))
		var groups map[string]infra.NodeGroup
		if err := cluster.Decode(&groups, "spec", "nodeGroups"); err != nil {
			return err
		}
		t.Ingress = new(charts.IngressNodesOf(maps.Values(groups)))
	}
	return nil
}

// linkOf returns the target of the Addons that exist.
func linkOf(in *compose.Input) (link infra.AddonParameters) {
	if existing := in.Existing(); len(existing) > 0 {
		addon := in.Observed(existing[0].Key)
		link.ControlPlane = addon.Text("spec", "forProvider", "controlPlane")
		link.KubeconfigSecretRef = kubeconfigOf([]compose.Object{addon})
	}
	return link
}

func kubeconfigOf(found []compose.Object) *infra.AddonSecretKey {
	for _, addon := range found {
		field := func(name string) string { return addon.Text("spec", "forProvider", "kubeconfigSecretRef", name) }
		if field("name") != "" {
			return &infra.AddonSecretKey{Name: field("name"), Key: field("key")}
		}
	}
	return nil
}

// expectedControlPlane is the name that the cluster's ControlPlane is likely to get.
func expectedControlPlane(ref *v1alpha1.ClusterRef, namespace string) string {
	kind := schema.GroupKind{Group: v1alpha1.GroupVersion.Group, Kind: cmp.Or(ref.Kind, kindCluster)}
	if kind.Kind == "Kubernetes" {
		kind.Group = "apps.cozystack.io"
	}
	return names.Owner{Kind: kind.String(), Namespace: namespace, Name: ref.Name}.ControlPlane()
}
