package kubevirt

import (
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/skerry-dev/skerry/internal/planner/rollout"
	"github.com/skerry-dev/skerry/internal/planner/sharing"
)

// These are kept on a VM, where a restart does not lose them and a tenant cannot set them.
const (
	annotationIdleSince = "skerry.dev/idle-since"
	annotationGPUsInUse = "skerry.dev/gpus-in-use"
	annotationBusySince = "skerry.dev/busy-since"
	annotationJob       = "skerry.dev/job"
	annotationWanted    = "skerry.dev/wanted-since"

	annotationReclaimCause = "skerry.dev/reclaim-cause"
	annotationReclaimedFor = "skerry.dev/reclaimed-for"
)

// An Activity is what the autoscaler last saw of a VM's node.
type Activity struct {
	// IdleSince is set while the node is not needed.
	IdleSince time.Time
	// GPUsInUse is how many of its GPUs pods have, or -1 if that is not known.
	GPUsInUse int
	// BusySince is when the oldest of those pods started, and Job is their gang.
	BusySince time.Time
	Job       string
}

// ActivityOf reads what SetActivity wrote.
func ActivityOf(vm *virtv1.VirtualMachine) Activity {
	a := vm.Annotations
	inUse, err := strconv.Atoi(a[annotationGPUsInUse])
	if err != nil {
		inUse = -1
	}
	return Activity{parseTime(a[annotationIdleSince]), inUse, parseTime(a[annotationBusySince]), a[annotationJob]}
}

// SetActivity writes an activity into a VM's metadata. A node that is needed
// again is no longer asked to go.
func SetActivity(vm *virtv1.VirtualMachine, a Activity) {
	all := map[string]string{annotationIdleSince: "", annotationGPUsInUse: "", annotationBusySince: formatTime(a.BusySince), annotationJob: a.Job}
	if a.GPUsInUse >= 0 {
		all[annotationGPUsInUse] = strconv.Itoa(a.GPUsInUse)
	}
	if a.IdleSince.IsZero() {
		all[annotationWanted] = ""
	} else {
		all[annotationIdleSince] = a.IdleSince.UTC().Format(time.RFC3339Nano)
	}
	annotate(vm, all)
}

// WantedSince is since when others have waited for an idle VM's GPUs, or zero.
func WantedSince(vm *virtv1.VirtualMachine) time.Time {
	return parseTime(vm.Annotations[annotationWanted])
}

// SetWanted asks the autoscaler to remove an idle VM at once.
func SetWanted(vm *virtv1.VirtualMachine, now time.Time) {
	annotate(vm, map[string]string{annotationWanted: formatTime(now)})
}

// SetReclaimed gives a VM notice. Its pool then drains and deletes it.
func SetReclaimed(vm *virtv1.VirtualMachine, reclaim sharing.Reclaim, now time.Time) {
	record := RecordOf(vm)
	record.Retirement = &rollout.Retirement{Reason: rollout.Reclaimed, At: now, Deadline: reclaim.Deadline}
	SetRecord(vm, record)
	annotate(vm, map[string]string{annotationReclaimCause: string(reclaim.Cause), annotationReclaimedFor: reclaim.For})
}

// ReclaimOf reads what SetReclaimed wrote. It returns nil if a VM is not reclaimed.
func ReclaimOf(vm *virtv1.VirtualMachine) *sharing.Reclaim {
	a := vm.Annotations
	if a[annotationRetiredFor] != string(rollout.Reclaimed) {
		return nil
	}
	return &sharing.Reclaim{For: a[annotationReclaimedFor], Cause: sharing.Cause(a[annotationReclaimCause]), Deadline: parseTime(a[annotationDeadline])}
}

// steer takes the place of spread. It only prefers the granted host, which may
// lack something that the planner does not count.
func steer(grant sharing.Grant) *corev1.Affinity {
	byName := func(op corev1.NodeSelectorOperator, hosts ...string) (term corev1.NodeSelectorTerm) {
		for _, host := range hosts { // A requirement on a field takes only one value.
			term.MatchFields = append(term.MatchFields, corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: op, Values: []string{host}})
		}
		return term
	}
	affinity := &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{
		{Weight: 100, Preference: byName(corev1.NodeSelectorOpIn, grant.Host)},
	}}
	if len(grant.Avoid) > 0 {
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{byName(corev1.NodeSelectorOpNotIn, grant.Avoid...)},
		}
	}
	return &corev1.Affinity{NodeAffinity: affinity}
}

// SteeringOf returns the host that a VM was granted, and those that it must avoid.
func SteeringOf(vm *virtv1.VirtualMachine) (host string, avoid []string) {
	affinity := vm.Spec.Template.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil {
		return "", nil
	}
	hosts := func(term corev1.NodeSelectorTerm) (names []string) {
		for _, field := range term.MatchFields {
			names = append(names, field.Values...)
		}
		return names
	}
	for _, preferred := range affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
		host = strings.Join(hosts(preferred.Preference), ",")
	}
	if required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		for _, term := range required.NodeSelectorTerms {
			avoid = append(avoid, hosts(term)...)
		}
	}
	return host, avoid
}

// RefusalOf says why the host has not placed a VM, if it has refused to.
func RefusalOf(vm *virtv1.VirtualMachine, vmi *virtv1.VirtualMachineInstance) sharing.Refusal {
	switch state, detail := state(vm, vmi); {
	case state != rollout.Queued || vmi != nil && vmi.Status.NodeName != "":
		return 0
	case strings.HasPrefix(detail, quotaRefusal):
		return sharing.OverQuota
	}
	return sharing.Unschedulable
}
