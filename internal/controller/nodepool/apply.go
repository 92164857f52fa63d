package nodepool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
	"github.com/skerry-dev/skerry/internal/scope"
)

// cacheDelay is how long a cache gets to show a write before the pool is planned again.
const cacheDelay = 250 * time.Millisecond

// errStalePlan means that the state moved after the plan was made.
var errStalePlan = errors.New("the plan is out of date")

// Create takes the plan's steps.
func (e *external) Create(ctx context.Context, _ scope.NodePool) (managed.ExternalCreation, error) {
	return managed.ExternalCreation{}, e.apply(ctx)
}

// Update takes the plan's steps.
func (e *external) Update(ctx context.Context, _ scope.NodePool) (managed.ExternalUpdate, error) {
	err := e.apply(ctx)
	if err != nil {
		e.setUnready(infra.StageRollout, err)
	}
	return managed.ExternalUpdate{}, err
}

// Delete takes the plan's steps.
func (e *external) Delete(ctx context.Context, _ scope.NodePool) (managed.ExternalDelete, error) {
	return managed.ExternalDelete{}, e.apply(ctx)
}

// apply stops at the first failed step that later ones rely on. A tenant can
// make the others fail at will, so they hold up nothing.
func (e *external) apply(ctx context.Context) error {
	var failures []error
	steps := slices.Clone(e.plan.Steps)
	takeAll := func(action rollout.Action) {
		steps = slices.DeleteFunc(steps, func(step rollout.Step) bool {
			if step.Action == action {
				failures = append(failures, e.take(ctx, step))
			}
			return step.Action == action
		})
	}
	// A tenant's webhooks can use up a reconcile's time, and must not keep a reclaimed VM that way.
	takeAll(rollout.Delete)
	if errors.Join(failures...) != nil {
		steps = nil
	}
	// A node gets its roles and taints before it is counted on.
	failures = append(failures, e.syncNodes(ctx), e.syncLaunchers(ctx))
	// A VM that was never made leaves its name to the next.
	takeAll(rollout.Sweep)
	for _, step := range steps {
		err := e.take(ctx, step)
		failures = append(failures, err)
		if err != nil && !slices.Contains([]rollout.Action{rollout.Cordon, rollout.Drain, rollout.Stop}, step.Action) {
			break
		}
	}

	for _, err := range failures {
		if apierrors.IsConflict(err) || errors.Is(err, errStalePlan) {
			e.requeueAfter(cacheDelay)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (e *external) take(ctx context.Context, step rollout.Step) error {
	switch step.Action {
	case rollout.Create:
		return e.create(ctx, step.Record)
	case rollout.Cordon:
		return e.cordon(ctx, step.Machine)
	case rollout.Drain, rollout.Stop:
		return e.drain(ctx, step.Machine, step.Action == rollout.Stop)
	case rollout.Sweep:
		return e.sweep(ctx, step.Machine)
	case rollout.Delete:
		return e.remove(ctx, step)
	case rollout.ExtendToken:
		if err := e.extendToken(ctx, step.Machine, step.Record.TokenExpires); err != nil {
			return err
		}
	case rollout.RevokeToken:
		if err := e.revokeToken(ctx, step.Machine); err != nil {
			return err
		}
	default:
	}
	if err := e.record(ctx, step); err != nil {
		return err
	}
	if step.Action == rollout.Retire {
		e.events.Event(e.resource, event.Normal(event.Reason(step.Record.Retirement.Reason), fmt.Sprintf("Node %s leaves: %s", step.Machine, step.Why)))
	}
	return nil
}

// record writes a step's record on its VM, unless the VM has changed since it was read.
func (e *external) record(ctx context.Context, step rollout.Step) error {
	read := e.state.Fleet.VM(step.Machine)
	vm := read.DeepCopy()
	kubevirt.SetRecord(vm, step.Record)
	err := e.host.Client.Patch(ctx, vm, client.MergeFromWithOptions(read, client.MergeFromWithOptimisticLock{}))
	if apierrors.IsNotFound(err) {
		return errStalePlan
	}
	if err != nil {
		return fmt.Errorf("cannot annotate VM %s: %w", vm.Name, err)
	}
	// The list is our own. Only what its items point to belongs to the cache.
	*read = *vm
	return nil
}

func (e *external) remove(ctx context.Context, step rollout.Step) error {
	vm := e.state.Fleet.VM(step.Machine)
	if err := e.host.Client.Delete(ctx, vm.DeepCopy(), client.Preconditions{UID: &vm.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot delete VM %s: %w", vm.Name, err)
	}
	if step.Why != "" {
		e.events.Event(e.resource, event.Warning("GaveUpWaiting", fmt.Errorf("deleted VM %s although %s", vm.Name, step.Why)))
	}
	return nil
}

// sweep deletes a machine's Secret last, since that is how we know of the rest.
func (e *external) sweep(ctx context.Context, machine string) error {
	if e.tenant != nil {
		if err := e.revokeToken(ctx, machine); err != nil {
			return err
		}
		if err := e.releaseVolumes(ctx, machine); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cannot release the volumes of Node %s: %w", machine, truncated(err))
		}
		if err := e.tenant.Clientset.CoreV1().Nodes().Delete(ctx, machine, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cannot delete Node %s: %w", machine, truncated(err))
		}
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: e.pool.Namespace, Name: machine}}
	if err := e.host.Client.Delete(ctx, secret); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot delete Secret %s: %w", machine, err)
	}
	e.state.Fleet.Secrets = slices.DeleteFunc(e.state.Fleet.Secrets, func(name string) bool { return name == machine })
	if e.state.Mode != rollout.Run {
		e.requeueAfter(cacheDelay) // Secrets are not watched.
	}
	return nil
}

// syncNodes patches, because the Nodes that we hold are trimmed. Taints are one
// list for all their writers, so the patch is conditional.
func (e *external) syncNodes(ctx context.Context) error {
	var first error
	for _, node := range e.unsynced {
		patch, err := client.MergeFromWithOptions(e.state.Nodes[node.Name], client.MergeFromWithOptimisticLock{}).Data(node)
		if err == nil {
			err = e.patchNode(ctx, node.Name, patch)
		}
		if err != nil && first == nil {
			first = fmt.Errorf("cannot set the labels and taints of Node %s: %w", node.Name, err)
		}
	}
	return first
}

func (e *external) patchNode(ctx context.Context, name string, patch json.RawMessage) error {
	_, err := e.tenant.Clientset.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	return truncated(client.IgnoreNotFound(err))
}

// maxTenantError bounds how much of a tenant's error reaches status and events.
const maxTenantError = 300

type truncatedError struct{ error }

func (e truncatedError) Error() string { return fmt.Sprintf("%.*s", maxTenantError, e.error.Error()) }
func (e truncatedError) Unwrap() error { return e.error }

func truncated(err error) error {
	if err == nil {
		return nil
	}
	return truncatedError{err}
}
