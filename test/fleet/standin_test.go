package fleet

import (
	"context"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/node/cloudinit"
	"github.com/skerry-dev/skerry/test/must"
)

func (r *rig) startStandIns(t testing.TB) {
	mgr, err := ctrl.NewManager(r.hostServer.Config, ctrl.Options{
		Scheme: r.host.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true), MaxConcurrentReconciles: 4},
	})
	must.Succeed(t, err)
	specs := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	must.Succeed(t, errors.Join(
		ctrl.NewControllerManagedBy(mgr).For(&kamaji.TenantControlPlane{}, specs).Complete(reconcile.AsReconciler(mgr.GetClient(), standIn[*kamaji.TenantControlPlane](r.serve))),
		ctrl.NewControllerManagedBy(mgr).For(&virtv1.VirtualMachine{}, specs).Complete(reconcile.Func(r.boot)),
	))
	r.cache = mgr.GetCache()
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(t.Context()) }()
	t.Cleanup(func() { must.Succeed(t, <-stopped) })
	mgr.GetCache().WaitForCacheSync(t.Context())
}

type standIn[T client.Object] func(context.Context, T) error

func (s standIn[T]) Reconcile(ctx context.Context, object T) (reconcile.Result, error) {
	return reconcile.Result{}, s(ctx, object)
}

// serve writes what Kamaji writes of a control plane that is up.
func (r *rig) serve(ctx context.Context, tcp *kamaji.TenantControlPlane) error {
	d, ca, admin := r.proxy(tcp.Namespace), tcp.Name+"-ca", kamaji.AdminSecret(tcp.Name)
	for name, data := range map[string]map[string][]byte{ca: {kamaji.KeyCACertificate: r.ca.Cert}, admin: {kamaji.KeySuperAdmin: d.kubeconfig}} {
		meta := metav1.ObjectMeta{Namespace: tcp.Namespace, Name: name, Labels: map[string]string{kamaji.LabelName: tcp.Name}}
		if err := r.host.Create(ctx, &corev1.Secret{ObjectMeta: meta, Data: data}); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return r.host.Status().Patch(ctx, tcp, mergePatch(`{"status": {"observedGeneration": %d, "controlPlaneEndpoint": %q,
		"kubeconfig": {"admin": {"secretName": %q}}, "certificates": {"ca": {"secretName": %q}},
		"kubernetesResources": {"version": {"version": %q, "status": "Ready"}}}}`,
		tcp.Generation, d.Listener.Addr(), admin, ca, tcp.Spec.Kubernetes.Version))
}

// boot gives a VM a running instance and a Ready Node, and ends the instance with the VM.
func (r *rig) boot(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	vm, vmi := &virtv1.VirtualMachine{}, &virtv1.VirtualMachineInstance{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name}}
	err := r.cache.Get(ctx, request.NamespacedName, vm)
	if apierrors.IsNotFound(err) {
		return reconcile.Result{}, client.IgnoreNotFound(r.host.Delete(ctx, vmi))
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	vmi.Labels, vmi.Spec = vm.Spec.Template.ObjectMeta.Labels, vm.Spec.Template.Spec
	vmi.Status = virtv1.VirtualMachineInstanceStatus{Phase: virtv1.Running, NodeName: "host"}
	return reconcile.Result{}, errors.Join(
		client.IgnoreAlreadyExists(r.host.Create(ctx, vmi)),
		r.host.Status().Patch(ctx, vm, mergePatch(`{"status": {"created": true, "ready": true, "printableStatus": "Running"}}`)),
		client.IgnoreAlreadyExists(r.tenants.Create(ctx, nodeOf(vm))),
	)
}

func nodeOf(vm *virtv1.VirtualMachine) *corev1.Node {
	size := kubevirt.Footprint(vm)
	room := cloudinit.Allocatable(*size.Cpu(), *size.Memory(), *size.StorageEphemeral())
	if gpus := len(vm.Spec.Template.Spec.Domain.Devices.GPUs); gpus > 0 {
		room[gpuResource] = *resource.NewQuantity(int64(gpus), resource.DecimalSI)
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: vm.Name, Labels: map[string]string{labelTenant: vm.Namespace, corev1.LabelHostname: vm.Name}},
		Spec:       corev1.NodeSpec{ProviderID: cloudinit.ProviderID(vm.Name)},
		Status:     corev1.NodeStatus{Capacity: room, Allocatable: room},
	}
	for _, c := range []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse}, {Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse}, {Type: corev1.NodeReady, Status: corev1.ConditionTrue},
	} {
		c.Reason, c.LastTransitionTime = "Simulated", metav1.Now()
		node.Status.Conditions = append(node.Status.Conditions, c)
	}
	return node
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(client.Merge.Type(), fmt.Appendf(nil, format, args...))
}
