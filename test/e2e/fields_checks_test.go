package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

func (r *fieldRig) setField(patch map[string]any, field, value string) {
	var parsed any
	r.must(yaml.Unmarshal([]byte(value), &parsed))
	field, _, _ = strings.Cut(field, "[]")
	r.must(unstructured.SetNestedField(patch, parsed, strings.Split("spec."+field, ".")...))
}

func toJSON(value any) string {
	text, _ := json.Marshal(value) // All of it was read from JSON.
	return string(text)
}

func conditionOf(object *unstructured.Unstructured, kind string) metav1.Condition {
	var status struct{ Conditions []metav1.Condition }
	_ = json.Unmarshal([]byte(toJSON(object.Object["status"])), &status) // Then there is no such condition.
	if found := meta.FindStatusCondition(status.Conditions, kind); found != nil {
		return *found
	}
	return metav1.Condition{}
}

func holds(what, text, words string) error {
	if !strings.Contains(text, words) {
		return fmt.Errorf("%q is not in %s: %.600s", words, what, text)
	}
	return nil
}

func all(checks ...check) check {
	return func() (err error) {
		for _, c := range checks {
			err = errors.Join(err, c())
		}
		return err
	}
}

// listed returns the objects of a kind, such as "v1/Node", that are not on their way out.
func (r *fieldRig) listed(api *harness.API, kind string, options ...client.ListOption) ([]unstructured.Unstructured, error) {
	i := strings.LastIndex(kind, "/")
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": kind[:i], "kind": kind[i+1:] + "List"}}
	err := api.List(r.t.Context(), list, options...)
	return slices.DeleteFunc(list.Items, func(o unstructured.Unstructured) bool { return o.GetDeletionTimestamp() != nil }), err
}

// each checks that there are objects, and that a JSONPath finds the words in each.
func (r *fieldRig) each(api *harness.API, kind, at, words string, options ...client.ListOption) error {
	objects, err := r.listed(api, kind, options...)
	if err != nil || len(objects) == 0 {
		return errors.Join(fmt.Errorf("there is no %s", kind), err)
	}
	finder := jsonpath.New(at).AllowMissingKeys(true)
	r.must(finder.Parse(at))
	for _, object := range objects {
		var found strings.Builder
		r.must(finder.Execute(&found, object.Object))
		err = errors.Join(err, holds(at+" of "+object.GetName(), found.String(), words))
	}
	return err
}

func inGroup(group string) client.MatchingLabels {
	return client.MatchingLabels{names.LabelNodeGroup: group}
}

func (r *fieldRig) nodes(at, words string) check {
	return func() error { return r.each(r.tenant, "v1/Node", at, words, inGroup("work")) }
}

func (r *fieldRig) instances(at, words string) check {
	return func() error {
		return r.each(harness.Host(), "kubevirt.io/v1/VirtualMachineInstance", at, words, client.InNamespace(r.Name), inGroup("work"))
	}
}

// container looks at one container of the control plane's pods.
func (r *fieldRig) container(name, at, words string) check {
	return func() error {
		return r.each(harness.Host(), "v1/Pod", fmt.Sprintf("{.spec.containers[?(@.name==%q)].%s}", name, at), words, client.InNamespace(r.Name), client.HasLabels{kamaji.LabelName})
	}
}

func (r *fieldRig) inTenant(kind, name, at, words string) check {
	return func() error { return r.each(r.tenant, kind, at, words, client.MatchingFields{"metadata.name": name}) }
}

func (r *fieldRig) nodeCount(group string, want int, options ...client.ListOption) check {
	return func() error {
		nodes, err := r.listed(r.tenant, "v1/Node", append(options, inGroup(group))...)
		if err == nil && len(nodes) != want {
			err = fmt.Errorf("group %s has %d such nodes, want %d", group, len(nodes), want)
		}
		return err
	}
}

// release looks in Helm's own record of what is deployed in the tenant.
func (r *fieldRig) release(name, words string) check {
	return func() error {
		var records corev1.SecretList
		err := r.tenant.List(r.t.Context(), &records, client.MatchingLabels{"owner": "helm", "name": name, "status": "deployed"})
		if err != nil || len(records.Items) != 1 {
			return errors.Join(fmt.Errorf("%s is not deployed", name), err)
		}
		zipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(records.Items[0].Data["release"])))
		r.must(err)
		record, err := io.ReadAll(zipped)
		r.must(err)
		return holds("the release "+name, string(record), words)
	}
}
