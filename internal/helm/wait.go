package helm

import (
	"context"
	"fmt"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"helm.sh/helm/v4/pkg/kube"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/helm/manifest"
)

const (
	firstPoll   = 50 * time.Millisecond
	longestPoll = 2 * time.Second
)

// A waitingClient is Helm's client with waits of our own. Helm's list and cache
// every object of each kind that they wait for, which a tenant can make any size.
type waitingClient struct {
	kube.Interface
	waiter waiter
}

func (c waitingClient) GetWaiter(strategy kube.WaitStrategy) (kube.Waiter, error) {
	w := c.waiter
	w.hooksOnly = strategy == kube.HookOnlyStrategy
	return w, nil
}

// A waiter polls objects one by one. The attempt's context stands for every time-out.
type waiter struct {
	attempt   context.Context
	reader    client.Reader
	hooksOnly bool
}

// Wait is asked of a chart's bundled CRDs.
func (w waiter) Wait(resources kube.ResourceList, _ time.Duration) error {
	if w.hooksOnly {
		return nil
	}
	return w.until(resources, "is not ready", func(live *manifest.Object) (bool, error) {
		if live == nil {
			return false, nil
		}
		result, err := status.Compute(live)
		return err == nil && result.Status == status.CurrentStatus, nil
	})
}

func (w waiter) WaitWithJobs(resources kube.ResourceList, timeout time.Duration) error {
	return w.Wait(resources, timeout)
}

func (w waiter) WaitForDelete(resources kube.ResourceList, _ time.Duration) error {
	return w.until(resources, "is still there", func(live *manifest.Object) (bool, error) { return live == nil, nil })
}

// WatchUntilReady waits for the hooks that run to end.
func (w waiter) WatchUntilReady(resources kube.ResourceList, _ time.Duration) error {
	return w.until(resources, "has not finished", hookEnded)
}

func hookEnded(live *manifest.Object) (bool, error) {
	var outcome string
	switch {
	case live == nil: // A Job may delete itself once it has finished.
		return true, nil
	case manifest.IsJob(live):
		conditions, _, _ := unstructured.NestedSlice(live.Object, "status", "conditions")
		for _, item := range conditions {
			if c, _ := item.(map[string]any); c["status"] == "True" && (c["type"] == "Complete" || c["type"] == "Failed") {
				outcome = fmt.Sprint(c["type"])
			}
		}
	case live.GetKind() == "Pod":
		outcome, _, _ = unstructured.NestedString(live.Object, "status", "phase")
	default:
		return true, nil
	}
	if outcome == "Failed" {
		return false, fmt.Errorf("%s failed: see its log in namespace %s", manifest.Name(live), live.GetNamespace())
	}
	return outcome == "Complete" || outcome == "Succeeded", nil
}

// until gives done each object, or nil for one that is gone, until it is content.
func (w waiter) until(resources kube.ResourceList, complaint string, done func(*manifest.Object) (bool, error)) error {
	for _, info := range resources {
		for pause := firstPoll; info.Name != ""; pause = min(2*pause, longestPoll) {
			live := &manifest.Object{}
			live.SetGroupVersionKind(info.Mapping.GroupVersionKind)
			err := w.reader.Get(w.attempt, client.ObjectKey{Namespace: info.Namespace, Name: info.Name}, live)
			if kerrors.IsNotFound(err) {
				live, err = nil, nil
			}
			// A failed read is not the object's failure, and is made again.
			if err == nil {
				if ended, err := done(live); err != nil {
					return err
				} else if ended {
					break
				}
			}
			select {
			case <-w.attempt.Done():
				return fmt.Errorf("%s %s %s", info.Mapping.GroupVersionKind.Kind, info.Name, complaint)
			case <-time.After(pause):
			}
		}
	}
	return nil
}
