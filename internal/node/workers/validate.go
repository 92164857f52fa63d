package workers

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/node/cloudinit"
)

// reservedLabels say what a node is, so a group cannot choose them.
var reservedLabels = []string{
	corev1.LabelHostname, corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelInstanceTypeStable,
	names.LabelNodeGroup, names.LabelNodePool,
}

// Validate refuses what the schema cannot check and no node could carry.
func Validate(group *infra.NodeGroup) error { return errors.Join(Faults(group)...) }

// Faults is Validate with an error for each field, which starts with its name.
func Faults(group *infra.NodeGroup) []error {
	var faults []error
	at := func(field string, err error) {
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", field, err))
		}
	}
	at("resources.cpu", CheckCores(group.Resources.CPU))
	at("resources.memory", CheckBytes(group.Resources.Memory))
	at("ephemeralStorage", CheckBytes(&group.EphemeralStorage))
	at("labels", checkLabels(group.Labels, reservedLabels))
	at("hostSelector", checkLabels(group.HostSelector, nil))
	at("taints", checkTaints(group.Taints))
	at("cloudInit", cloudinit.ValidateCloudInit(group.CloudInit))
	return faults
}

// CheckCores refuses a CPU size that has the unit of a memory size, or a larger one.
func CheckCores(size *resource.Quantity) error {
	if size != nil && size.CmpInt64(catalog.MaxCores) > 0 {
		return fmt.Errorf("it is over %d cores: give a number of cores, such as 2 or 500m", catalog.MaxCores)
	}
	return nil
}

// CheckBytes refuses a size that has lost its unit, as in 20, or has the wrong
// one, as in 512m. Nothing would start with it, and nothing would say why.
func CheckBytes(size *resource.Quantity) error {
	switch {
	case size == nil || size.IsZero():
	case size.CmpInt64(1<<20) < 0:
		return fmt.Errorf("%s is less than a megabyte: give it a unit, such as Mi or Gi", size)
	case size.CmpInt64(catalog.MaxBytes) > 0:
		return errors.New("it is over 1Pi: check its unit, such as Mi or Gi")
	}
	return nil
}

func checkLabels(labels map[string]string, reserved []string) error {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if slices.Contains(reserved, key) {
			return fmt.Errorf("%q is set by Skerry or the kubelet: choose another key", key)
		}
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
