package names

// Prefix starts each of Skerry's labels and annotations.
const Prefix = "skerry.dev/"

// AnnotationDeletionProtection, set to "true" on a ControlPlane, has admission
// refuse its deletion.
const AnnotationDeletionProtection = "skerry.dev/deletion-protection"

// AnnotationTargetMinor, on a cloud's cluster, holds the minor that it is to
// reach, while its spec holds only the next step.
const AnnotationTargetMinor = "skerry.dev/target-minor"

// The annotations of staged changes.
const (
	// AnnotationComposed and AnnotationRollout, on a ControlPlane, hold what its
	// function reports and what the provider has decided. See package waves.
	AnnotationComposed = "skerry.dev/composed"
	AnnotationRollout  = "skerry.dev/rollout"
	// AnnotationRelease, on an Addon, is the release of Skerry that composed its spec.
	AnnotationRelease = "skerry.dev/release"
	// AnnotationHeld, on an Addon, is the hash of a later release's spec, which waits for its wave.
	AnnotationHeld = "skerry.dev/held"
	// AnnotationRefused is on one child of a composite whose spec is refused.
	AnnotationRefused = "skerry.dev/refused"
	// AnnotationIgnoreHealth, set to "true" on a ControlPlane, keeps its cluster from halting a rollout.
	AnnotationIgnoreHealth = "skerry.dev/ignore-health"
)

// AnnotationPlacedOn names the ClusterProviderConfig that a cluster's placement chose.
const AnnotationPlacedOn = "skerry.dev/placed-on"

// TeamPrefix starts the names of the Secrets, ConfigMaps and Addons that a team
// may write. No derived name has a dot.
const TeamPrefix = "team."

// Labels. Host objects are tied to their managed resource by label, because an
// owner reference would let the garbage collector choose the order of deletion.
const (
	// LabelManagedBy, set to ManagedBy, marks every object that Skerry makes on
	// a host. The provider caches no others of those kinds.
	LabelManagedBy = "app.kubernetes.io/managed-by"
	ManagedBy      = "skerry"

	// LabelCluster and LabelClusterKind hold the name and kind by which a team
	// knows a cluster. They are on its managed resources.
	LabelCluster     = "skerry.dev/cluster"
	LabelClusterKind = "skerry.dev/cluster-kind"

	// LabelControlPlane holds the ControlPlane's name on the host.
	LabelControlPlane = "skerry.dev/control-plane"
	// LabelMadeFor holds the same on what the cloud provider and the CSI driver make for a tenant.
	LabelMadeFor = "skerry.dev/made-for"
	// LabelNodePool holds the NodePool's name on the host.
	LabelNodePool = "skerry.dev/node-pool"
	// LabelNodeGroup holds the name by which a team knows a pool.
	LabelNodeGroup = "skerry.dev/node-group"

	// LabelChart, on an Addon, is its chart's key in the Catalog.
	LabelChart = "skerry.dev/chart"
	// LabelNamespace stands for a cluster's namespace in a wave's selector.
	LabelNamespace = "skerry.dev/namespace"

	// RolePrefix and a role make a node label.
	RolePrefix = "node-role.kubernetes.io/"
	// HostTagPrefix and a machine tag make a host node's label.
	HostTagPrefix = "tag.skerry.dev/"
)

// ControlPlaneLabels mark a host object that belongs to a control plane.
func ControlPlaneLabels(controlPlane string) map[string]string {
	return map[string]string{LabelManagedBy: ManagedBy, LabelControlPlane: controlPlane}
}

// NodePoolLabels mark a host object that belongs to a pool.
func NodePoolLabels(controlPlane, pool string) map[string]string {
	labels := ControlPlaneLabels(controlPlane)
	labels[LabelNodePool] = pool
	return labels
}

// CSIDriver serves tenants' volumes. A volume's handle is the name of its DataVolume on the host.
const CSIDriver = "csi.kubevirt.io"
