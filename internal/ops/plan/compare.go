package plan

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
)

// The actions of a Change.
const (
	Create = "Create"
	Update = "Update"
	Delete = "Delete"
)

// templateFields are those of a group that only a new VM can follow.
var templateFields = []string{"instanceType", "resources", "ephemeralStorage", "gpus", "hostSelector", "cloudInit", "kubelet", "launcherCPU"}

// notInPlace are the fields that the autoscaler writes, or that another part of the plan covers.
var notInPlace = map[string][]string{
	infra.ControlPlaneKind: {"version"},
	infra.NodePoolKind:     append([]string{"replicas", "removeNodes", "version", "image", "size"}, templateFields...),
}

func (p *Plan) compare(stored, composed []*unstructured.Unstructured) {
	for _, after := range composed {
		before := namesake(stored, after)
		if before == nil {
			p.Changes = append(p.Changes, Change{Action: Create, Part: describe(after)})
			continue
		}
		fields := slices.DeleteFunc(changedFields(before, after), func(field string) bool {
			// The provider resolves the link to the ControlPlane itself.
			return strings.HasPrefix(field, "controlPlane") || slices.Contains(notInPlace[after.GetKind()], field)
		})
		if before.GetAnnotations()[names.AnnotationDeletionProtection] != after.GetAnnotations()[names.AnnotationDeletionProtection] {
			fields = append(fields, "deletionProtection")
		}
		if len(fields) > 0 {
			p.Changes = append(p.Changes, Change{Action: Update, Part: describe(after), Fields: fields})
		}
	}
	for _, before := range stored {
		if namesake(composed, before) != nil {
			continue
		}
		p.Changes = append(p.Changes, Change{Action: Delete, Part: describe(before)})
		if before.GetKind() == infra.AddonKind {
			p.DataLost = append(p.DataLost, describe(before)+" is uninstalled, with any volume claim that its release does not keep")
		}
	}
}

func namesake(resources []*unstructured.Unstructured, of *unstructured.Unstructured) *unstructured.Unstructured {
	for _, resource := range resources {
		if resource.GetKind() == of.GetKind() && resource.GetName() == of.GetName() {
			return resource
		}
	}
	return nil
}

func parameters(resource *unstructured.Unstructured) map[string]any {
	fields, _, _ := unstructured.NestedMap(resource.Object, "spec", "forProvider")
	return fields
}

// changedFields names fields and not their values, which may be a chart's passwords.
func changedFields(before, after *unstructured.Unstructured) []string {
	return differing(parameters(before), parameters(after))
}

func differing(a, b map[string]any) []string {
	fields := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(fields)
	return slices.DeleteFunc(slices.Compact(fields), func(field string) bool { return reflect.DeepEqual(a[field], b[field]) })
}

func describe(resource *unstructured.Unstructured) string {
	text := func(field string) string {
		value, _ := parameters(resource)[field].(string)
		return value
	}
	switch resource.GetKind() {
	case infra.ControlPlaneKind:
		return "control plane"
	case infra.NodePoolKind:
		return "node group " + text("group")
	case infra.GPUDeviceKind:
		return "GPU model " + text("model")
	case infra.AddonKind:
		return "release " + text("releaseName")
	}
	return resource.GetKind() + " " + resource.GetName()
}
