package cluster

import (
	"errors"
	"fmt"
	"strings"

	cozy "github.com/skerry-dev/skerry/apis/cozystack/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/functions/cluster/cozystack"
	"github.com/skerry-dev/skerry/internal/node/workers"
)

// readSpec reads the composite's spec, in Skerry's words. It needs the Catalog in force.
func (c *cluster) readSpec() error {
	if c.Kind.Group != cozy.Group {
		return c.Composite.Decode(&c.spec, "spec")
	}
	var written cozy.KubernetesSpec
	if err := c.Composite.Decode(&written, "spec"); err != nil {
		return err
	}
	c.converted = cozystack.Convert(&written, c.Catalog)
	c.spec, c.Catalog = c.converted.Spec, c.converted.Catalog
	return nil
}

// cozystackFields turns a NodePool's fields into those that the team wrote.
var cozystackFields = strings.NewReplacer("launcherCPU.request", "podCpuRequest", "launcherCPU.limit", "podCpuLimit")

// tuning returns what only Cozystack's kind can say of a group.
func (c *cluster) tuning(group string, size infra.Size) (infra.NodeTuning, error) {
	tuning := c.converted.Tuning[group]
	if k := tuning.Kubelet; k != nil && *k == (infra.Kubelet{}) {
		// Cozystack's defaults leave pods less room than Skerry's. A pool that runs
		// with Skerry's keeps them, as does one whose nodes are too small for others.
		var had *infra.Kubelet
		pool := c.Observed(KeyNodePool + group)
		if err := pool.Decode(&had, "spec", "forProvider", "kubelet"); err != nil {
			return tuning, err
		}
		if pool.Exists() && had == nil || len(workers.TuningFaults(infra.NodeTuning{Kubelet: k}, size)) > 0 {
			tuning.Kubelet = nil
		}
	}
	var refusals []error
	for _, fault := range workers.TuningFaults(tuning, size) {
		refusals = append(refusals, fmt.Errorf("spec.nodeGroups.%s.%s", group, cozystackFields.Replace(fault.Error())))
	}
	return tuning, errors.Join(refusals...)
}
