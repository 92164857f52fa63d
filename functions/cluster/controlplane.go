package cluster

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	cozy "github.com/skerry-dev/skerry/apis/cozystack/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/functions/cluster/cozystack"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/names"
)

// minor returns the minor that the cluster should run. One that names no version
// keeps the minor that it was created with. Its ControlPlane and its status both
// hold that, and a restore can lose either.
func (c *cluster) minor() string {
	chosen := cmp.Or(c.spec.Version, catalog.Minor(c.composed.Version), catalog.Minor(c.previous.Version), catalog.Minor(c.origin.Version), c.Catalog.DefaultVersion)
	return max(chosen, c.Rollout.Minor)
}

// version returns the Catalog's entry for the cluster's minor.
func (c *cluster) version() (catalogv1.Version, error) {
	minor := c.minor()
	// Minors have two digits, so they sort as text.
	if running := catalog.Minor(c.running.Version); minor < running {
		return catalogv1.Version{}, fmt.Errorf(
			"spec.version is below the running %s: a cluster cannot be downgraded, so keep its minor or choose a higher one", c.running.Version)
	}
	inUse := []string{catalog.Minor(c.composed.Version), catalog.Minor(c.previous.Version), catalog.Minor(c.origin.Version)}
	version, err := c.Catalog.InUse(slices.Contains(inUse, minor)).Version(minor)
	return version, at("spec.version", err)
}

func (c *cluster) controlPlane(release string) infra.ControlPlaneParameters {
	want := c.spec.ControlPlane
	p := infra.ControlPlaneParameters{
		Version:     release,
		Host:        c.host(),
		FormerHosts: c.formerHosts(),
		Replicas:    want.Replicas,
		Components: infra.ComponentSizes{
			APIServer:         size(want.APIServer, "large"),
			ControllerManager: size(want.ControllerManager, "micro"),
			Scheduler:         size(want.Scheduler, "micro"),
			Konnectivity:      size(want.Konnectivity.Server, "micro"),
		},
		// The Catalog's ranges are those of new clusters only.
		Network:           cmp.Or(c.composed.Network, c.previous.Network, c.origin.Network, infra.Network(c.Catalog.Network)),
		KubeconfigSecrets: []infra.KubeconfigSecret{{Name: names.KubeconfigSecret(c.Owner.Name), Key: names.KubeconfigKey}},
		StorageClass:      c.spec.StorageClass,
		VolumeRetention:   c.spec.VolumeRetention,
		OIDC:              want.OIDC,
		Maintenance:       c.maintenance(),
		Audit:             want.Audit,
		Hibernation:       c.spec.Hibernation,
		EncryptSecrets:    c.encryptSecrets(),
		Backup:            c.backupPolicy(),
		RestoreFrom:       c.restoreFrom(),
	}
	if c.Kind.Group == cozy.Group {
		p.KubeconfigSecrets = append(p.KubeconfigSecrets, cozystack.KubeconfigSecrets(c.Owner.Name)...)
	}
	if !ptr.Deref(want.AdminKubeconfig, true) {
		p.KubeconfigSecrets = nil
	}
	if ingress := c.spec.Addons.IngressNginx; ingress.Enabled && ingress.ExposeMethod != v1alpha1.ExposeLoadBalancer {
		p.IngressHosts = ingress.Hosts
	}
	return p
}

// podRangeWarning warns of more nodes than the pod range has subnets for. Each takes a /24.
func (c *cluster) podRangeWarning(podCIDR string) string {
	var most int32
	for _, group := range c.spec.NodeGroups {
		most += group.MaxReplicas
	}
	pods, err := netip.ParsePrefix(podCIDR)
	if room := int32(1) << max(24-pods.Bits(), 0); err == nil && pods.Addr().Is4() && most > room {
		return fmt.Sprintf("the node groups may grow to %d nodes, but the pod range %s holds %d and cannot change: lower their maxReplicas", most, podCIDR, room)
	}
	return ""
}

var presets = map[string]struct{ cpu, memory string }{
	"nano":    {"250m", "128Mi"},
	"micro":   {"500m", "256Mi"},
	"small":   {"1", "512Mi"},
	"medium":  {"1", "1Gi"},
	"large":   {"2", "2Gi"},
	"xlarge":  {"4", "4Gi"},
	"2xlarge": {"8", "8Gi"},
}

// size needs a preset of its own, because the schema's default does not reach
// a component that sets only its resources.
func size(component v1alpha1.Component, defaultPreset string) *infra.Size {
	preset := cmp.Or(presets[component.ResourcesPreset], presets[defaultPreset])
	base := infra.Size{CPU: resource.MustParse(preset.cpu), Memory: resource.MustParse(preset.memory)}
	return new(catalog.Override(base, component.Resources))
}
