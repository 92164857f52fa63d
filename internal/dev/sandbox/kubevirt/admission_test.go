package kubevirt

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type (
	vmSpec       = virtv1.VirtualMachineSpec
	instanceSpec = virtv1.VirtualMachineInstanceSpec
)

// mistakes are edits to a worker's VM that KubeVirt refuses, each with the
// field that the refusal names.
var mistakes = map[string]struct {
	field string
	edit  func(*vmSpec, *instanceSpec)
}{
	"no run strategy":      {"runStrategy", func(vm *vmSpec, _ *instanceSpec) { vm.RunStrategy = nil }},
	"unknown run strategy": {"runStrategy", func(vm *vmSpec, _ *instanceSpec) { vm.RunStrategy = new(virtv1.VirtualMachineRunStrategy("Often")) }},
	"reserved label":       {"labels", func(vm *vmSpec, _ *instanceSpec) { vm.Template.ObjectMeta.Labels[virtv1.CreatedByLabel] = "a" }},
	"unused data volume": {"dataVolumeTemplates", func(vm *vmSpec, _ *instanceSpec) {
		vm.DataVolumeTemplates = make([]virtv1.DataVolumeTemplateSpec, 1)
		vm.DataVolumeTemplates[0].Name = "data"
	}},
	"dotted hostname":       {"hostname", func(_ *vmSpec, s *instanceSpec) { s.Hostname = "a.b" }},
	"disk without volume":   {"disks", func(_ *vmSpec, s *instanceSpec) { s.Volumes = s.Volumes[1:] }},
	"volume twice":          {"volumes", func(_ *vmSpec, s *instanceSpec) { s.Volumes = append(s.Volumes, s.Volumes[0]) }},
	"space in a serial":     {"serial", func(_ *vmSpec, s *instanceSpec) { s.Domain.Devices.Disks[0].Serial = "a b" }},
	"interface, no network": {"interfaces", func(_ *vmSpec, s *instanceSpec) { s.Networks = nil }},
	"network, no interface": {"networks", func(_ *vmSpec, s *instanceSpec) {
		s.Networks = append(s.Networks, virtv1.Network{Name: "b", NetworkSource: s.Networks[0].NetworkSource})
	}},
	"two user data sources": {"volumes", func(_ *vmSpec, s *instanceSpec) { s.Volumes[2].CloudInitNoCloud.UserData = "a" }},
	"no user data":          {"volumes", func(_ *vmSpec, s *instanceSpec) { s.Volumes[2].CloudInitNoCloud.UserDataSecretRef = nil }},
	"host device, no gate": {"hostDevices", func(_ *vmSpec, s *instanceSpec) {
		s.Domain.Devices.HostDevices = []virtv1.HostDevice{{Name: "a", DeviceName: "a/b"}}
	}},
	"long inline cloud-init": {"volumes", func(_ *vmSpec, s *instanceSpec) {
		s.Volumes[2].CloudInitNoCloud = &virtv1.CloudInitNoCloudSource{UserData: strings.Repeat("a", 2049)}
	}},
	"request over its limit": {"memory", func(_ *vmSpec, s *instanceSpec) {
		s.Domain.Resources.Requests[corev1.ResourceMemory] = resource.MustParse("2Gi")
		s.Domain.Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")}
	}},
}

func TestAdmissionRefusesWhatKubeVirtDoes(test *testing.T) {
	t := newTeam(test)
	// This also waits for the API server to learn of the webhooks.
	t.running(t.start(t.worker("sound")))
	for name, mistake := range mistakes {
		vm := t.worker("a").VirtualMachine()
		mistake.edit(&vm.Spec, &vm.Spec.Template.Spec)
		err := hostClient.Create(t.Context(), vm, client.DryRunAll)
		if err == nil || !strings.Contains(err.Error(), "admission webhook") || !strings.Contains(err.Error(), mistake.field) {
			t.Errorf("%s: got %v, want a refusal that names %s", name, err, mistake.field)
		}
	}
}

// The figures are those of KubeVirt's own renderer, for the provider's VMs.
func TestALauncherAsksForWhatKubeVirtsWould(test *testing.T) {
	for _, c := range []struct {
		cpu, memory, wantCPU, wantMemory string
		gpus                             []string
	}{
		{"250m", "512Mi", "250m", "800Mi", nil},
		{"1", "4Gi", "100m", "5408Mi", []string{"a/b"}},
		{"32", "256Gi", "3200m", "262680Mi", nil},
	} {
		worker := team{}.worker("a", c.gpus...)
		worker.Size.CPU, worker.Size.Memory = resource.MustParse(c.cpu), resource.MustParse(c.memory)
		got := computeResources(worker.VirtualMachine().Spec.Template.Spec.Domain, nil).Requests
		if got.Cpu().String() != c.wantCPU || got.Memory().String() != c.wantMemory {
			test.Errorf("%+v: got %s and %s", c, got.Cpu(), got.Memory())
		}
	}
}
