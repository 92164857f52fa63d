package kube

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/safeyaml"
)

// Apply applies objects on the server's side, in order.
func Apply(ctx context.Context, c client.Client, objects ...*unstructured.Unstructured) error {
	for _, object := range objects {
		config := client.ApplyConfigurationFromUnstructured(object.DeepCopy())
		if err := c.Apply(ctx, config, client.FieldOwner("sandbox"), client.ForceOwnership); err != nil {
			return fmt.Errorf("cannot apply %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

// ApplyYAML applies each document of a manifest.
func ApplyYAML(ctx context.Context, c client.Client, text string) error {
	objects, err := safeyaml.ReadObjects(safeyaml.Stdin, strings.NewReader(text))
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := Apply(ctx, c, object.Unstructured); err != nil {
			return err
		}
	}
	return nil
}

// Retry calls try until it succeeds. If ctx ends first, it returns the last
// failure that was not the deadline's own.
func Retry(ctx context.Context, what string, try func() error) error {
	var last error
	for {
		err := try()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			if last == nil || last.Error() != err.Error() {
				klog.FromContext(ctx).Info("Waiting", "for", what, "because", fmt.Sprintf("%.300s", err))
			}
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting for %s: %w", what, last)
		case <-time.After(200 * time.Millisecond):
		}
	}
}
