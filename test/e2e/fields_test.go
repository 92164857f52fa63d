package e2e

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// A fieldEdit changes one field of a running cluster's spec.
type fieldEdit struct {
	// field is a path such as nodeGroups.work.taints[].key. The value, in YAML,
	// is that of the whole list if the path leads through one.
	field, value string
	// with is another "field: value" that the edit needs in the same write.
	with string
	// Either effect must hold by the time that the cluster is Ready again, or
	// later must come to hold. Neither may hold before the edit.
	effect, later check
	// given prepares the cluster, and then follows the edit.
	given, then func()
}

// A check returns nil once the running system shows what it looks for.
type check func() error

// A fieldRig is the cluster that all the edits are made to.
type fieldRig struct {
	*workerRig
	box *harness.Box
}

const fieldsCluster = `
version: v1.33
nodeGroups:
  md0: {minReplicas: 1, maxReplicas: 1, roles: [ingress-nginx]}
  work: {minReplicas: 1, maxReplicas: 1}
  idle: {maxReplicas: 2, scaleDownAfter: 1h, taints: [{key: idle, effect: NoSchedule}]}`

// edits are in an order in which each leaves the cluster as the next needs it.
func (r *fieldRig) edits() []fieldEdit {
	return slices.Concat(
		r.sizeEdits(), r.addonEdits(), r.ingressEdits(), r.applicationEdits(), r.labelEdits(), r.machineEdits(), r.rolloutEdits(), r.maintenanceEdits(),
		r.clusterEdits(), r.presetEdits(), r.controlPlaneEdits(), r.scheduleEdits(), r.lastEdits(),
	)
}

// needAStore are the fields whose effect the tests in test/restore show.
var needAStore = []string{
	"backup.schedule", "backup.timeZone", "backup.keep", "backup.volumes", "backup.rehearse",
	"restoreFrom.backup", "restoreFrom.mode", "controlPlane.encryptSecrets",
}

// needSharing are those whose effect the tests of GPU sharing show.
var needSharing = []string{"nodeGroups.*.gpuBorrowing", "nodeGroups.*.priority", "nodeGroups.*.rollout.waitForJobs"}

// needAFleet are those whose effect the tests of a fleet show.
var needAFleet = []string{"placement.hostSelector", "controlPlane.audit.level", "controlPlane.adminKubeconfig"}

func TestEveryFieldOfTheSpecHasAnEdit(t *testing.T) {
	parallel(t)
	r := &fieldRig{workerRig: &workerRig{NS: harness.Namespace(t), t: t}}
	edits := r.edits()

	served := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}}
	r.must(harness.Host().Get(t.Context(), client.ObjectKey{Name: "kubernetesclusters.skerry.dev"}, served))
	var definition extv1.CustomResourceDefinition
	r.must(runtime.DefaultUnstructuredConverter.FromUnstructured(served.Object, &definition))
	spec := definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
	delete(spec.Properties, "crossplane")

	fields := leavesOf(spec, "")
	for _, field := range fields {
		if !slices.Contains(slices.Concat(needAStore, needSharing, needAFleet), field) && !slices.ContainsFunc(edits, func(e fieldEdit) bool { return e.changes(field) }) {
			t.Errorf("no edit shows that spec.%s has an effect", field)
		}
	}
	for _, edit := range edits {
		if !slices.ContainsFunc(fields, edit.changes) {
			t.Errorf("the spec has no field %s", edit.field)
		}
	}
	t.Logf("The spec has %d fields.", len(fields))
}

// leavesOf lists the paths that hold a value. A star stands for any key of a map.
func leavesOf(schema extv1.JSONSchemaProps, at string) (leaves []string) {
	switch items, values := schema.Items, schema.AdditionalProperties; {
	case items != nil && len(items.Schema.Properties) > 0:
		return leavesOf(*items.Schema, at+"[]")
	case values != nil && values.Schema != nil && len(values.Schema.Properties) > 0:
		return leavesOf(*values.Schema, at+".*")
	case len(schema.Properties) == 0:
		return []string{at[1:]}
	}
	for name, property := range schema.Properties {
		leaves = append(leaves, leavesOf(property, at+"."+name)...)
	}
	return leaves
}

func (e fieldEdit) changes(leaf string) bool {
	asPath := strings.NewReplacer(".", "/", "[]", "").Replace
	matches, _ := path.Match(asPath(leaf), asPath(e.field))
	return matches
}

func TestEveryFieldTakesEffectOrNamesItsObstacle(t *testing.T) {
	harness.Long(t)
	parallelFirst(t)
	box := harness.Sandbox(t)
	box.NeedMinors("v1.33", "v1.34")
	r := &fieldRig{newWorkerRig(t, harness.Namespace(t), fieldsCluster), box}
	r.WaitReady(r.cluster)

	for _, edit := range r.edits() {
		r.try(edit)
	}
}

func (r *fieldRig) try(edit fieldEdit) {
	started := time.Now()
	if edit.given != nil {
		edit.given()
	}
	if edit.effect != nil && edit.effect() == nil || edit.later != nil && edit.later() == nil {
		r.t.Fatalf("%s: what the edit should bring about shows before it", edit.field)
	}
	patch := map[string]any{}
	if field, value, found := strings.Cut(edit.with, ": "); found {
		r.setField(patch, field, value)
	}
	r.setField(patch, edit.field, edit.value)
	r.Patch(r.cluster, toJSON(patch))

	if edit.effect != nil {
		r.WaitReady(r.cluster)
		if err := edit.effect(); err != nil {
			r.t.Errorf("%s: the cluster is Ready, but %v", edit.field, err)
		}
	}
	if edit.then != nil {
		edit.then()
	}
	if edit.later != nil {
		harness.Eventually(r.t, "the effect of "+edit.field, edit.later)
	}
	r.t.Logf("%s (%.1fs)", edit.field, time.Since(started).Seconds())
}

// set returns a step that patches the spec, and waits until the cluster is Ready.
func (r *fieldRig) set(spec string) func() {
	return func() {
		r.Patch(r.cluster, "spec: {"+spec+"}")
		r.WaitReady(r.cluster)
	}
}

// obstacle checks that the cluster is not Ready, and says why in these words.
func (r *workerRig) obstacle(words string) check {
	return func() error {
		status := r.Status(r.cluster)
		if ready := conditionOf(r.cluster, "Ready"); status.ObservedGeneration != r.cluster.GetGeneration() || ready.Status != metav1.ConditionFalse {
			return fmt.Errorf("it has seen generation %d of %d, and Ready is %s", status.ObservedGeneration, r.cluster.GetGeneration(), ready.Status)
		}
		return holds("its message", status.Message, words)
	}
}

func (r *fieldRig) warns(words string) check {
	return func() error { return holds("the warnings", fmt.Sprint(r.Status(r.cluster).Warnings), words) }
}
