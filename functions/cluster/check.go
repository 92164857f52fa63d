package cluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/bootstrap"
	"github.com/skerry-dev/skerry/internal/maintenance"
)

// CheckBackend refuses a cluster whose control plane is of another kind. Choosing
// another Composition would otherwise delete it, with all its data.
func CheckBackend(in *compose.Input, controlPlaneKind string) error {
	if o := in.Observed(KeyControlPlane); o.Exists() && o.Text("kind") != controlPlaneKind {
		return errors.New("spec.crossplane.compositionRef: a cluster cannot move to another backend: go back to its Composition, and make a new cluster")
	}
	return nil
}

// Check refuses what neither a schema nor CEL can judge at a bearable cost.
func Check(spec *v1alpha1.KubernetesClusterSpec) error {
	var refusals []error
	for _, name := range slices.Sorted(maps.Keys(spec.NodeGroups)) {
		group, path := spec.NodeGroups[name], "spec.nodeGroups."+name
		refusals = append(refusals,
			at(path+".labels", checkLabels(group.Labels)),
			at(path+".hostSelector", checkLabels(group.HostSelector)),
			at(path+".taints", checkTaints(group.Taints)),
			at(path+".cloudInit", bootstrap.ValidateCloudInit(group.CloudInit)),
		)
	}
	for i, window := range spec.Maintenance.Windows {
		_, err := maintenance.ParseSchedule(window.Cron, window.TimeZone)
		refusals = append(refusals, at(fmt.Sprintf("spec.maintenance.windows[%d]", i), err))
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

func checkLabels(labels map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if err := checkPair(key, labels[key]); err != nil {
			return err
		}
	}
	return nil
}

func checkTaints(taints []infra.Taint) error {
	for i, taint := range taints {
		if err := checkPair(taint.Key, taint.Value); err != nil {
			return err
		}
		if slices.ContainsFunc(taints[:i], func(t infra.Taint) bool { return t.Key == taint.Key && t.Effect == taint.Effect }) {
			return fmt.Errorf("%q has the effect %s twice: remove one", taint.Key, taint.Effect)
		}
	}
	return nil
}

func checkPair(key, value string) error {
	if faults := validation.IsQualifiedName(key); len(faults) > 0 {
		return fmt.Errorf("invalid key %.100q: %s", key, strings.Join(faults, "; "))
	}
	if faults := validation.IsValidLabelValue(value); len(faults) > 0 {
		return fmt.Errorf("invalid value of %q: %s", key, strings.Join(faults, "; "))
	}
	return nil
}
