package kubevirt

import (
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/skerry-dev/skerry/internal/planner/rollout"
)

// LabelVersion is the Kubernetes release of a VM's kubelet.
const LabelVersion = "skerry.dev/version"

// AnnotationRegisters holds a Worker's Registers.
const AnnotationRegisters = "skerry.dev/registers"

// A VM's record is kept in annotations, one for each fact. They are compared
// instead of its spec, which KubeVirt adds to.
const (
	annotationSerial       = "skerry.dev/serial"
	annotationTemplate     = "skerry.dev/template-hash"
	annotationImage        = "skerry.dev/image"
	annotationCPU          = "skerry.dev/cpu"
	annotationMemory       = "skerry.dev/memory"
	annotationCA           = "skerry.dev/ca-hash"
	annotationRefresh      = "skerry.dev/refresh"
	annotationTokenExpires = "skerry.dev/token-expires"
	annotationJoinedAs     = "skerry.dev/joined-instance"
	annotationProven       = "skerry.dev/proven"
	annotationRetiredFor   = "skerry.dev/retired-for"
	annotationRetiredAt    = "skerry.dev/retired-at"
	annotationDeadline     = "skerry.dev/reclaim-deadline"
)

// SerialOf returns the place of a worker's VM or Secret in its pool.
func SerialOf(o metav1.Object) int {
	serial, _ := strconv.Atoi(o.GetAnnotations()[annotationSerial]) // Without one it counts as the oldest.
	return serial
}

// RecordOf reads what SetRecord wrote.
func RecordOf(vm *virtv1.VirtualMachine) rollout.Record {
	a := vm.Annotations
	r := rollout.Record{
		Revision: rollout.Revision{
			Template: a[annotationTemplate],
			Version:  vm.Labels[LabelVersion],
			Image:    a[annotationImage],
			CPU:      a[annotationCPU],
			Memory:   a[annotationMemory],
			CA:       a[annotationCA],
		},
		Refresh:      a[annotationRefresh],
		TokenExpires: parseTime(a[annotationTokenExpires]),
		JoinedAs:     a[annotationJoinedAs],
		Proven:       a[annotationProven] == "true",
	}
	if reason := a[annotationRetiredFor]; reason != "" {
		r.Retirement = &rollout.Retirement{Reason: rollout.Reason(reason), At: parseTime(a[annotationRetiredAt]), Deadline: parseTime(a[annotationDeadline])}
	}
	return r
}

// SetRecord writes a record into a VM's metadata.
func SetRecord(vm *virtv1.VirtualMachine, r rollout.Record) {
	var retirement rollout.Retirement
	if r.Retirement != nil {
		retirement = *r.Retirement
	}
	var proven string
	if r.Proven {
		proven = "true"
	}
	metav1.SetMetaDataLabel(&vm.ObjectMeta, LabelVersion, r.Revision.Version)
	annotate(vm, map[string]string{
		annotationTemplate:     r.Revision.Template,
		annotationImage:        r.Revision.Image,
		annotationCPU:          r.Revision.CPU,
		annotationMemory:       r.Revision.Memory,
		annotationCA:           r.Revision.CA,
		annotationRefresh:      r.Refresh,
		annotationTokenExpires: formatTime(r.TokenExpires),
		annotationJoinedAs:     r.JoinedAs,
		annotationProven:       proven,
		annotationRetiredFor:   string(retirement.Reason),
		annotationRetiredAt:    formatTime(retirement.At),
		annotationDeadline:     formatTime(retirement.Deadline),
	})
}

// annotate sets annotations, and removes those whose value is empty.
func annotate(vm *virtv1.VirtualMachine, annotations map[string]string) {
	for key, value := range annotations {
		if value == "" {
			delete(vm.Annotations, key)
		} else {
			metav1.SetMetaDataAnnotation(&vm.ObjectMeta, key, value)
		}
	}
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// parseTime takes what it cannot read for long ago.
func parseTime(s string) time.Time {
	t, _ := time.Parse(time.RFC3339, s)
	return t
}
