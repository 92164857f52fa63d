package csi

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// AnnotationStalled, set to "true" on a namespace, holds up every attach and
// detach of its clusters' volumes, as a slow host would.
const AnnotationStalled = "sandbox.skerry.dev/stall-volumes"

// Setup runs a controller for each pod of the driver on the host, for as long
// as the pod exists. With markReady it also writes the pod's status, which is
// right only on a host that has no kubelet. The client must read past the cache.
func Setup(mgr ctrl.Manager, c client.Client, markReady bool) error {
	isDriver := predicate.NewPredicateFuncs(func(object client.Object) bool {
		pod, ok := object.(*corev1.Pod)
		return ok && flagOf(pod, "--infra-cluster-namespace") != ""
	})
	return ctrl.NewControllerManagedBy(mgr).Named("csi-driver").For(&corev1.Pod{}, builder.WithPredicates(isDriver)).
		Complete(&pods{cache: mgr.GetCache(), host: c, markReady: markReady, running: map[client.ObjectKey]context.CancelFunc{}})
}

type pods struct {
	cache     client.Reader
	host      client.Client
	markReady bool
	running   map[client.ObjectKey]context.CancelFunc
}

func (p *pods) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	pod, stop := &corev1.Pod{}, p.running[req.NamespacedName]
	if err := p.cache.Get(ctx, req.NamespacedName, pod); err != nil || pod.DeletionTimestamp != nil {
		if stop != nil {
			stop()
			delete(p.running, req.NamespacedName)
		}
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if stop == nil {
		stop, err := p.start(ctx, pod)
		if err != nil {
			// A kubelet, too, waits for a pod's Secret.
			ctrl.LoggerFrom(ctx).V(1).Info("Cannot start the driver yet", "error", err)
			return ctrl.Result{RequeueAfter: 3 * interval}, nil
		}
		p.running[req.NamespacedName] = stop
	}
	if !p.markReady || pod.Status.Phase == corev1.PodRunning {
		return ctrl.Result{}, nil
	}
	before := pod.DeepCopy()
	pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	return ctrl.Result{}, client.IgnoreNotFound(p.host.Status().Patch(ctx, pod, client.MergeFrom(before)))
}

// start runs a controller with the pod's flags and kubeconfig, until stop is called.
func (p *pods) start(ctx context.Context, pod *corev1.Pod) (stop context.CancelFunc, err error) {
	stamp, err := labels.ConvertSelectorToLabelsMap(flagOf(pod, "--infra-cluster-labels"))
	if err != nil {
		return nil, err
	}
	config, err := p.kubeconfigOf(ctx, pod)
	if err != nil {
		return nil, err
	}
	tenant, err := cluster.New(config)
	if err != nil {
		return nil, err
	}
	ctx, stop = context.WithCancel(context.WithoutCancel(ctx))
	c := controller{host: p.host, tenant: tenant.GetClient(), namespace: flagOf(pod, "--infra-cluster-namespace"), labels: stamp}
	c.stalled = func() bool {
		namespace := &corev1.Namespace{}
		return p.cache.Get(ctx, client.ObjectKey{Name: c.namespace}, namespace) == nil && namespace.Annotations[AnnotationStalled] == "true"
	}
	go func() { _ = tenant.Start(ctx) }() // The controller reports a cache that does not work.
	go c.run(ctx)
	return stop, nil
}

// kubeconfigOf reads the key of the Secret that the pod mounts.
func (p *pods) kubeconfigOf(ctx context.Context, pod *corev1.Pod) (*rest.Config, error) {
	i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Secret != nil && len(v.Secret.Items) > 0 })
	if i < 0 {
		return nil, fmt.Errorf("pod %s mounts no kubeconfig", pod.Name)
	}
	source, secret := pod.Spec.Volumes[i].Secret, &corev1.Secret{}
	if err := p.host.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: source.SecretName}, secret); err != nil {
		return nil, err
	}
	return clientcmd.RESTConfigFromKubeConfig(secret.Data[source.Items[0].Key])
}

// flagOf returns the value of a flag of the pod's first container.
func flagOf(pod *corev1.Pod, name string) string {
	for _, arg := range pod.Spec.Containers[0].Args {
		if value, found := strings.CutPrefix(arg, name+"="); found {
			return value
		}
	}
	return ""
}
