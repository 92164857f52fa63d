package e2e

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/safeyaml"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

func TestATeamWritesWhatItsExamplesNeedAndNothingOfKamajis(t *testing.T) {
	parallel(t)
	ctx, ns := t.Context(), harness.Namespace(t)
	letIn(t, ns, "makers")
	team := harness.Host().As(t, "makers")

	t.Log("It may apply every namespaced example but those of admins.")
	examples, _ := filepath.Glob(harness.Source("examples", "*", "*.yaml"))
	tried := 0
	for _, path := range examples {
		if folder := filepath.Base(filepath.Dir(path)); folder == "admin" || folder == "managed" || folder == "juju" {
			continue
		}
		objects, err := safeyaml.ReadObjects(path, nil)
		must.Succeed(t, err)
		for _, object := range objects {
			if namespaced, _ := team.IsObjectNamespaced(object.Unstructured); namespaced {
				object.SetNamespace(ns.Name)
				tried++
				if err := team.Apply(ctx, client.ApplyConfigurationFromUnstructured(object.Unstructured), client.DryRunAll, client.FieldOwner("team")); err != nil {
					t.Errorf("%s: %v", object.Position, err)
				}
			}
		}
	}
	if tried < 10 {
		t.Errorf("only %d examples were tried", tried)
	}

	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: ns.Name, Name: name} }
	addon := func(name string) *infra.Addon {
		a := &infra.Addon{ObjectMeta: named(name)}
		a.Parameters().ControlPlane, a.Parameters().Namespace, a.Parameters().ReleaseName = "none", "apps", "app"
		return a
	}
	own, others := &corev1.Secret{ObjectMeta: named("team.registry")}, &corev1.Secret{ObjectMeta: named("shop-0123456789-ca")}
	must.Succeed(t, errors.Join(
		harness.Host().Create(ctx, others),
		team.Create(ctx, own), team.Update(ctx, own), team.Delete(ctx, own), team.Create(ctx, addon("team.app"), client.DryRunAll),
		team.List(ctx, &corev1.PersistentVolumeClaimList{}, client.InNamespace(ns.Name)),
	))

	labelled, token := &corev1.Secret{ObjectMeta: named("team.ca")}, &corev1.Secret{ObjectMeta: named("team.token"), Type: corev1.SecretTypeServiceAccountToken}
	labelled.Labels, token.Annotations = map[string]string{kamaji.LabelName: "shop"}, map[string]string{corev1.ServiceAccountNameKey: "default"}
	for what, err := range map[string]error{
		"creates another Secret":    team.Create(ctx, &corev1.Secret{ObjectMeta: named("web-0123456789-ca")}),
		"replaces another's Secret": team.Update(ctx, others.DeepCopy()),
		"patches another's Secret":  team.Patch(ctx, others.DeepCopy(), client.RawPatch(client.Merge.Type(), []byte("{}"))),
		"deletes another's Secret":  team.Delete(ctx, others),
		"creates another ConfigMap": team.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("web-0123456789-audit")}),
		"creates another Addon":     team.Create(ctx, addon("app")),
		"uses Kamaji's labels":      team.Create(ctx, labelled),
		"asks for a token":          team.Create(ctx, token),
	} {
		if err := forbidden(err); err != nil {
			t.Errorf("the team %s: %v", what, err)
		}
	}
}

func TestAPlanChecksQuotaAndReferences(t *testing.T) {
	parallel(t)
	r := &workerRig{NS: harness.Namespace(t), t: t}
	r.Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: small}, spec: {hard: {limits.cpu: 4, requests.cpu: 4}}}")
	warnings := fmt.Sprint(r.plan("{nodeGroups: {md0: {minReplicas: 2}}}").Warnings)
	if !strings.Contains(warnings, "this needs 7 of limits.cpu, and ResourceQuota small has 4 left") || strings.Contains(warnings, "requests.cpu") {
		t.Errorf("the warnings are %s", warnings)
	}

	stack := "{apiVersion: skerry.dev/v1alpha1, kind: MLInfrastructure, metadata: {name: ml}, spec: {clusterRef: {name: typo}, nvidiaGpuOperator: {timeSlicing: {enabled: true, configRef: team.missing}}}}"
	planned := r.skerry(stack, "plan", "-")
	r.must(errors.Join(holds("the plan", planned, "there is no cluster typo"), holds("the plan", planned, "ConfigMap team.missing, which does not exist")))
}
