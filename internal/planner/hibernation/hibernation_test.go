package hibernation

import (
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// june returns a time in UTC. The 1st is a Monday, and Zurich is two hours ahead.
func june(day, hour int) time.Time { return time.Date(2026, time.June, day, hour, 0, 0, 0, time.UTC) }

func TestTheLatestScheduledTimeDecides(t *testing.T) {
	office := []infra.HibernationSchedule{{Sleep: "0 20 * * MON-FRI", Wake: "0 7 * * MON-FRI", TimeZone: "Europe/Zurich"}}
	for name, tc := range map[string]struct {
		spec       infra.Hibernation
		since, now time.Time
		want       DesiredPower
	}{
		"no schedule":                {infra.Hibernation{}, june(1, 9), june(2, 9), DesiredPower{}},
		"by day":                     {infra.Hibernation{Schedules: office}, june(1, 9), june(1, 17), DesiredPower{Next: june(1, 18)}},
		"at the very time":           {infra.Hibernation{Schedules: office}, june(1, 9), june(1, 18), DesiredPower{Asleep: true, Next: june(2, 5)}},
		"hours after a missed wake":  {infra.Hibernation{Schedules: office}, june(1, 9), june(2, 11), DesiredPower{Next: june(2, 18)}},
		"a weekend, years later":     {infra.Hibernation{Schedules: office}, june(1, 9).AddDate(-3, 0, 0), june(7, 12), DesiredPower{Asleep: true, Next: june(8, 5)}},
		"edited after the sleep":     {infra.Hibernation{Schedules: office}, june(1, 19), june(1, 22), DesiredPower{Next: june(2, 5)}},
		"enabled overrides the wake": {infra.Hibernation{Enabled: true, Schedules: office}, june(1, 9), june(2, 11), DesiredPower{Asleep: true}},
		"a wake beats a sleep": {
			infra.Hibernation{Schedules: []infra.HibernationSchedule{{Wake: "0 9 * * *"}, {Sleep: "0 * * * *"}}},
			june(1, 0), june(1, 9), DesiredPower{Next: june(1, 10)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := At(tc.spec, tc.since, tc.now)
			if err != nil || got.Asleep != tc.want.Asleep || !got.Next.Equal(tc.want.Next) {
				t.Errorf("At = %+v, %v; want %+v", got, err, tc.want)
			}
		})
	}
}

func TestABadScheduleNamesItsField(t *testing.T) {
	spec := infra.Hibernation{Schedules: []infra.HibernationSchedule{{Sleep: "0 20 * * *"}, {Wake: "at seven"}}}
	if _, err := At(spec, june(1, 0), june(2, 0)); err == nil || !strings.Contains(err.Error(), "schedules[1].wake") {
		t.Errorf("error = %v; want one that names schedules[1].wake", err)
	}
}

func TestPowerFollowsTheSpecInOrder(t *testing.T) {
	for name, tc := range map[string]struct {
		from Snapshot
		want infra.PowerState
	}{
		"stays awake while its API is down": {Snapshot{Power: infra.PowerAwake}, infra.PowerAwake},
		"tells pools even if it has no VM":  {Snapshot{Power: infra.PowerAwake, WantAsleep: true}, infra.PowerFallingAsleep},
		"stays awake when blocked":          {Snapshot{Power: infra.PowerAwake, WantAsleep: true, Blocked: true}, infra.PowerAwake},
		"waits for its last VM":             {Snapshot{Power: infra.PowerFallingAsleep, WantAsleep: true, VMs: 1}, infra.PowerFallingAsleep},
		"sleeps after its last VM":          {Snapshot{Power: infra.PowerFallingAsleep, WantAsleep: true}, infra.PowerAsleep},
		"turns back half-way":               {Snapshot{Power: infra.PowerFallingAsleep, VMs: 1}, infra.PowerAwake},
		"stays asleep":                      {Snapshot{Power: infra.PowerAsleep, WantAsleep: true}, infra.PowerAsleep},
		"starts waking":                     {Snapshot{Power: infra.PowerAsleep}, infra.PowerWaking},
		"waits for its API":                 {Snapshot{Power: infra.PowerWaking}, infra.PowerWaking},
		"is awake once its API serves":      {Snapshot{Power: infra.PowerWaking, Serving: true}, infra.PowerAwake},
	} {
		if got := Next(tc.from); got != tc.want {
			t.Errorf("%s: Next = %s; want %s", name, got, tc.want)
		}
	}
}

func TestOnlyWebhooksThatStopTheirOwnReturnBlockSleep(t *testing.T) {
	const nameLabel = "kubernetes.io/metadata.name"
	namespaces := map[string]labels.Set{}
	for _, name := range []string{"kube-system", "kube-node-lease", "policy"} {
		namespaces[name] = labels.Set{nameLabel: name}
	}
	except := func(names ...string) func(*Webhook) {
		return func(w *Webhook) {
			w.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: nameLabel, Operator: metav1.LabelSelectorOpNotIn, Values: names}}}
		}
	}
	for name, tc := range map[string]struct {
		resource string
		change   func(*Webhook)
		want     string
	}{
		"pods everywhere":             {"pods", except("default"), "pods in kube-system"},
		"pods in its own namespace":   {"pods", except("kube-system"), "pods in policy"},
		"pods of applications only":   {"pods", except("kube-system", "policy"), ""},
		"everything, with exemptions": {"*", except("kube-system", "kube-node-lease", "policy"), "nodes"},
		"the status of nodes":         {"nodes/status", except("default"), "nodes"},
		"a kind that waking omits":    {"ingresses", except("default"), ""},
		"fails open":                  {"pods", func(w *Webhook) { w.FailurePolicy = new(admissionv1.Ignore) }, ""},
		"runs outside the cluster":    {"pods", func(w *Webhook) { w.ClientConfig.Service = nil }, ""},
		"pods that opt in": {"pods", func(w *Webhook) {
			w.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"inject": "yes"}}
		}, ""},
	} {
		w := Webhook{
			ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "policy"}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{"*"}, Resources: []string{tc.resource}},
			}},
		}
		tc.change(&w)
		if got := w.Blocks(namespaces); got != tc.want {
			t.Errorf("%s: Blocks = %q; want %q", name, got, tc.want)
		}
	}
}
