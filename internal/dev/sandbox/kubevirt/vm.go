package kubevirt

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// vmController keeps one instance for each VM that should run.
type vmController struct{ api }

func (r vmController) setup(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("kubevirt-vm").
		For(&virtv1.VirtualMachine{}).Owns(&virtv1.VirtualMachineInstance{}).
		WithOptions(controllerOptions()).Complete(r)
}

func (r vmController) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	vm, vmi := &virtv1.VirtualMachine{}, &virtv1.VirtualMachineInstance{}
	if err := r.cache.Get(ctx, req.NamespacedName, vm); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	reader := r.cache
	if vm.DeletionTimestamp != nil {
		reader = r.client // An instance that the cache lacks would be orphaned.
	}
	if err := reader.Get(ctx, req.NamespacedName, vmi); apierrors.IsNotFound(err) {
		vmi = nil
	} else if err != nil {
		return outcome(0, err)
	}

	switch {
	case vm.DeletionTimestamp != nil && vmi == nil:
		controllerutil.RemoveFinalizer(vm, virtv1.VirtualMachineControllerFinalizer)
		return outcome(0, r.client.Update(ctx, vm))
	case vm.DeletionTimestamp == nil && controllerutil.AddFinalizer(vm, virtv1.VirtualMachineControllerFinalizer):
		metav1.SetMetaDataAnnotation(&vm.ObjectMeta, virtv1.ControllerAPILatestVersionObservedAnnotation, "v1")
		metav1.SetMetaDataAnnotation(&vm.ObjectMeta, virtv1.ControllerAPIStorageVersionObservedAnnotation, "v1")
		return outcome(0, r.client.Update(ctx, vm))
	}

	before := vm.Status.DeepCopy()
	countFailure(vm, vmi, time.Now())
	again, failure := r.drive(ctx, vm, vmi)
	if apierrors.IsAlreadyExists(failure) || apierrors.IsConflict(failure) || apierrors.IsNotFound(failure) {
		return outcome(0, failure)
	}
	setVMStatus(vm, vmi, failure)
	if !equality.Semantic.DeepEqual(*before, vm.Status) {
		if err := r.client.Status().Update(ctx, vm); err != nil {
			return outcome(0, err)
		}
	}
	return outcome(again, failure)
}

// drive starts or stops the instance, and says when to look again.
func (r vmController) drive(ctx context.Context, vm *virtv1.VirtualMachine, vmi *virtv1.VirtualMachineInstance) (time.Duration, error) {
	strategy, err := vm.RunStrategy()
	if err != nil {
		return 0, err
	}
	restarts := strategy == virtv1.RunStrategyAlways || strategy == virtv1.RunStrategyRerunOnFailure
	switch {
	case vmi == nil && (restarts || strategy == virtv1.RunStrategyOnce):
		if failure := vm.Status.StartFailure; failure != nil && time.Until(failure.RetryAfterTimestamp.Time) > 0 {
			return retryInterval, nil
		}
		return 0, r.start(ctx, vm)
	case vmi == nil || vmi.DeletionTimestamp != nil:
		return 0, nil
	case vm.DeletionTimestamp != nil || strategy == virtv1.RunStrategyHalted || restarts && vmi.IsFinal():
		return 0, r.client.Delete(ctx, vmi, client.Preconditions{UID: &vmi.UID})
	case syncHotplugged(&vmi.Spec, &vm.Spec.Template.Spec):
		return 0, r.client.Update(ctx, vmi)
	}
	return 0, nil
}

func (r vmController) start(ctx context.Context, vm *virtv1.VirtualMachine) error {
	template := vm.Spec.Template.DeepCopy()
	switch {
	case vm.Spec.Instancetype != nil:
		return errors.New("the sandbox has no instancetype " + vm.Spec.Instancetype.Name)
	case guestMemory(template.Spec.Domain) == 0:
		return errors.New("the instance is refused: it asks for no memory")
	}
	owner := []metav1.OwnerReference{*metav1.NewControllerRef(vm, virtv1.VirtualMachineGroupVersionKind)}
	for _, volume := range vm.Spec.DataVolumeTemplates {
		meta := metav1.ObjectMeta{Namespace: vm.Namespace, Name: volume.Name, Labels: volume.Labels, OwnerReferences: owner}
		if err := r.client.Create(ctx, &cdiv1.DataVolume{ObjectMeta: meta, Spec: volume.Spec}); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	if template.Spec.EvictionStrategy == nil {
		config, err := settings(ctx, r.cache)
		if err != nil {
			return err
		}
		template.Spec.EvictionStrategy = config.EvictionStrategy
	}
	return r.client.Create(ctx, &virtv1.VirtualMachineInstance{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: vm.Namespace, Name: vm.Name, Labels: template.ObjectMeta.Labels, Annotations: template.ObjectMeta.Annotations,
			OwnerReferences: owner, Finalizers: []string{instanceFinalizer},
		},
		Spec: template.Spec,
	})
}

