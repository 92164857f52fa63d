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

// catchUp is how long a cache gets to show a write before the pool is planned again.
const catchUp = 250 * time.Millisecond

// errOvertaken means that the world moved after the plan was made.
var errOvertaken = errors.New("the plan is out of date")

// Create takes the plan's steps.
func (p *pass) Create(ctx context.Context, _ scope.NodePool) (managed.ExternalCreation, error) {
	return managed.ExternalCreation{}, p.apply(ctx)
}

// Update takes the plan's steps.
func (p *pass) Update(ctx context.Context, _ scope.NodePool) (managed.ExternalUpdate, error) {
	err := p.apply(ctx)
	if err != nil {
		p.refuse(infra.StageRollout, err)
	}
	return managed.ExternalUpdate{}, err
}

// Delete takes the plan's steps.
func (p *pass) Delete(ctx context.Context, _ scope.NodePool) (managed.ExternalDelete, error) {
	return managed.ExternalDelete{}, p.apply(ctx)
}

// apply stops at the first failed step that later ones rely on. A tenant can
// make the others fail at will, so they hold up nothing.
func (p *pass) apply(ctx context.Context) error {
	// A node gets its roles and taints before it is counted on.
	failures := []error{p.dress(ctx)}

	// Sweeps go first: a VM that was never made leaves its name to the next.
	isSweep := func(s rollout.Step) bool { return s.Action == rollout.Sweep }
	for _, step := range p.plan.Steps {
		if isSweep(step) {
			failures = append(failures, p.sweep(ctx, step.Machine))
		}
	}
	for _, step := range slices.DeleteFunc(slices.Clone(p.plan.Steps), isSweep) {
		err := p.take(ctx, step)
		failures = append(failures, err)
		if err != nil && step.Action != rollout.Drain && step.Action != rollout.Stop {
			break
		}
	}

	for _, err := range failures {
		if apierrors.IsConflict(err) || errors.Is(err, errOvertaken) {
			p.wakeIn(catchUp)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) take(ctx context.Context, step rollout.Step) error {
	switch step.Action {
	case rollout.Create:
		return p.create(ctx, step.Record)
	case rollout.Drain, rollout.Stop:
		return p.drain(ctx, step.Machine, step.Action == rollout.Stop)
	case rollout.Delete:
		return p.remove(ctx, step)
	case rollout.ExtendToken:
		if err := p.extendToken(ctx, step.Machine, step.Record.TokenExpires); err != nil {
			return err
		}
	case rollout.RevokeToken:
		if err := p.revokeToken(ctx, step.Machine); err != nil {
			return err
		}
	default:
	}
	if err := p.record(ctx, step); err != nil {
		return err
	}
	if step.Action == rollout.Retire {
		p.events.Event(p.resource, event.Normal(event.Reason(step.Record.Retirement.Reason), fmt.Sprintf("Node %s leaves: %s", step.Machine, step.Why)))
	}
	return nil
}

// record writes a step's record on its VM, unless the VM has changed since it was read.
func (p *pass) record(ctx context.Context, step rollout.Step) error {
	read := p.world.Fleet.VM(step.Machine)
	vm := read.DeepCopy()
	kubevirt.SetRecord(vm, step.Record)
	err := p.host.Client.Patch(ctx, vm, client.MergeFromWithOptions(read, client.MergeFromWithOptimisticLock{}))
	if apierrors.IsNotFound(err) {
		return errOvertaken
	}
	if err != nil {
		return fmt.Errorf("cannot annotate VM %s: %w", vm.Name, err)
	}
	// The list is our own. Only what its items point to belongs to the cache.
	*read = *vm
	return nil
}

func (p *pass) remove(ctx context.Context, step rollout.Step) error {
	vm := p.world.Fleet.VM(step.Machine)
	if err := p.host.Client.Delete(ctx, vm.DeepCopy(), client.Preconditions{UID: &vm.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot delete VM %s: %w", vm.Name, err)
	}
	if step.Why != "" {
		p.events.Event(p.resource, event.Warning("GaveUpWaiting", fmt.Errorf("deleted VM %s although %s", vm.Name, step.Why)))
	}
	return nil
}

// sweep deletes a machine's Secret last, since that is how we know of the rest.
func (p *pass) sweep(ctx context.Context, machine string) error {
	if p.tenant != nil {
		if err := p.revokeToken(ctx, machine); err != nil {
			return err
		}
		if err := p.releaseVolumes(ctx, machine); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cannot release the volumes of Node %s: %w", machine, briefly(err))
		}
		if err := p.tenant.Clientset.CoreV1().Nodes().Delete(ctx, machine, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cannot delete Node %s: %w", machine, briefly(err))
		}
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: p.pool.Namespace, Name: machine}}
	if err := p.host.Client.Delete(ctx, secret); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot delete Secret %s: %w", machine, err)
	}
	p.world.Fleet.Secrets = slices.DeleteFunc(p.world.Fleet.Secrets, func(name string) bool { return name == machine })
	if p.world.Mode != rollout.Run {
		p.wakeIn(catchUp) // Secrets are not watched.
	}
	return nil
}

// dress patches, because the Nodes that we hold are trimmed. Taints are one
// list for all their writers, so the patch is conditional.
func (p *pass) dress(ctx context.Context) error {
	var first error
	for _, node := range p.undressed {
		patch, err := client.MergeFromWithOptions(p.world.Nodes[node.Name], client.MergeFromWithOptimisticLock{}).Data(node)
		if err == nil {
			err = p.patchNode(ctx, node.Name, patch)
		}
		if err != nil && first == nil {
			first = fmt.Errorf("cannot set the labels and taints of Node %s: %w", node.Name, err)
		}
	}
	return first
}

func (p *pass) patchNode(ctx context.Context, name string, patch json.RawMessage) error {
	_, err := p.tenant.Clientset.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	return briefly(client.IgnoreNotFound(err))
}

// maxTenantWords bounds how much of a tenant's error reaches status and events.
const maxTenantWords = 300

type briefError struct{ error }

func (e briefError) Error() string { return fmt.Sprintf("%.*s", maxTenantWords, e.error.Error()) }
func (e briefError) Unwrap() error { return e.error }

func briefly(err error) error {
	if err == nil {
		return nil
	}
	return briefError{err}
}
