// Package loadbalancer copies the address of a LoadBalancer Service on the host
// to the tenant's Service that it mirrors. KubeVirt's cloud provider looks for
// one only in the first five minutes, so a later one would never arrive.
package loadbalancer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
)

// The cloud provider's labels on a host Service, which name the tenant's.
const (
	labelName      = "cluster.x-k8s.io/tenant-service-name"
	labelNamespace = "cluster.x-k8s.io/tenant-service-namespace"
)

const timeout = 30 * time.Second

// A reconciler's requests name ControlPlanes.
type reconciler struct {
	setup.Options
	kube  client.Client
	scope scope.Scope
}

// Setup adds the controller.
func Setup(mgr manager.Manager, o setup.Options, s scope.Scope) error {
	r, requeue := reconciler{o, mgr.GetClient(), s}, &setup.Requeuer{}
	limiter := o.LimitPerTenant(r, requeue, func(_ context.Context, request reconcile.Request) client.ObjectKey { return request.NamespacedName })
	return builder.ControllerManagedBy(mgr).
		Named("loadbalancer-"+s.Name).
		WithOptions(o.ControllerOptions()).
		For(s.ControlPlanes.New(), builder.WithPredicates(setup.Changed(func(old, cp scope.ControlPlane) bool { return active(old) != active(cp) }))).
		WatchesRawSource(o.Hosts.Watch(host.Shared, &corev1.Service{}, s.ControlPlanes.ByHostLabel(r.kube, names.LabelMadeFor))).
		WatchesRawSource(requeue.Source(s)).
		Complete(limiter)
}

func active(cp scope.ControlPlane) bool {
	return cp.Observation().Serving && !meta.WasDeleted(cp) && !setup.Paused(cp) && setup.Policies(cp).ShouldUpdate()
}

func (r reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cp, err := r.scope.ControlPlanes.Get(ctx, r.kube, request.NamespacedName)
	if err != nil || !active(cp) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	h, err := r.Hosts.Connect(ctx, cp)
	if err != nil {
		return reconcile.Result{}, err
	}
	mirrors := &corev1.ServiceList{}
	if err := h.Shared.List(ctx, mirrors, client.InNamespace(cp.HostNamespace()), client.MatchingLabels{names.LabelMadeFor: names.OnHost(cp)}); err != nil || len(mirrors.Items) == 0 {
		return reconcile.Result{}, err
	}
	tenant, err := r.Tenants.Connect(ctx, h, cp)
	if err != nil {
		return reconcile.Result{}, err
	}
	for _, mirror := range mirrors.Items {
		err = errors.Join(err, copyAddress(ctx, &mirror, tenant.Clientset.CoreV1()))
	}
	return reconcile.Result{}, err
}

func copyAddress(ctx context.Context, mirror *corev1.Service, tenant corev1client.ServicesGetter) error {
	name, services := mirror.Labels[labelName], tenant.Services(mirror.Labels[labelNamespace])
	if name == "" || len(mirror.Status.LoadBalancer.Ingress) == 0 {
		return nil
	}
	service, err := services.Get(ctx, name, metav1.GetOptions{})
	if err == nil && mirrors(mirror, service) && !equality.Semantic.DeepEqual(service.Status.LoadBalancer, mirror.Status.LoadBalancer) {
		service.Status.LoadBalancer = mirror.Status.LoadBalancer
		_, err = services.UpdateStatus(ctx, service, metav1.UpdateOptions{FieldManager: host.FieldOwner})
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot give the tenant the address of Service %s: %w", mirror.Name, err)
	}
	return nil
}

// mirrors tells a Service from a later one of the same name: a mirror is named after the UID.
func mirrors(mirror, service *corev1.Service) bool {
	return service.Spec.Type == corev1.ServiceTypeLoadBalancer && strings.HasPrefix("a"+strings.ReplaceAll(string(service.UID), "-", ""), mirror.Name)
}