// countFailure backs off from instances that end before they run.
func countFailure(vm *virtv1.VirtualMachine, vmi *virtv1.VirtualMachineInstance, now time.Time) {
	last := vm.Status.StartFailure
	switch {
	case vmi == nil:
	case hasRun(vmi):
		vm.Status.StartFailure = nil
	case vmi.IsFinal() && vmi.DeletionTimestamp == nil && (last == nil || last.LastFailedVMIUID != vmi.UID):
		count := 1
		if last != nil {
			count += last.ConsecutiveFailCount
		}
		retry := metav1.NewTime(now.Add(min(time.Duration(count*count)*10*time.Second, 5*time.Minute)))
		vm.Status.StartFailure = &virtv1.VirtualMachineStartFailure{ConsecutiveFailCount: count, LastFailedVMIUID: vmi.UID, RetryAfterTimestamp: &retry}
	}
}

// setVMStatus copies the instance's conditions, as KubeVirt does, and sums them up.
func setVMStatus(vm *virtv1.VirtualMachine, vmi *virtv1.VirtualMachineInstance, failure error) {
	status := &vm.Status
	status.ObservedGeneration, status.DesiredGeneration = vm.Generation, vm.Generation
	status.Created, status.Ready = vmi != nil, vmi != nil && condition(vmi, virtv1.VirtualMachineInstanceReady).Status == corev1.ConditionTrue
	status.PrintableStatus = printableStatus(vm, vmi)
	status.Conditions = []virtv1.VirtualMachineCondition{{Type: virtv1.VirtualMachineReady, Status: corev1.ConditionFalse, Reason: "VMINotExists", Message: "VMI does not exist"}}
	if vmi != nil && len(vmi.Status.Conditions) > 0 {
		status.Conditions = nil
		for _, c := range vmi.Status.Conditions {
			status.Conditions = append(status.Conditions, virtv1.VirtualMachineCondition{
				Type: virtv1.VirtualMachineConditionType(c.Type), Status: c.Status, Reason: c.Reason, Message: c.Message, LastTransitionTime: c.LastTransitionTime,
			})
		}
	}
	if failure != nil {
		status.Conditions = append(status.Conditions, virtv1.VirtualMachineCondition{Type: virtv1.VirtualMachineFailure, Status: corev1.ConditionTrue, Reason: reasonFailedCreate, Message: failure.Error()})
	}
}

func printableStatus(vm *virtv1.VirtualMachine, vmi *virtv1.VirtualMachineInstance) virtv1.VirtualMachinePrintableStatus {
	switch {
	case vm.DeletionTimestamp != nil:
		return virtv1.VirtualMachineStatusTerminating
	case (vmi == nil || vmi.IsFinal()) && vm.Status.StartFailure != nil:
		return virtv1.VirtualMachineStatusCrashLoopBackOff
	case vmi == nil || vmi.IsFinal():
		return virtv1.VirtualMachineStatusStopped
	case vmi.DeletionTimestamp != nil:
		return virtv1.VirtualMachineStatusStopping
	case vmi.IsRunning():
		return virtv1.VirtualMachineStatusRunning
	case condition(vmi, conditionScheduled).Reason == corev1.PodReasonUnschedulable:
		return virtv1.VirtualMachineStatusUnschedulable
	case condition(vmi, virtv1.VirtualMachineInstanceSynchronized).Reason == reasonImagePull:
		return virtv1.VirtualMachineStatusImagePullBackOff
	default:
		return virtv1.VirtualMachineStatusStarting
	}
}
