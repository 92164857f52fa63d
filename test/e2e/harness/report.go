package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/test/must"
)

// reportFailure logs what a person would look at first.
func (ns *NS) reportFailure() {
	if !ns.t.Failed() {
		return
	}
	ctx, report := context.Background(), &strings.Builder{}
	objects, _ := ns.objects(ctx, func(kind schema.GroupVersionKind) bool {
		return strings.HasSuffix(kind.Group, "skerry.dev") && kind.Kind != "ProviderConfigUsage" || kind.Kind == "VirtualMachine"
	})
	for _, object := range objects {
		var status struct {
			Message    string             `json:"message"`
			Conditions []metav1.Condition `json:"conditions"`
		}
		_ = decodeStatus(&object, &status)
		fmt.Fprintf(report, "%s/%s %s\n", object.GetKind(), object.GetName(), status.Message)
		for _, c := range status.Conditions {
			if c.Status != metav1.ConditionTrue {
				fmt.Fprintf(report, "    %s=%s %s: %s\n", c.Type, c.Status, c.Reason, c.Message)
			}
		}
	}
	var events corev1.EventList
	_ = Host().List(ctx, &events, client.InNamespace(ns.Name), client.MatchingFields{"type": corev1.EventTypeWarning})
	for _, event := range events.Items[max(0, len(events.Items)-15):] {
		fmt.Fprintf(report, "warning of %s/%s: %s\n", event.InvolvedObject.Kind, event.InvolvedObject.Name, event.Message)
	}
	if sandbox != nil {
		fmt.Fprintf(report, "The logs are in %s.", sandbox.Dir.Logs())
	}
	ns.t.Logf("namespace %s holds:\n%s", ns.Name, report)
}

// ReportPodsOnFailure logs a cluster's pods and warnings if the test fails.
func (a *API) ReportPodsOnFailure(t testing.TB) {
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		ctx, report := context.Background(), &strings.Builder{}
		pods, events := corev1.PodList{}, corev1.EventList{}
		err := errors.Join(a.List(ctx, &pods), a.List(ctx, &events, client.MatchingFields{"type": corev1.EventTypeWarning}))
		for _, pod := range pods.Items {
			fmt.Fprintf(report, "%s on %s, at %s: %s\n", pod.Name, pod.Spec.NodeName, pod.Status.PodIP, pod.Status.Phase)
			for _, c := range pod.Status.ContainerStatuses {
				log, _ := a.Clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: c.Name, TailLines: new(int64(5))}).DoRaw(ctx)
				fmt.Fprintf(report, "  %s, ready %t after %d restarts:\n%s", c.Name, c.Ready, c.RestartCount, log)
			}
		}
		for _, event := range events.Items {
			fmt.Fprintf(report, "warning of %s/%s: %s\n", event.InvolvedObject.Kind, event.InvolvedObject.Name, event.Message)
		}
		t.Logf("the cluster holds (%v):\n%s", err, report)
	})
}

// Objects returns everything in the namespace but events, by kind and name.
func (ns *NS) Objects() []unstructured.Unstructured {
	ns.t.Helper()
	objects, err := ns.objects(ns.t.Context(), func(kind schema.GroupVersionKind) bool { return kind.Kind != "Event" })
	must.Succeed(ns.t, err)
	slices.SortStableFunc(objects, func(a, b unstructured.Unstructured) int { return strings.Compare(a.GetKind(), b.GetKind()) })
	return objects
}

// Contents names every object in the namespace as Kind/name, but for events
// and what Kubernetes puts in each namespace.
func (ns *NS) Contents() []string {
	ns.t.Helper()
	var contents []string
	for _, object := range ns.Objects() {
		if name := object.GetKind() + "/" + object.GetName(); name != "ServiceAccount/default" && name != "ConfigMap/kube-root-ca.crt" {
			contents = append(contents, name)
		}
	}
	slices.Sort(contents)
	return contents
}

// WaitEmpty waits until Contents lists nothing.
func (ns *NS) WaitEmpty() {
	ns.t.Helper()
	Eventually(ns.t, "the namespace to be empty", func() error {
		if left := ns.Contents(); len(left) > 0 {
			return fmt.Errorf("it holds %v", left)
		}
		return nil
	})
}

func (ns *NS) objects(ctx context.Context, wanted func(schema.GroupVersionKind) bool) ([]unstructured.Unstructured, error) {
	served, err := Host().Clientset.Discovery().ServerPreferredNamespacedResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	var objects []unstructured.Unstructured
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, served) {
		for _, resource := range group.APIResources {
			list := &unstructured.UnstructuredList{}
			list.SetGroupVersionKind(schema.FromAPIVersionAndKind(group.GroupVersion, resource.Kind))
			if !wanted(list.GroupVersionKind()) {
				continue
			}
			// Another test may have removed the kind since, and with it every object.
			if err := Host().List(ctx, list, client.InNamespace(ns.Name)); client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
				return objects, err
			}
			objects = append(objects, list.Items...)
		}
	}
	return objects, nil
}

func toYAML(value any) string {
	text, _ := yaml.Marshal(value)
	return string(text)
}
