package bench

import (
	"context"
	"flag"
	"fmt"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

var wantTimeline = flag.Bool("timeline", false, "print each change to a benchmark's cluster and its parts")

// timeline prints where a cluster's time and the breaker's events go, until it is stopped.
func timeline(b *testing.B, ns *harness.NS) (stop func()) {
	if !*wantTimeline {
		return func() {}
	}
	ctx, cancel := context.WithCancel(b.Context())
	var watches sync.WaitGroup
	began := time.Now()
	for _, kind := range []schema.GroupVersionKind{
		v1alpha1.GroupVersion.WithKind("KubernetesCluster"),
		infra.GroupVersion.WithKind("ControlPlane"), infra.GroupVersion.WithKind("NodePool"),
		infra.GroupVersion.WithKind("GPUDevice"), infra.GroupVersion.WithKind("Addon"),
		virtv1.VirtualMachineGroupVersionKind,
	} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind)
		changes, err := harness.Host().Watch(ctx, list, client.InNamespace(ns.Name))
		must.Succeed(b, err)
		watches.Go(func() {
			for change := range changes.ResultChan() {
				if object, ok := change.Object.(*unstructured.Unstructured); ok {
					fmt.Printf("%6.2f s  %-8s %s %s  %s\n", time.Since(began).Seconds(), change.Type, kind.Kind, object.GetName(), standing(object))
				}
			}
		})
	}
	return func() {
		cancel()
		watches.Wait()
	}
}

func standing(object *unstructured.Unstructured) string {
	var fields struct {
		Status struct {
			Message    string             `json:"message"`
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &fields); err != nil {
		return err.Error()
	}
	ready := meta.FindStatusCondition(fields.Status.Conditions, "Ready")
	if ready == nil {
		return fields.Status.Message
	}
	return fmt.Sprintf("Ready=%s %.90s %s", ready.Status, ready.Message, fields.Status.Message)
}
