package kubevirt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
)

// kubelet runs the launcher pods of every host, and the guest in each.
type kubelet struct {
	api
	guests      *guests
	kinds       map[string]machine.Kind
	defaultKind string
}

func (k kubelet) setup(mgr ctrl.Manager) error {
	turned, launchers := builder.WithPredicates(predicate.AnnotationChangedPredicate{}), handler.EnqueueRequestsFromMapFunc(k.launchersUnder)
	return ctrl.NewControllerManagedBy(mgr).Named("kubevirt-kubelet").
		For(&corev1.Pod{}, builder.WithPredicates(predicate.NewPredicateFuncs(func(pod client.Object) bool { return isLauncher(pod) }))).
		Watches(&corev1.Namespace{}, launchers, turned).
		Watches(&virtv1.VirtualMachine{}, launchers, turned).
		WatchesRawSource(source.Channel(k.guests.breakdowns, &handler.EnqueueRequestForObject{})).
		WithOptions(controllerOptions()).Complete(k)
}

// launchersUnder finds the pods that the annotations of a namespace or a VM bear on.
func (k kubelet) launchersUnder(ctx context.Context, owner client.Object) (requests []ctrl.Request) {
	pods := &corev1.PodList{}
	// A cache that has started does not fail.
	_ = k.cache.List(ctx, pods, client.InNamespace(cmp.Or(owner.GetNamespace(), owner.GetName())), client.UnsafeDisableDeepCopy)
	for _, pod := range pods.Items {
		if isLauncher(&pod) && (owner.GetNamespace() == "" || instanceKey(&pod).Name == owner.GetName()) {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&pod)})
		}
	}
	return requests
}

func (k kubelet) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	pod := &corev1.Pod{}
	err := k.cache.Get(ctx, req.NamespacedName, pod)
	if client.IgnoreNotFound(err) != nil {
		return outcome(0, err)
	}
	if err != nil || pod.DeletionTimestamp != nil || hasEnded(pod) {
		err := k.guests.remove(req.NamespacedName)
		if err == nil && pod.DeletionTimestamp != nil {
			err = k.client.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
		}
		return outcome(0, client.IgnoreNotFound(err))
	}
	overrides, err := overridesOf(ctx, k.cache, instanceKey(pod))
	if err != nil {
		return outcome(0, err)
	}

	before := pod.Status.DeepCopy()
	var again time.Duration
	if pod.Spec.NodeName == "" {
		err = k.hold(ctx, pod, overrides)
	} else if err = k.run(ctx, pod, overrides); pod.Status.Phase == corev1.PodPending {
		again = retryInterval
	}
	if err == nil && !equality.Semantic.DeepEqual(*before, pod.Status) {
		err = k.client.Status().Update(ctx, pod)
	}
	return outcome(again, err)
}

// run gives a bound pod its guest, and keeps that as the annotations say.
func (k kubelet) run(ctx context.Context, pod *corev1.Pod, overrides overrides) error {
	key, instance := client.ObjectKeyFromObject(pod), pod.Labels[virtv1.CreatedByLabel]
	starting, isTarget := pod.Status.Phase == corev1.PodPending, metav1.HasLabel(pod.ObjectMeta, virtv1.MigrationJobLabel)
	if starting && isTarget && overrides.get(AnnotationMigration) != "stuck" {
		k.guests.move(instance, key, overrides.on(AnnotationKeepsAddresses))
	}
	guest := k.guests.in(key)
	if guest == nil && starting && !isTarget {
		kind, spec, err := k.assemble(ctx, pod, overrides)
		var pull pullError
		switch {
		case errors.As(err, &pull):
			setWaiting(pod, reasonImagePull, pull.Error())
			return nil
		case apierrors.IsNotFound(err):
			setWaiting(pod, "ContainerCreating", "")
			return nil
		case errors.Is(err, errCannotStart):
			setEnded(pod, err)
			return nil
		case err != nil:
			return err
		}
		guest = k.guests.add(instance, key, kind, spec)
	}
	if guest == nil {
		return nil // The guest is in the other pod of a migration.
	}
	if address, err := guest.sync(overrides); err != nil {
		setEnded(pod, err)
	} else {
		setRunning(pod, address)
	}
	return nil
}

func (k kubelet) assemble(ctx context.Context, pod *corev1.Pod, overrides overrides) (machine.Kind, machine.Spec, error) {
	name := cmp.Or(overrides.get(AnnotationMachine), k.defaultKind)
	kind, known := k.kinds[name]
	if !known {
		return nil, machine.Spec{}, fmt.Errorf("%w: %s is %q, and must be %s or %s", errCannotStart, AnnotationMachine, name, Real, Simulated)
	}
	vmi := &virtv1.VirtualMachineInstance{}
	if err := k.cache.Get(ctx, instanceKey(pod), vmi); err != nil {
		return nil, machine.Spec{}, err
	}
	spec, err := machineOf(ctx, k.client, vmi, overrides.get(AnnotationFault))
	spec.Volumes = k.volumesOf(instanceKey(pod))
	return kind, spec, err
}

func instanceKey(pod *corev1.Pod) client.ObjectKey {
	return client.ObjectKey{Namespace: pod.Namespace, Name: pod.Annotations[virtv1.DomainAnnotation]}
}
