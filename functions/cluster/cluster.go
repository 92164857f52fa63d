// Package cluster composes a KubernetesCluster, of any variant, on Kamaji and
// KubeVirt. It says what should exist, all in one call; the provider says when.
package cluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	cozy "github.com/skerry-dev/skerry/apis/cozystack/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/functions/cluster/cozystack"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/charts"
	"github.com/skerry-dev/skerry/internal/names"
)

// The keys of the children, on any backend. All but the first are followed by a name.
const (
	KeyControlPlane = "control-plane"
	KeyNodePool     = "pool/"
	KeyAddon        = "addon/"
	keyGPUDevice    = "gpu/"
)

const keyGPUOperator = KeyAddon + charts.GPUOperator

// New returns the function.
func New() *compose.Function { return &compose.Function{Compose: Compose} }

// A cluster is a team's spec beside what already runs.
type cluster struct {
	*compose.Input

	spec     v1alpha1.KubernetesClusterSpec
	previous v1alpha1.KubernetesClusterStatus
	// converted is what Cozystack's kind says beside spec. It is empty for the others.
	converted cozystack.Cluster
	// composed and running are the spec and status of the observed ControlPlane.
	composed infra.ControlPlaneParameters
	running  infra.ControlPlaneObservation
	// operatorDependsOn is from the observed GPU Operator's Addon.
	operatorDependsOn []string
	// adopts is true if a ControlPlane exists that is not the composite's yet.
	adopts bool
	// origin describes the backup that a new cluster is made from.
	origin v1alpha1.BackedUpCluster
	// hostName is the ClusterProviderConfig that the cluster is placed on, or "".
	hostName string
}

// Compose turns a cluster into its managed resources and its status.
func Compose(in *compose.Input) (compose.Outcome, error) {
	c := &cluster{Input: in}
	if err := errors.Join(
		in.Follow(in.Observed(KeyControlPlane)),
		c.readSpec(),
		in.Composite.Decode(&c.previous, "status"),
		in.Observed(KeyControlPlane).Decode(&c.composed, "spec", "forProvider"),
		in.Observed(KeyControlPlane).Decode(&c.running, "status", "atProvider"),
		in.Observed(keyGPUOperator).Decode(&c.operatorDependsOn, "spec", "forProvider", "dependsOn"),
	); err != nil {
		return compose.Outcome{}, err
	}

	if waits, err := c.hasPredecessor(); waits || err != nil {
		return c.waitForPredecessor(), err
	}

	children, warnings, refusal := c.children()
	if refusal != nil {
		children = in.Existing()
	}
	for _, child := range children {
		Mark(in, child, c.spec.DeletionProtection && child.Key == KeyControlPlane)
		if child.Key != KeyControlPlane {
			continue
		}
		if token := in.Composite.Text("metadata", "annotations", infra.AnnotationStartAnew); token != "" {
			child.Annotations[infra.AnnotationStartAnew] = token
		}
		if refusal != nil {
			continue
		}
		if err := c.reportComposed(child); err != nil {
			return compose.Outcome{}, err
		}
	}
	status, ready, err := c.status(children, warnings, refusal)
	return compose.Outcome{Children: children, Status: status, Ready: ready, Conditions: c.conditions(status), Refusal: refusal}, err
}

// children returns all that the spec asks for, or why it cannot be served.
func (c *cluster) children() (children []compose.Child, warnings []infra.Warning, refusal error) {
	originErr, placeErr := c.readOrigin(), c.place()
	version, err := c.version()
	if err := errors.Join(CheckBackend(c.Input, "ControlPlane"), c.converted.Refusal, originErr, err, Check(&c.spec), c.checkBackup(), placeErr); err != nil {
		return nil, nil, err
	}

	controlPlane := c.controlPlane(version.Patch)
	children = append(children, c.ManagedOn(c.hostName, KeyControlPlane, "ControlPlane", c.Owner.ControlPlane(), controlPlane))
	link := infra.ControlPlaneLink{ControlPlane: c.Owner.ControlPlane()}

	var refusals []error
	for _, group := range slices.Sorted(maps.Keys(c.spec.NodeGroups)) {
		pool, err := c.nodePool(group, version)
		refusals = append(refusals, err)
		pool.ControlPlaneLink = link
		child := c.ManagedOn(c.hostName, KeyNodePool+group, "NodePool", c.Owner.NodePool(group), pool)
		child.Labels[names.LabelNodeGroup] = group
		children = append(children, child)
	}
	for _, model := range c.gpuModels() {
		children = append(children, c.ManagedOn(c.hostName, keyGPUDevice+model, "GPUDevice", c.Owner.GPUDevice(model), infra.GPUDeviceParameters{Model: model}))
	}

	// Charts follow the minor that runs, so they move with each step of an upgrade.
	minor := catalog.Minor(version.Patch)
	if c.running.Version != "" {
		minor = catalog.Minor(c.running.Version)
	}
	disableNVLink, _ := c.nvLink()
	plan, err := charts.For(charts.Cluster{
		Namespace: c.Owner.Namespace, Name: c.Owner.Name, Spec: &c.spec, Minor: minor, Network: controlPlane.Network,
		DisableNVLink: disableNVLink,
	}, &c.Catalog.CatalogSpec)
	for _, release := range plan.Releases {
		release.Params.ControlPlaneLink = link
		if c.Kind.Group == cozy.Group {
			refusals = append(refusals, cozystack.AddChartDefaults(&release, c.spec.Addons, c.Observed(KeyAddon+release.Name)))
		}
		children = append(children, c.Stage(c.Managed(KeyAddon+release.Name, "Addon", c.Owner.Addon(release.Name), release.Params), release.Chart))
	}
	return children, slices.Concat(plan.Warnings, c.warnings(controlPlane), c.converted.Notes), errors.Join(append(refusals, err)...)
}

// Mark says whose child this is, and whether it stands for a cluster that must
// not be deleted. It holds while the spec is refused, so that protection can be lifted.
func Mark(in *compose.Input, child compose.Child, protected bool) {
	child.Labels[names.LabelCluster] = in.Owner.Name
	child.Labels[names.LabelClusterKind] = in.Kind.Kind
	delete(child.Annotations, names.AnnotationDeletionProtection)
	if protected {
		child.Annotations[names.AnnotationDeletionProtection] = "true"
	}
}

// at names the field that an error is about.
func at(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}
