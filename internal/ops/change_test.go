package ops

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/test/must"
)

func parsed(t *testing.T, fields string) *unstructured.Unstructured {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte("{apiVersion: skerry.dev/v1alpha1, kind: KubernetesCluster, " + fields + "}"))
	object := &unstructured.Unstructured{}
	must.Succeed(t, errors.Join(err, object.UnmarshalJSON(data)))
	return object
}

func TestAManifestHasWhatItsTeamChoseAndNothingElse(t *testing.T) {
	for stored, want := range map[string]string{
		`metadata: {name: a, uid: u, labels: {crossplane.io/composite: a}, annotations: {argocd.argoproj.io/tracking-id: x}}, status: {phase: Ready}, spec: {host: h,
		crossplane: {resourceRefs: [], compositionUpdatePolicy: Automatic, compositionRevisionRef: {name: r}, compositionRef: {name: kubernetesclusters.skerry.dev}}}`: `metadata: {name: a}, spec: {host: h}`,
		`metadata: {name: a, labels: {ring: canary}}, spec: {crossplane: {resourceRefs: [], compositionUpdatePolicy: Manual, compositionRevisionRef: {name: r}, compositionRef: {name: ovh.x}}}`: `
		metadata: {name: a, labels: {ring: canary}}, spec: {crossplane: {compositionUpdatePolicy: Manual, compositionRevisionRef: {name: r}, compositionRef: {name: ovh.x}}}`,
	} {
		if diff := cmp.Diff(parsed(t, want), Written{Unstructured: parsed(t, stored)}.Manifest()); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAChangeGoesOnTopOfAnotherEdit(t *testing.T) {
	ours := Change{parsed(t, "spec: {host: a, nodeGroups: {x: {}, z: {}}}"), parsed(t, "spec: {host: b, nodeGroups: {x: {}}}")}
	both, err := ours.Onto(parsed(t, "spec: {host: a, version: v1.34, nodeGroups: {x: {minReplicas: 2}, z: {}}}"))
	must.Succeed(t, err)
	if diff := cmp.Diff(parsed(t, "spec: {host: b, version: v1.34, nodeGroups: {x: {minReplicas: 2}}}"), both.Next); diff != "" {
		t.Error(diff)
	}
}

func TestWhoManagesAnObject(t *testing.T) {
	for metadata, want := range map[string]string{
		"labels: {app.kubernetes.io/instance: a}":                                       "",
		"annotations: {argocd.argoproj.io/tracking-id: a}":                              "Argo CD",
		"managedFields: [{manager: argocd-controller}]":                                 "Argo CD",
		"labels: {helm.toolkit.fluxcd.io/name: a, helm.toolkit.fluxcd.io/namespace: b}": "Flux (HelmRelease b/a)",
	} {
		if got := ManagedBy(parsed(t, "metadata: {"+metadata+"}")); got != want {
			t.Errorf("%s gives %q, want %q", metadata, got, want)
		}
	}
}
