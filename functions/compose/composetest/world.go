// Package composetest plays Crossplane and the providers for a function's tests.
package composetest

import (
	"fmt"
	"maps"
	"reflect"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	jsonpatch "github.com/evanphx/json-patch/v5"
	"google.golang.org/protobuf/types/known/structpb"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/names"
)

// A Resource is an object as JSON has it.
type Resource map[string]any

// Get returns the value at a path such as spec.gpus[0].name, or nil.
func (r Resource) Get(path string) any {
	value, _ := fieldpath.Pave(r).GetValue(path) // What is missing is nil.
	return value
}

// A World is one composite with its Catalog and its children.
type World struct {
	tb testing.TB
	fn fnv1.FunctionRunnerServiceServer

	Composite, Catalog Resource
	// Children are what the host holds, by key.
	Children map[string]Resource
	// Required answers the requirements other than the Catalog, by name.
	Required map[string][]Resource
	// Connections are the children's connection details, by key.
	Connections map[string]map[string][]byte
	// Desired, Ready and Refusal are from the last response.
	Desired map[string]Resource
	Ready   bool
	Refusal string
	// Reasons are those of its conditions, by type.
	Reasons map[string]string
}

// New returns a world with a composite, given as YAML, and no Catalog.
func New(tb testing.TB, fn fnv1.FunctionRunnerServiceServer, composite string) *World {
	w := &World{
		tb: tb, fn: fn, Composite: Resource{}, Catalog: Resource{},
		Children: map[string]Resource{}, Connections: map[string]map[string][]byte{},
	}
	w.Patch(w.Composite, composite)
	return w
}

// Patch merges YAML into a resource of this world.
func (w *World) Patch(r Resource, patch string) {
	w.tb.Helper()
	before, err := yaml.Marshal(r)
	w.check(err)
	before, err = yaml.YAMLToJSON(before)
	w.check(err)
	change, err := yaml.YAMLToJSON([]byte(patch))
	w.check(err)
	after, err := jsonpatch.MergePatch(before, change)
	w.check(err)
	clear(r)
	w.check(yaml.Unmarshal(after, &r))
}

// Request is what Crossplane would send now.
func (w *World) Request() *fnv1.RunFunctionRequest {
	req := &fnv1.RunFunctionRequest{
		Observed:          &fnv1.State{Composite: w.encode(w.Composite), Resources: map[string]*fnv1.Resource{}},
		RequiredResources: map[string]*fnv1.Resources{compose.RequiredCatalog: {}},
	}
	if len(w.Catalog) > 0 {
		req.RequiredResources[compose.RequiredCatalog].Items = []*fnv1.Resource{w.encode(w.Catalog)}
	}
	for name, found := range w.Required {
		req.RequiredResources[name] = &fnv1.Resources{}
		for _, r := range found {
			req.RequiredResources[name].Items = append(req.RequiredResources[name].Items, w.encode(r))
		}
	}
	for key, child := range w.Children {
		req.Observed.Resources[key] = w.encode(child)
		req.Observed.Resources[key].ConnectionDetails = w.Connections[key]
	}
	return req
}

// Reconcile calls the function once, and applies its response as Crossplane does.
func (w *World) Reconcile() {
	w.tb.Helper()
	rsp, err := w.fn.RunFunction(w.tb.Context(), w.Request())
	w.check(err)
	for _, result := range rsp.GetResults() {
		if result.GetSeverity() == fnv1.Severity_SEVERITY_FATAL {
			w.tb.Fatalf("the function failed: %s", result.GetMessage())
		}
	}
	w.Composite["status"] = rsp.GetDesired().GetComposite().GetResource().AsMap()["status"]
	w.Ready = rsp.GetDesired().GetComposite().GetReady() == fnv1.Ready_READY_TRUE
	w.Reasons = map[string]string{}
	for _, condition := range rsp.GetConditions() {
		w.Reasons[condition.GetType()] = condition.GetReason()
		if condition.GetType() == compose.TypeAccepted {
			w.Refusal = condition.GetMessage()
		}
	}

	before := maps.Clone(w.Children)
	w.Desired, w.Children = map[string]Resource{}, map[string]Resource{}
	for key, desired := range rsp.GetDesired().GetResources() {
		w.Desired[key] = desired.GetResource().AsMap()
		child, old := Resource(desired.GetResource().AsMap()), before[key]
		generation, _ := old.Get("metadata.generation").(float64)
		if !reflect.DeepEqual(old["spec"], child["spec"]) {
			generation++
		}
		child["status"] = old["status"]
		w.Patch(child, fmt.Sprintf("metadata: {generation: %v}", generation))
		w.Children[key] = child
	}
}

// TakeRefusedMark removes from Desired the annotation that tells the provider
// of a refusal. Exactly one child must have it.
func (w *World) TakeRefusedMark() {
	w.tb.Helper()
	marked := 0
	for _, child := range w.Desired {
		if annotations, _ := child.Get("metadata.annotations").(map[string]any); annotations[names.AnnotationRefused] == "true" {
			marked++
			if delete(annotations, names.AnnotationRefused); len(annotations) == 0 {
				w.check(fieldpath.Pave(child).DeleteField("metadata.annotations"))
			}
		}
	}
	if marked != 1 {
		w.tb.Errorf("%d children are marked as refused, want one", marked)
	}
}

// Report sets a child's Ready condition at its current generation. An empty
// reason means that it is ready.
func (w *World) Report(key, reason, message string) {
	w.tb.Helper()
	child, status := w.Children[key], "False"
	if child == nil {
		w.tb.Fatalf("there is no child %s", key)
	}
	if reason == "" {
		status = "True"
	}
	patch, err := yaml.Marshal(Resource{"status": Resource{"conditions": []Resource{{
		"type": "Ready", "status": status, "reason": reason, "message": message, "observedGeneration": child.Get("metadata.generation"),
	}}}})
	w.check(err)
	w.Patch(child, string(patch))
}

// Converge composes, has every child become ready, and composes again.
func (w *World) Converge() {
	w.tb.Helper()
	w.Reconcile()
	for key := range w.Children {
		w.Report(key, "", "")
	}
	w.Reconcile()
}

// Expect fails unless the value at a path is the one given as YAML.
func (w *World) Expect(r Resource, path, want string) {
	w.tb.Helper()
	var value any
	w.check(yaml.Unmarshal([]byte(want), &value))
	if got := r.Get(path); !reflect.DeepEqual(got, value) {
		w.tb.Errorf("%s: got %v, want %v", path, got, value)
	}
}

func (w *World) encode(r Resource) *fnv1.Resource {
	fields, err := structpb.NewStruct(r)
	w.check(err)
	return &fnv1.Resource{Resource: fields}
}

func (w *World) check(err error) {
	w.tb.Helper()
	if err != nil {
		w.tb.Fatal(err)
	}
}
