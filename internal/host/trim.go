package host

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/names"
)

// Trim is a cache's transform. It drops what is never read from a cache, which
// includes each VM's cloud-init with its join token. Every machine has several
// objects there, and they are most of the provider's memory.
func Trim(cached any) (any, error) {
	object, ok := cached.(client.Object)
	if !ok {
		return cached, nil
	}
	if object.GetManagedFields() != nil {
		object.SetManagedFields(nil)
	}
	ofPool := object.GetLabels()[names.LabelNodePool] != ""
	switch o := object.(type) {
	case *corev1.Secret:
		if ofPool {
			o.Data = nil
		}
	case *virtv1.VirtualMachine:
		if o.Spec.Template != nil {
			o.Spec.Template = &virtv1.VirtualMachineInstanceTemplateSpec{Spec: trimInstance(o.Spec.Template.Spec)}
		}
	case *virtv1.VirtualMachineInstance:
		o.Spec, o.Annotations = trimInstance(o.Spec), nil
	}
	if ofPool {
		object.SetLabels(intern(object.GetLabels()))
		object.SetAnnotations(intern(object.GetAnnotations()))
	}
	return object, nil
}

// trimInstance keeps what an instance takes of a host, and of which.
func trimInstance(spec virtv1.VirtualMachineInstanceSpec) virtv1.VirtualMachineInstanceSpec {
	domain := spec.Domain
	kept := virtv1.VirtualMachineInstanceSpec{EvictionStrategy: spec.EvictionStrategy, Domain: virtv1.DomainSpec{
		CPU: domain.CPU, Memory: domain.Memory, Resources: domain.Resources,
		Devices: virtv1.Devices{GPUs: domain.Devices.GPUs, HostDevices: domain.Devices.HostDevices},
	}}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		kept.Affinity = &corev1.Affinity{NodeAffinity: spec.Affinity.NodeAffinity}
	}
	return kept
}

var interned = lru.New(4096)

// intern lets a pool's objects share their equal maps, as nothing in a cache is ever changed.
func intern(texts map[string]string) map[string]string {
	if len(texts) == 0 {
		return texts
	}
	key, _ := json.Marshal(texts) // Strings always encode.
	if known, ok := interned.Get(string(key)); ok {
		return known.(map[string]string)
	}
	interned.Add(string(key), texts)
	return texts
}
