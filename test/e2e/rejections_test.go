package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// reject has an API refuse writes to a resource, as an admin's policy might. On
// the host that holds only in the rig's namespace.
func (r *workerRig) reject(api *harness.API, resource string, reason metav1.StatusReason) (lift func()) {
	r.t.Helper()
	meta := metav1.ObjectMeta{Name: r.Name + "-" + resource}
	rule := admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
		Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{resource}},
	}}
	marker := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"}, ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "default"}}
	var where *metav1.LabelSelector
	if api == harness.Host() {
		// A namespace selector alone would match every cluster-scoped object too.
		marker.Namespace, rule.Scope = r.Name, new(admissionv1.NamespacedScope)
		where = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: r.Name}}
	}
	// Rehearsed writes to a ServiceAccount tell when the policy is in force.
	probe := *rule.DeepCopy()
	probe.Resources, probe.ResourceNames = []string{"serviceaccounts"}, []string{marker.Name}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{NamespaceSelector: where, ResourceRules: []admissionv1.NamedRuleWithOperations{rule, probe}},
		Validations:      []admissionv1.Validation{{Expression: "false", Message: "no writes to " + resource + " today", Reason: &reason}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	r.must(errors.Join(api.Create(r.t.Context(), policy), api.Create(r.t.Context(), binding)))
	harness.Eventually(r.t, "the policy to be in force", func() error {
		err := api.Patch(r.t.Context(), marker, client.RawPatch(client.Merge.Type(), []byte(`{"metadata":{"labels":{"a":"b"}}}`)), client.DryRunAll)
		return holds("the answer", fmt.Sprint(err), "today")
	})
	return func() { r.must(errors.Join(api.Delete(r.t.Context(), binding), api.Delete(r.t.Context(), policy))) }
}

func TestARejectedWriteIsNamedAndNeverCountsAsApplied(t *testing.T) {
	parallel(t)
	harness.Sandbox(t)
	r := newWorkerRig(t, harness.Namespace(t), singleNode)
	r.WaitReady(r.cluster)

	host := harness.Host()
	cases := []struct {
		api                   *harness.API
		resource, edit, words string
	}{
		// Of an invalid child, Crossplane puts the cause in an event.
		{host, "controlplanes", "volumeRetention: Retain", "control plane: the host has yet to accept its new spec"},
		{host, "tenantcontrolplanes", "controlPlane: {replicas: 1}", "no writes to tenantcontrolplanes"},
		{host, "virtualmachines", "nodeGroups: {md0: {ephemeralStorage: 30Gi}}", "no writes to virtualmachines"},
		{r.tenant, "nodes", "nodeGroups: {md0: {labels: {a: b}}}", "no writes to nodes"},
		{r.tenant, "configmaps", "addons: {coredns: {valuesOverride: {a: b}}}", "no writes to configmaps"},
	}
	for _, c := range cases {
		r.whileRejected(r.reject(c.api, c.resource, metav1.StatusReasonInvalid), c.edit, r.obstacle(c.words))
	}

	// At a forbidden child Crossplane gives up, and only the Synced condition has the cause.
	r.whileRejected(r.reject(host, "nodepools", metav1.StatusReasonForbidden), "nodeGroups: {md0: {labels: {a: c}}}", func() error {
		return errors.Join(r.obstacle("has yet to accept its new spec")(), holds("the Synced condition", conditionOf(r.cluster, "Synced").Message, "no writes to nodepools"))
	})
}

func (r *workerRig) whileRejected(lift func(), edit string, named check) {
	r.t.Helper()
	r.Patch(r.cluster, "spec: {"+edit+"}")
	notApplied := func() error {
		if status := r.Status(r.cluster); status.Phase == v1alpha1.ClusterReady && status.ObservedGeneration == r.cluster.GetGeneration() {
			r.t.Fatalf("the cluster is Ready with %s, although that cannot be written", edit)
		}
		return named()
	}
	harness.Eventually(r.t, "the rejection to be named", notApplied)
	harness.Consistently(r.t, time.Second, "the rejection to stay named", notApplied)
	lift()
	r.WaitReady(r.cluster)
}
