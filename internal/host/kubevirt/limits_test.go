package kubevirt

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	into := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
		t.Fatal(err)
	}
	return into
}

func TestAVMOverridesTheDefaultLimitsThatAreTooLowForIt(t *testing.T) {
	const unchanged = "requests: {ephemeral-storage: 20Gi}"
	for item, want := range map[string]string{
		"defaultRequest: {cpu: 100m}":                                        unchanged,
		"default: {ephemeral-storage: 2Gi}":                                  unchanged + ", limits: {ephemeral-storage: 36Gi}",
		"default: {ephemeral-storage: 21Gi}":                                 unchanged + ", limits: {ephemeral-storage: 36Gi}",
		"default: {ephemeral-storage: 100Gi}":                                unchanged,
		"default: {ephemeral-storage: 2Gi}, max: {ephemeral-storage: 30G}":   unchanged + ", limits: {ephemeral-storage: 29950M}",
		"default: {ephemeral-storage: 30Gi}, max: {ephemeral-storage: 30Gi}": unchanged,
		"default: {ephemeral-storage: 2Gi}, max: {ephemeral-storage: 10Gi}":  unchanged,
		"default: {cpu: 500m, memory: 512Mi}":                                "requests: {cpu: 200m, memory: 4Gi, ephemeral-storage: 20Gi}, limits: {cpu: 2, memory: 8Gi}",
		"default: {memory: 512Mi}, maxLimitRequestRatio: {memory: 1500m}":    "requests: {memory: 4Gi, ephemeral-storage: 20Gi}, limits: {memory: 6Gi}",
	} {
		w := Worker{
			Size:        Size{CPU: resource.MustParse("2"), Memory: resource.MustParse("4Gi"), Disk: resource.MustParse("20Gi")},
			LimitRanges: *decode[[]corev1.LimitRange](t, fmt.Sprintf("[{spec: {limits: [{type: Container, %s}]}}]", item)),
		}
		got := w.VirtualMachine().Spec.Template.Spec.Domain.Resources
		if !equality.Semantic.DeepEqual(&got, decode[virtv1.ResourceRequirements](t, "{"+want+"}")) {
			encoded, _ := yaml.Marshal(got)
			t.Errorf("under {%s} the VM has\n%swant {%s}", item, encoded, want)
		}
	}
}
