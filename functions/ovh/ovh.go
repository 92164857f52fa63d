// Package ovh composes a KubernetesCluster on OVHcloud's Managed Kubernetes,
// through provider-ovh. Skerry's Addons reach it by its kubeconfig.
package ovh

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/functions/cluster"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/charts"
	"github.com/skerry-dev/skerry/internal/names"
)

const (
	keyNetwork    = "network"
	keySubnet     = "subnet"
	keyKubeconfig = "kubeconfig"
)

// New returns the function.
func New() *compose.Function { return &compose.Function{Compose: Compose} }

// A hosted cluster is a team's spec beside what OVHcloud already runs.
type hosted struct {
	*compose.Input

	spec     v1alpha1.KubernetesClusterSpec
	previous v1alpha1.KubernetesClusterStatus
	site     catalogv1.OVH
	warnings []infra.Warning
}

// Compose turns a cluster into provider-ovh's resources, Addons and its status.
func Compose(in *compose.Input) (compose.Outcome, error) {
	h := &hosted{Input: in}
	if err := errors.Join(in.Composite.Decode(&h.spec, "spec"), in.Composite.Decode(&h.previous, "status")); err != nil {
		return compose.Outcome{}, err
	}
	children, refusal := h.children()
	if refusal != nil {
		children = in.Existing()
	}
	for _, child := range children {
		// The provider protects the namespace, and sees only the Addons. There is always one.
		cluster.Mark(in, child, h.spec.DeletionProtection && strings.HasPrefix(child.Key, cluster.KeyAddon))
	}
	status, err := h.status(children, refusal)
	serving := h.Observed(cluster.KeyControlPlane).Condition("Ready").Status == "True"
	return compose.Outcome{
		Children: children, Status: status, Ready: status.Phase == v1alpha1.ClusterReady, Refusal: refusal,
		Conditions: []compose.Condition{cluster.Available(&h.spec, status, serving)},
	}, err
}

func (h *hosted) children() ([]compose.Child, error) {
	if h.Catalog.OVH == nil {
		return nil, errors.New("the Catalog has no ovh settings: ask the platform's admin to set the project, region and flavors")
	}
	// OVHcloud would have to recreate a cluster to move it.
	h.site = *h.Catalog.OVH
	h.site.Project = cmp.Or(h.composed(keySubnet, "serviceName"), h.site.Project)
	h.site.Region = cmp.Or(h.composed(keySubnet, "region"), h.site.Region)
	h.site.Subnet = cmp.Or(h.composed(keySubnet, "network"), h.site.Subnet, defaultSubnet)

	minor, versionErr := h.minor()
	children, networkErr := h.network()
	refusals := []error{cluster.CheckBackend(h.Input, clusterKind.Kind), h.checkHonoured(), cluster.Check(&h.spec), versionErr, networkErr}
	children = append(children, h.cluster(minor))
	for _, group := range slices.Sorted(maps.Keys(h.spec.NodeGroups)) {
		pools, err := h.nodePools(group)
		children, refusals = append(children, pools...), append(refusals, err)
	}
	releases, err := h.addons(minor, h.ingressPools(children))
	return slices.Concat(children, releases, h.kubeconfig()), errors.Join(append(refusals, err)...)
}

// composed returns a field of what was last asked of provider-ovh.
func (h *hosted) composed(key, field string) string {
	return h.Observed(key).Text("spec", "forProvider", field)
}

func (h *hosted) addons(minor string, ingressPools []string) ([]compose.Child, error) {
	plan, err := charts.For(charts.Cluster{
		Namespace: h.Owner.Namespace, Name: h.Owner.Name, Spec: &h.spec, Minor: cmp.Or(h.runningMinor(), minor), Hosted: true,
		IngressPools: ingressPools,
	}, &h.Catalog.CatalogSpec)
	h.warnings = slices.Concat(h.warnings, plan.Warnings, cluster.WorkerWarnings(h.spec.NodeGroups))
	if warning := h.Catalog.DeprecationWarning(minor); warning != "" {
		h.warnings = append(h.warnings, infra.Warnf("VersionDeprecated", "%s", warning))
	}

	var children []compose.Child
	for _, release := range plan.Releases {
		release.Params.KubeconfigSecretRef = &infra.AddonSecretKey{Name: h.Owner.OVHConnection(), Key: names.OVHConnectionKey}
		children = append(children, h.Stage(h.Managed(cluster.KeyAddon+release.Name, "Addon", h.Owner.Addon(release.Name), release.Params), release.Chart))
	}
	return children, err
}

// kubeconfig publishes the kubeconfig where every cluster has it. Crossplane
// applies by force, so a Secret of that name which is another's is looked for first.
func (h *hosted) kubeconfig() []compose.Child {
	name, own := names.KubeconfigSecret(h.Owner.Name), h.Observed(keyKubeconfig)
	if !own.Exists() && len(h.Require(keyKubeconfig, &fnv1.ResourceSelector{
		ApiVersion: "v1", Kind: "Secret", Namespace: &h.Owner.Namespace, Match: &fnv1.ResourceSelector_MatchName{MatchName: name},
	})) > 0 {
		h.warnings = append(h.warnings, infra.Warnf("KubeconfigNameTaken", "the Secret %s has another owner, so the kubeconfig is only in %s", name, h.Owner.OVHConnection()))
		return nil
	}
	kubeconfig := h.ConnectionDetail(cluster.KeyControlPlane, names.OVHConnectionKey)
	if len(kubeconfig) == 0 {
		return slices.DeleteFunc(h.Existing(), func(c compose.Child) bool { return c.Key != keyKubeconfig })
	}
	return []compose.Child{h.Secret(keyKubeconfig, name, map[string][]byte{names.KubeconfigKey: kubeconfig})}
}

// runningMinor turns OVHcloud's 1.34, or 1.34.2-1, into v1.34.
func (h *hosted) runningMinor() string {
	parts := strings.Split(h.Observed(cluster.KeyControlPlane).Text("status", "atProvider", "version"), ".")
	if len(parts) < 2 {
		return ""
	}
	return "v" + parts[0] + "." + parts[1]
}
