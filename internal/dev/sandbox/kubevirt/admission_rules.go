package kubevirt

import (
	"encoding/base64"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	virtv1 "kubevirt.io/api/core/v1"
)

const maxInlineCloudInit = 2048

var (
	templatePath = field.NewPath("spec", "template")
	instancePath = templatePath.Child("spec")
	domainPath   = instancePath.Child("domain")
	devicesPath  = domainPath.Child("devices")

	serialPattern = regexp.MustCompile(`^[A-Za-z0-9_.+-]{0,256}$`)
	runStrategies = []virtv1.VirtualMachineRunStrategy{
		virtv1.RunStrategyAlways, virtv1.RunStrategyRerunOnFailure, virtv1.RunStrategyOnce, virtv1.RunStrategyManual, virtv1.RunStrategyHalted,
	}
	reservedLabels = []string{
		virtv1.CreatedByLabel, virtv1.MigrationJobLabel, virtv1.NodeNameLabel,
		virtv1.MigrationTargetNodeNameLabel, virtv1.NodeSchedulable, virtv1.InstallStrategyLabel,
	}
)

// A review collects what is wrong with one VM.
type review struct{ problems field.ErrorList }

func (r *review) refuseIf(wrong bool, path *field.Path, why string) {
	if wrong {
		r.problems = append(r.problems, field.Forbidden(path, why))
	}
}

func validate(vm *virtv1.VirtualMachine, config virtv1.KubeVirtConfiguration) field.ErrorList {
	r := &review{}
	r.refuseIf((vm.Spec.Running == nil) == (vm.Spec.RunStrategy == nil), field.NewPath("spec", "runStrategy"), "exactly one of running and runStrategy must be set")
	r.refuseIf(vm.Spec.RunStrategy != nil && !slices.Contains(runStrategies, *vm.Spec.RunStrategy), field.NewPath("spec", "runStrategy"), "no such strategy")
	if vm.Spec.Template == nil {
		return append(r.problems, field.Required(templatePath, ""))
	}
	for _, label := range reservedLabels {
		_, set := vm.Spec.Template.ObjectMeta.Labels[label]
		r.refuseIf(set, templatePath.Child("metadata", "labels").Key(label), "the label is reserved")
	}
	spec := &vm.Spec.Template.Spec
	r.refuseIf(spec.Hostname != "" && !isDNSLabel(spec.Hostname), instancePath.Child("hostname"), "must be a DNS label")
	r.refuseIf(len(spec.Domain.Devices.HostDevices) > 0 && !hasGate(config, "HostDevices"), devicesPath.Child("hostDevices"), "the HostDevices feature gate is not enabled")
	r.size(spec.Domain)
	r.disks(spec)
	r.dataVolumes(vm)
	r.networks(spec, config)
	return r.problems
}

func (r *review) size(domain virtv1.DomainSpec) {
	requests, limits := domain.Resources.Requests, domain.Resources.Limits
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		request := requests[name]
		limit, limited := limits[name]
		path := domainPath.Child("resources")
		r.refuseIf(request.Sign() < 0 || limit.Sign() < 0, path, string(name)+" must not be negative")
		r.refuseIf(limited && request.Cmp(limit) > 0, path, "the request for "+string(name)+" is greater than its limit")
	}
	r.refuseIf(requests.Memory().Sign() > 0 && requests.Memory().Cmp(resource.MustParse("1M")) < 0, domainPath.Child("resources"), "the request for memory must be 1M or more")
}

func (r *review) disks(spec *virtv1.VirtualMachineInstanceSpec) {
	var disks, volumes []string
	for i, disk := range spec.Domain.Devices.Disks {
		disks = append(disks, disk.Name)
		r.refuseIf(!isDNSLabel(disk.Name), devicesPath.Child("disks").Index(i).Child("name"), "must be a DNS label")
		r.refuseIf(!serialPattern.MatchString(disk.Serial), devicesPath.Child("disks").Index(i).Child("serial"), "must match "+serialPattern.String())
	}
	for i, volume := range spec.Volumes {
		volumes = append(volumes, volume.Name)
		if source := cloudInitOf(volume); source != nil {
			path := instancePath.Child("volumes").Index(i)
			userData := r.cloudInitData(path, "user", source.UserData, source.UserDataBase64, source.UserDataSecretRef)
			networkData := r.cloudInitData(path, "network", source.NetworkData, source.NetworkDataBase64, source.NetworkDataSecretRef)
			r.refuseIf(!userData && !networkData, path, "needs user data or network data")
		}
	}
	r.backed(devicesPath.Child("disks"), disks, instancePath.Child("volumes"), volumes)
}

// cloudInitData reports whether there is any.
func (r *review) cloudInitData(path *field.Path, kind, text, encoded string, secret *corev1.LocalObjectReference) bool {
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	sources := slices.DeleteFunc([]bool{text != "", encoded != "", secret != nil && secret.Name != ""}, func(set bool) bool { return !set })
	r.refuseIf(err != nil, path, kind+" data is not base64")
	r.refuseIf(len(sources) > 1, path, kind+" data has several sources")
	r.refuseIf(len(text)+len(decoded) > maxInlineCloudInit, path, kind+" data exceeds 2048 bytes: use a Secret")
	return len(sources) > 0
}

func (r *review) dataVolumes(vm *virtv1.VirtualMachine) {
	for i, template := range vm.Spec.DataVolumeTemplates {
		path := field.NewPath("spec", "dataVolumeTemplates").Index(i)
		r.refuseIf(template.Spec.PVC == nil && template.Spec.Storage == nil, path, "needs storage or pvc")
		r.refuseIf(!slices.ContainsFunc(vm.Spec.Template.Spec.Volumes, func(v virtv1.Volume) bool { return claimOf(v) == template.Name }), path, "no volume uses it")
	}
}

func (r *review) networks(spec *virtv1.VirtualMachineInstanceSpec, config virtv1.KubeVirtConfiguration) {
	site := config.NetworkConfiguration
	noBridge := site != nil && site.PermitBridgeInterfaceOnPodNetwork != nil && !*site.PermitBridgeInterfaceOnPodNetwork
	var interfaces, networks []string
	for _, network := range spec.Networks {
		networks = append(networks, network.Name)
	}
	for i, nic := range spec.Domain.Devices.Interfaces {
		interfaces = append(interfaces, nic.Name)
		onPodNetwork := slices.ContainsFunc(spec.Networks, func(n virtv1.Network) bool { return n.Name == nic.Name && n.Pod != nil })
		r.refuseIf(noBridge && onPodNetwork && nic.Bridge != nil, devicesPath.Child("interfaces").Index(i), "bridge on the pod network is not enabled")
	}
	r.backed(devicesPath.Child("interfaces"), interfaces, instancePath.Child("networks"), networks)
	r.refuseIf(len(networks) > len(interfaces), instancePath.Child("networks"), "each needs an interface")
}

// backed demands that each device has a source of its name, and that no name repeats.
func (r *review) backed(path *field.Path, devices []string, sourcePath *field.Path, sources []string) {
	r.refuseIf(sets.New(devices...).Len() < len(devices), path, "a name is used twice")
	r.refuseIf(sets.New(sources...).Len() < len(sources), sourcePath, "a name is used twice")
	r.refuseIf(!sets.New(sources...).HasAll(devices...), path, "each needs a namesake in "+sourcePath.String())
}

func isDNSLabel(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

func hasGate(config virtv1.KubeVirtConfiguration, gate string) bool {
	return config.DeveloperConfiguration != nil && slices.Contains(config.DeveloperConfiguration.FeatureGates, gate)
}
