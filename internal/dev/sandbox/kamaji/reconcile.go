package kamaji

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	api "github.com/skerry-dev/skerry/internal/host/kamaji"
)

type reconciler struct {
	Options
	client  client.Client
	storeCA pki.Pair
	// seeded holds, for each control plane, a checksum of what its tenant was last given.
	seeded sync.Map
}

func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	tcp := &api.TenantControlPlane{}
	if err := r.client.Get(ctx, req.NamespacedName, tcp); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if _, paused := tcp.Annotations[annotationPaused]; paused {
		return ctrl.Result{}, nil
	}
	// Deletion, too, stalls without the DataStore.
	store := &api.DataStore{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: tcp.Spec.DataStore}, store); err != nil || !store.Status.Ready {
		return ctrl.Result{}, cmp.Or(err, errors.New("the DataStore is not ready"))
	}
	if !tcp.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, r.finalize(ctx, tcp)
	}
	if err := r.changeFinalizer(ctx, tcp, controllerutil.AddFinalizer, finalizer); err != nil {
		return ctrl.Result{}, err
	}

	before := tcp.DeepCopy()
	issued, err := r.converge(ctx, tcp)
	if !equality.Semantic.DeepEqual(before.Status, tcp.Status) {
		err = errors.Join(err, r.client.Status().Patch(ctx, tcp, client.MergeFrom(before)))
	}
	if tcp.Status.Kubernetes.Version.Status == api.StateSleeping {
		r.seeded.Delete(tcp.UID) // Kamaji writes to a tenant again when it wakes.
	}
	// As with Kamaji, a control plane is Ready before a node can join it.
	if err == nil && tcp.Status.Kubernetes.Version.Status == api.StateReady {
		err = r.seed(ctx, tcp, issued.ca)
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: max(time.Until(issued.renewal), time.Second)}, nil
}

// converge writes the control plane's objects, and fills in its status as it goes.
func (r *reconciler) converge(ctx context.Context, tcp *api.TenantControlPlane) (*issuer, error) {
	if running := tcp.Status.Kubernetes.Version.Version; running != "" {
		if err := checkStep(running, tcp.Spec.Kubernetes.Version); err != nil {
			return nil, err
		}
	}
	service := &corev1.Service{}
	if err := r.own(ctx, tcp, tcp.Name, "service", service, func() error { shapeService(tcp, service); return nil }); err != nil {
		return nil, err
	}
	address, err := reportService(tcp, service)
	if err != nil {
		return nil, err
	}
	issued, err := r.issue(ctx, tcp, address)
	if err != nil {
		return nil, err
	}
	deployment := &appsv1.Deployment{}
	if err := r.own(ctx, tcp, tcp.Name, "deployment", deployment, func() error {
		shapeDeployment(tcp, address, checksum(issued.mounted), deployment)
		return nil
	}); err != nil {
		return nil, err
	}
	reportDeployment(tcp, deployment)
	tcp.Status.ObservedGeneration = tcp.Generation
	return issued, nil
}

// own creates or updates an object that goes with the control plane.
func (r *reconciler) own(ctx context.Context, tcp *api.TenantControlPlane, name, component string, object client.Object, shape func() error) error {
	object.SetNamespace(tcp.Namespace)
	object.SetName(name)
	_, err := controllerutil.CreateOrUpdate(ctx, r.client, object, func() error {
		addMetadata(object, api.Metadata{Labels: labels(tcp, component)})
		return cmp.Or(shape(), controllerutil.SetControllerReference(tcp, object, r.client.Scheme()))
	})
	if err != nil {
		return fmt.Errorf("cannot write the %s: %w", component, err)
	}
	return nil
}

// finalize erases the tenant's data. The garbage collector takes the objects.
func (r *reconciler) finalize(ctx context.Context, tcp *api.TenantControlPlane) error {
	if !controllerutil.ContainsFinalizer(tcp, finalizer) {
		return nil
	}
	r.Processes.Remove(processes(client.ObjectKeyFromObject(tcp)))
	r.seeded.Delete(tcp.UID)
	if err := kube.Erase(ctx, schema(tcp)); err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: tcp.Namespace, Name: tcp.Name + "-" + datastoreConfig}}
	if err := r.client.Get(ctx, client.ObjectKeyFromObject(secret), secret); client.IgnoreNotFound(err) != nil {
		return err
	}
	if err := r.changeFinalizer(ctx, secret, controllerutil.RemoveFinalizer, secretFinalizer); err != nil {
		return err
	}
	return r.changeFinalizer(ctx, tcp, controllerutil.RemoveFinalizer, finalizer)
}

func (r *reconciler) changeFinalizer(ctx context.Context, object client.Object, change func(client.Object, string) bool, name string) error {
	before, _ := object.DeepCopyObject().(client.Object)
	if !change(object, name) {
		return nil
	}
	return r.client.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// schema is not checked for being unique, as it is not by Kamaji.
func schema(tcp *api.TenantControlPlane) string {
	return cmp.Or(tcp.Spec.DataStoreSchema, string(tcp.UID))
}
