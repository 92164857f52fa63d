package workers

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/bootstrap"
	"github.com/skerry-dev/skerry/internal/names"
)

// reservedLabels say what a node is, so a group cannot choose them.
var reservedLabels = []string{corev1.LabelHostname, corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelInstanceTypeStable, names.LabelNodeGroup, names.LabelNodePool}

// Validate refuses what the schema cannot check and no node could carry. The
// error starts with the field's name.
func Validate(group *infra.NodeGroup) error {
	if err := validateLabels("labels", group.Labels); err != nil {
		return err
	}
	if err := validateLabels("hostSelector", group.HostSelector); err != nil {
		return err
	}
	for _, key := range reservedLabels {
		if _, ok := group.Labels[key]; ok {
			return fmt.Errorf("labels: %q is set by Skerry or the kubelet: choose another key", key)
		}
	}
	for i, taint := range group.Taints {
		if problem := pairProblem(taint.Key, taint.Value); problem != "" {
			return fmt.Errorf("taints[%d]: %s", i, problem)
		}
		if slices.ContainsFunc(group.Taints[:i], func(t infra.Taint) bool { return t.Key == taint.Key && t.Effect == taint.Effect }) {
			return fmt.Errorf("taints[%d]: key %q is given twice with effect %s: remove one", i, taint.Key, taint.Effect)
		}
	}
	if err := bootstrap.ValidateCloudInit(group.CloudInit); err != nil {
		return fmt.Errorf("cloudInit: %w", err)
	}
	return nil
}

func validateLabels(field string, labels map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if problem := pairProblem(key, labels[key]); problem != "" {
			return fmt.Errorf("%s: %s", field, problem)
		}
	}
	return nil
}

func pairProblem(key, value string) string {
	if problems := validation.IsQualifiedName(key); len(problems) > 0 {
		return fmt.Sprintf("key %q is invalid: %s", key, strings.Join(problems, "; "))
	}
	if problems := validation.IsValidLabelValue(value); len(problems) > 0 {
		return fmt.Sprintf("the value %q of key %q is invalid: %s", value, key, strings.Join(problems, "; "))
	}
	return ""
}
