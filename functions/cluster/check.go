package cluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/node/workers"
	"github.com/skerry-dev/skerry/internal/planner/maintenance"
)

// CheckBackend refuses a cluster whose control plane is of another kind. Choosing
// another Composition would otherwise delete it, with all its data.
func CheckBackend(in *compose.Input, controlPlaneKind string) error {
	if o := in.Observed(KeyControlPlane); o.Exists() && o.Text("kind") != controlPlaneKind {
		return errors.New("spec.crossplane.compositionRef: a cluster cannot move to another backend: go back to its Composition, and make a new cluster")
	}
	return nil
}

// Check refuses what neither a schema nor CEL can validate at a bearable cost.
func Check(spec *v1alpha1.KubernetesClusterSpec) error {
	var refusals []error
	for _, name := range slices.Sorted(maps.Keys(spec.NodeGroups)) {
		for _, fault := range workers.Faults(new(spec.NodeGroups[name])) {
			refusals = append(refusals, fmt.Errorf("spec.nodeGroups.%s.%w", name, fault))
		}
	}
	cp := spec.ControlPlane
	sized := func(component string, r infra.Resources) {
		path := "spec.controlPlane." + component + ".resources."
		refusals = append(refusals, at(path+"cpu", workers.CheckCores(r.CPU)), at(path+"memory", workers.CheckBytes(r.Memory)))
	}
	sized("apiServer", cp.APIServer.Resources)
	sized("controllerManager", cp.ControllerManager.Resources)
	sized("scheduler", cp.Scheduler.Resources)
	sized("konnectivity.server", cp.Konnectivity.Server.Resources)
	// Windows that are valid at one time are valid at any.
	if _, err := maintenance.At(spec.Maintenance, time.Unix(0, 0)); err != nil {
		refusals = append(refusals, fmt.Errorf("spec.%w", err))
	}
	for i, schedule := range spec.Hibernation.Schedules {
		for _, cron := range []string{schedule.Sleep, schedule.Wake} {
			if cron != "" {
				_, err := maintenance.ParseSchedule(cron, schedule.TimeZone)
				refusals = append(refusals, at(fmt.Sprintf("spec.hibernation.schedules[%d]", i), err))
			}
		}
	}
	return errors.Join(refusals...)
}
