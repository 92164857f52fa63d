// Package cozystack converts Cozystack's Kubernetes kind to Skerry's spec. Each
// field has its effect, is noted as not carried over, or is refused with what to
// write instead. The kind's schema refuses the plain switches, such as HAMi's.
package cozystack

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	cozy "github.com/skerry-dev/skerry/apis/cozystack/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
)

// The defaults of Cozystack's chart.
const (
	defaultMinor        = "v1.35"
	defaultStorageClass = "replicated"
)

const reasonNotCarriedOver = "NotCarriedOver"

// defaultTalos is the plain image, which a dashboard writes into every manifest.
var defaultTalos = cozy.Talos{
	SchematicID:         "ce4c980550dd2ab1b17bbf2b08801c7eb59418eafe8f279833297925d67c7515",
	ImageFactoryURL:     "https://factory.talos.dev",
	InstallerRepository: "factory.talos.dev/installer",
}

// A Cluster is a Cozystack manifest in Skerry's words.
type Cluster struct {
	Spec v1alpha1.KubernetesClusterSpec
	// Tuning has what the spec has no field for, by node group.
	Tuning map[string]infra.NodeTuning
	// Catalog is the site's, with Cozystack's default version and the instance types that the spec needs.
	Catalog *catalog.Catalog
	// Notes say what is not carried over.
	Notes []infra.Warning
	// Refusal says why the manifest cannot be served.
	Refusal error
}

type converter struct {
	Cluster

	site     *catalog.Catalog
	refusals []error
}

// Convert converts a spec that its schema has admitted and defaulted.
func Convert(from *cozy.KubernetesSpec, site *catalog.Catalog) Cluster {
	c := &converter{Cluster: Cluster{Spec: from.KubernetesClusterSpec, Catalog: new(*site)}, site: site}
	// A site whose default is lower may be unable to run a higher minor.
	if _, err := site.Version(defaultMinor); err == nil {
		c.Catalog.DefaultVersion = min(defaultMinor, site.DefaultVersion)
	}
	c.Spec.StorageClass = cmp.Or(from.StorageClass, defaultStorageClass)
	c.Spec.Addons = from.Addons.Addons
	c.Spec.ControlPlane = c.controlPlane(from)
	c.nodeGroups(from)
	c.talos(from.Talos)
	if from.Images != (cozy.Images{}) {
		c.note("images", "Skerry runs none of these helpers")
	}
	c.Refusal = errors.Join(c.refusals...)
	return c.Cluster
}

// KubeconfigSecrets are where the users of Hikube and of Cozystack look for a cluster's kubeconfig.
func KubeconfigSecrets(cluster string) []infra.KubeconfigSecret {
	return []infra.KubeconfigSecret{
		{Name: cluster + "-admin-kubeconfig", Key: "super-admin.conf", Optional: true},
		{Name: "kubernetes-" + cluster + "-admin-kubeconfig", Key: "admin.conf", SecondKey: "super-admin.conf", Optional: true},
	}
}

func (c *converter) talos(t cozy.Talos) {
	differs := func(value, usual string) bool { return value != "" && value != usual }
	if differs(t.SchematicID, defaultTalos.SchematicID) {
		c.refuse("talos.schematicID", "nodes do not run Talos: remove it, and install what its extensions add with each node group's cloudInit")
	}
	if len(t.RegistryMirrors) > 0 {
		c.refuse("talos.registryMirrors", "nodes do not run Talos: remove it, and write containerd's hosts.toml with write_files in each node group's cloudInit")
	}
	if t.Version != "" || differs(t.ImageFactoryURL, defaultTalos.ImageFactoryURL) || differs(t.InstallerRepository, defaultTalos.InstallerRepository) {
		c.note("talos", "nodes boot the Catalog's image, not Talos")
	}
}

func (c *converter) refuse(field, format string, args ...any) {
	c.refusals = append(c.refusals, fmt.Errorf("spec.%s: %s", field, fmt.Sprintf(format, args...)))
}

func (c *converter) note(field, format string, args ...any) {
	c.Notes = append(c.Notes, infra.Warnf(reasonNotCarriedOver, "spec.%s is not carried over: %s", field, fmt.Sprintf(format, args...)))
}

// maxQuantity is a petabyte. Its thousandths still fit an int64.
const maxQuantity = 1 << 50

// quantity returns nil for one that is not set.
func (c *converter) quantity(field string, written cozy.Quantity) *resource.Quantity {
	if written == "" {
		return nil
	}
	q, err := resource.ParseQuantity(string(written))
	if err != nil || q.Sign() <= 0 || q.CmpInt64(maxQuantity) > 0 {
		c.refuse(field, "%q is not a quantity above zero and up to 1Pi: write one such as 2, 500m or 4Gi, or remove it", written)
		return nil
	}
	return &q
}

// resources takes 0 as not set, as Cozystack's templates do.
func (c *converter) resources(field string, written cozy.Resources) infra.Resources {
	var r infra.Resources
	if written.CPU != "0" {
		r.CPU = c.quantity(field+".cpu", written.CPU)
	}
	if written.Memory != "0" {
		r.Memory = c.quantity(field+".memory", written.Memory)
	}
	return r
}
