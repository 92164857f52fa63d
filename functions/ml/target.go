package ml

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/addons"
	stack "github.com/skerry-dev/skerry/internal/addons/ml"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/names"
)

// The names under which the function requires a cluster's managed resources.
const (
	requiredControlPlanes = "control-planes"
	requiredNodePools     = "node-pools"
)

// A target is where the Addons install.
type target struct {
	stack.Target

	host         bool
	controlPlane string
	// namespace is the ControlPlane's, where it is not the Addons' own.
	namespace string
	// absent says that the cluster does not exist yet, or no longer.
	absent string
}

func (t target) aim(release *infra.AddonParameters) {
	release.Host, release.ControlPlane, release.ControlPlaneNamespace = t.host, t.controlPlane, t.namespace
}

// findTarget follows a clusterRef to the ControlPlane that any variant composes.
func findTarget(in *compose.Input, ref *v1alpha1.ClusterRef, withNodes bool) (target, error) {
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
	var pools []compose.Object
	if withNodes {
		pools = require(requiredNodePools, infra.NodePoolKind)
	}

	// A namesake that comes later does not take the place of the cluster in use.
	linked := linkedControlPlane(in)
	if i := slices.IndexFunc(found, func(o compose.Object) bool { return o.Text("metadata", "name") == linked }); i >= 0 {
		found = found[i : i+1]
	}
	switch len(found) {
	case 0:
		t.controlPlane = cmp.Or(linked, expectedControlPlane(ref, namespace))
		t.absent = fmt.Sprintf("there is no cluster %s in namespace %s", ref.Name, namespace)
		return t, nil
	case 1:
		err := t.describe(found[0], pools)
		return t, err
	default:
		return t, fmt.Errorf("clusterRef: %d clusters in namespace %s are named %s: choose one with clusterRef.kind", len(found), namespace, ref.Name)
	}
}

func (t *target) describe(controlPlane compose.Object, pools []compose.Object) error {
	t.controlPlane = controlPlane.Text("metadata", "name")
	t.DiskClass = controlPlane.Text("spec", "forProvider", "storageClass")
	t.Minor = catalog.Minor(cmp.Or(controlPlane.Text("status", "atProvider", "version"), controlPlane.Text("spec", "forProvider", "version")))

	var groups []infra.NodeGroup
	var err error
	for _, pool := range pools {
		if pool.Text("spec", "forProvider", "controlPlane") == t.controlPlane {
			var group infra.NodeGroup
			err = errors.Join(err, pool.Decode(&group, "spec", "forProvider"))
			groups = append(groups, group)
		}
	}
	t.Ingress = new(addons.IngressNodesOf(slices.Values(groups)))
	return err
}

func linkedControlPlane(in *compose.Input) string {
	existing := in.Existing()
	if len(existing) == 0 {
		return ""
	}
	return in.Observed(existing[0].Key).Text("spec", "forProvider", "controlPlane")
}

// expectedControlPlane is the name that the cluster's ControlPlane is likely to get.
func expectedControlPlane(ref *v1alpha1.ClusterRef, namespace string) string {
	kind := schema.GroupKind{Group: v1alpha1.GroupVersion.Group, Kind: cmp.Or(ref.Kind, "KubernetesCluster")}
	if kind.Kind == "Kubernetes" {
		kind.Group = "apps.cozystack.io"
	}
	return names.Owner{Kind: kind.String(), Namespace: namespace, Name: ref.Name}.ControlPlane()
}
