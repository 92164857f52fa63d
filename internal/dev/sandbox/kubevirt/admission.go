package kubevirt

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"runtime"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// defaulter adds to a VM what KubeVirt does, so that the stored spec is never
// the one that was sent.
type defaulter struct{}

func (defaulter) Handle(_ context.Context, req admission.Request) admission.Response {
	vm := &virtv1.VirtualMachine{}
	if err := json.Unmarshal(req.Object.Raw, vm); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if vm.Spec.Template == nil || vm.DeletionTimestamp != nil {
		return admission.Allowed("")
	}
	setDefaults(vm.Spec.Template, req.Operation == admissionv1.Create)
	defaulted, err := json.Marshal(vm)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(req.Object.Raw, defaulted)
}

func setDefaults(template *virtv1.VirtualMachineInstanceTemplateSpec, isNew bool) {
	spec := &template.Spec
	spec.Architecture = cmp.Or(spec.Architecture, runtime.GOARCH)
	if spec.Domain.Machine == nil {
		spec.Domain.Machine = &virtv1.Machine{Type: map[string]string{"amd64": "q35", "arm64": "virt"}[spec.Architecture]}
	}
	if !isNew {
		return
	}
	firmware := cmp.Or(spec.Domain.Firmware, &virtv1.Firmware{})
	firmware.UUID, firmware.Serial = cmp.Or(firmware.UUID, uuid.NewUUID()), cmp.Or(firmware.Serial, string(uuid.NewUUID()))
	spec.Domain.Firmware = firmware
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, "kubevirt.io/pci-topology-version", "v3")
}

// validator refuses the VMs that KubeVirt does.
type validator struct{ reader client.Reader }

func (v validator) Handle(ctx context.Context, req admission.Request) admission.Response {
	vm := &virtv1.VirtualMachine{}
	if err := json.Unmarshal(req.Object.Raw, vm); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	config, err := settings(ctx, v.reader)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	if problems := validate(vm, config); len(problems) > 0 && vm.DeletionTimestamp == nil {
		status := apierrors.NewInvalid(virtv1.VirtualMachineGroupVersionKind.GroupKind(), vm.Name, problems).Status()
		return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: &status}}
	}
	return admission.Allowed("")
}
