package addon_test

import (
	"fmt"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

func TestAnAutoscaledWorkloadIsRepairedAndKeepsItsSize(t *testing.T) {
	tm := newTeam(t)
	a := tm.addon("app", manifests(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {tier: gold}},
  spec: {replicas: 2, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: web, image: web}]}}}}`))
	tm.await(a, infra.AddonWaiting, "first node")
	web := &appsv1.Deployment{}
	tm.get("web", web)
	scale := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":5}}`))
	tm.must(kube.Patch(t.Context(), web, scale, client.FieldOwner("kube-controller-manager")))

	for _, tier := range []string{`null`, `"iron"`} {
		tm.patch(web, `{"metadata":{"labels":{"tier":`+tier+`}}}`)
		tm.poke(a)
		tm.eventually(func() error {
			if web = (&appsv1.Deployment{}); !tm.get("web", web) || web.Labels["tier"] != "gold" {
				return fmt.Errorf("the label that was set to %s is not put back", tier)
			}
			return nil
		})
		if *web.Spec.Replicas != 5 {
			t.Errorf("after the label was set to %s, it has %d replicas", tier, *web.Spec.Replicas)
		}
	}
}

func TestDamageBesideAnInjectedCABundleIsRepaired(t *testing.T) {
	tm := newTeam(t)
	a := tm.addon("app", manifests(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration,
  metadata: {name: injected, labels: {tier: gold}},
  webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1", caBundle: b2xk}}]}`))
	tm.await(a, infra.AddonReady, "")
	hooks := &admissionv1.ValidatingWebhookConfiguration{}
	hooks.Name = "injected"
	damage := `[{"op": "replace", "path": "/webhooks/0/clientConfig/caBundle", "value": "bmV3"}, {"op": "remove", "path": "/metadata/labels/tier"}]`
	tm.must(kube.Patch(t.Context(), hooks, client.RawPatch(types.JSONPatchType, []byte(damage))))

	tm.poke(a)
	tm.eventually(func() error {
		if err := kube.Get(t.Context(), client.ObjectKeyFromObject(hooks), hooks); err != nil || hooks.Labels["tier"] == "gold" {
			return err
		}
		return fmt.Errorf("the labels are %v", hooks.Labels)
	})
	if bundle := string(hooks.Webhooks[0].ClientConfig.CABundle); bundle != "new" {
		t.Errorf("the CA bundle is %q, want the injected one", bundle)
	}
}

func TestOnlyAJobThatAsksForItRunsAgain(t *testing.T) {
	tm := newTeam(t)
	const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: %s, annotations: {skerry.dev/rerun: "%t"}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: main}]}}}}`
	a := tm.addon("app", manifests(fmt.Sprintf(job, "once", false), fmt.Sprintf(job, "again", true)))
	tm.await(a, infra.AddonWaiting, "first node")
	fail := func(name string) *batchv1.Job {
		job := &batchv1.Job{}
		tm.get(name, job)
		job.Status = batchv1.JobStatus{StartTime: new(metav1.Now()), Failed: 1, Conditions: []batchv1.JobCondition{
			{Type: batchv1.JobFailureTarget, Status: corev1.ConditionTrue}, {Type: batchv1.JobFailed, Status: corev1.ConditionTrue},
		}}
		tm.must(kube.Status().Update(t.Context(), job))
		return job
	}
	awaitSuccessor := func(of *batchv1.Job) (next *batchv1.Job) {
		tm.poke(a)
		tm.eventually(func() error {
			if next = (&batchv1.Job{}); !tm.get(of.Name, next) || next.UID == of.UID {
				return fmt.Errorf("%s was not made anew", of.Name)
			}
			return nil
		})
		return next
	}
	once := fail("once")
	second := awaitSuccessor(fail("again"))
	tm.must(kube.Delete(t.Context(), second, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	awaitSuccessor(second)
	if now := (&batchv1.Job{}); !tm.get("once", now) || now.UID != once.UID {
		t.Error("the other Job ran again too")
	}
}
