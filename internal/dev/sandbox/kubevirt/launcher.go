package kubevirt

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	workers "github.com/skerry-dev/skerry/internal/host/kubevirt"
)

const (
	// annotationOrdinal counts the pods that an instance had before this one.
	annotationOrdinal = "sandbox.skerry.dev/ordinal"
	launcherImage     = "sandbox.skerry.dev/virt-launcher"

	mebibyte = 1 << 20
	// KubeVirt asks for a tenth of each virtual CPU.
	milliCPUPerCore = 100
)

var launcherLabels = map[string]string{virtv1.AppLabel: "virt-launcher"}

// launcher renders the next pod of an instance. Its name is predictable, so a
// stale cache cannot make two.
func launcher(vmi *virtv1.VirtualMachineInstance, config virtv1.KubeVirtConfiguration, quotas []corev1.ResourceQuota) (*corev1.Pod, error) {
	permitted := permittedDevices(config.PermittedHostDevices)
	for _, gpu := range vmi.Spec.Domain.Devices.GPUs {
		if config.PermittedHostDevices != nil && !slices.ContainsFunc(permitted, func(d hostDevice) bool { return d.resource == gpu.DeviceName }) {
			return nil, fmt.Errorf("GPU %s is not permitted in permittedHostDevices configuration", gpu.DeviceName)
		}
	}
	number := strconv.Itoa(len(vmi.Status.ActivePods))
	console := corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("5m"), corev1.ResourceMemory: resource.MustParse("35M")},
		Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("15m"), corev1.ResourceMemory: resource.MustParse("60M")},
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: vmi.Namespace,
			Name:      fmt.Sprintf("%.57s-%.5s", "virt-launcher-"+hostname(vmi), fmt.Sprintf("%x", sha256.Sum256([]byte(string(vmi.UID)+number)))),
			Labels: labels.Merge(vmi.Labels, labels.Set{
				virtv1.AppLabel: launcherLabels[virtv1.AppLabel], virtv1.CreatedByLabel: string(vmi.UID), virtv1.VirtualMachineNameLabel: hostname(vmi),
				"vmi.kubevirt.io/id": hostname(vmi),
			}),
			Annotations:     labels.Merge(vmi.Annotations, labels.Set{virtv1.DomainAnnotation: vmi.Name, annotationOrdinal: number}),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(vmi, virtv1.VirtualMachineInstanceGroupVersionKind)},
		},
		Spec: corev1.PodSpec{
			RestartPolicy:                corev1.RestartPolicyNever,
			AutomountServiceAccountToken: new(false),
			NodeSelector:                 labels.Merge(vmi.Spec.NodeSelector, labels.Set{virtv1.NodeSchedulable: "true", corev1.LabelArchStable: cmp.Or(vmi.Spec.Architecture, runtime.GOARCH)}),
			Affinity:                     vmi.Spec.Affinity.DeepCopy(),
			TopologySpreadConstraints:    vmi.Spec.TopologySpreadConstraints,
			Tolerations:                  vmi.Spec.Tolerations,
			Containers:                   []corev1.Container{{Name: "compute", Image: launcherImage, Resources: computeResources(vmi.Spec.Domain, quotas)}},
		},
	}
	if logged := vmi.Spec.Domain.Devices.LogSerialConsole; logged == nil || *logged {
		pod.Spec.InitContainers = []corev1.Container{{
			Name: workers.ConsoleContainer, Image: launcherImage, Resources: console, RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		}}
	}
	if vmi.IsRunning() {
		makeTarget(pod, number)
	}
	return pod, nil
}

// makeTarget marks a pod as a migration's, and keeps it off the source's host.
func makeTarget(pod *corev1.Pod, migration string) {
	pod.Labels[virtv1.MigrationJobLabel] = migration
	affinity := cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	apart := cmp.Or(affinity.PodAntiAffinity, &corev1.PodAntiAffinity{})
	apart.RequiredDuringSchedulingIgnoredDuringExecution = append(apart.RequiredDuringSchedulingIgnoredDuringExecution, corev1.PodAffinityTerm{
		TopologyKey:   corev1.LabelHostname,
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{virtv1.CreatedByLabel: pod.Labels[virtv1.CreatedByLabel]}},
	})
	pod.Spec.Affinity, affinity.PodAntiAffinity = affinity, apart
}

// computeResources are the guest's, and QEMU's on top.
func computeResources(domain virtv1.DomainSpec, quotas []corev1.ResourceQuota) corev1.ResourceRequirements {
	requests, limits := corev1.ResourceList{}, corev1.ResourceList{}
	cores, own := guestCPUs(domain), domain.Resources
	requests[corev1.ResourceCPU] = *resource.NewMilliQuantity(cmp.Or(own.Requests.Cpu().MilliValue(), own.Limits.Cpu().MilliValue(), cores*milliCPUPerCore), resource.DecimalSI)
	if !own.Limits.Cpu().IsZero() {
		limits[corev1.ResourceCPU] = *own.Limits.Cpu()
	} else if demands(quotas, corev1.ResourceLimitsCPU) {
		limits[corev1.ResourceCPU] = *resource.NewQuantity(cores, resource.DecimalSI)
	}

	overhead := own.Requests.Memory().Value()/512 + (280+8*cores)*mebibyte
	if len(domain.Devices.GPUs) > 0 {
		overhead += 1024 * mebibyte
	}
	memory := cmp.Or(own.Requests.Memory().Value(), own.Limits.Memory().Value(), guestMemory(domain)) + overhead
	requests[corev1.ResourceMemory] = *resource.NewQuantity(memory, resource.BinarySI)
	if !own.Limits.Memory().IsZero() {
		limits[corev1.ResourceMemory] = *resource.NewQuantity(own.Limits.Memory().Value()+overhead, resource.BinarySI)
	} else if demands(quotas, corev1.ResourceLimitsMemory) {
		limits[corev1.ResourceMemory] = *resource.NewQuantity(2*memory, resource.BinarySI)
	}

	// An emptyDisk adds nothing here, though it takes the host's disk.
	const storageOverhead = 50e6
	requests[corev1.ResourceEphemeralStorage] = *resource.NewQuantity(own.Requests.StorageEphemeral().Value()+storageOverhead, resource.DecimalSI)
	if limit := own.Limits.StorageEphemeral(); !limit.IsZero() {
		limits[corev1.ResourceEphemeralStorage] = *resource.NewQuantity(limit.Value()+storageOverhead, resource.DecimalSI)
	}
	for _, gpu := range domain.Devices.GPUs {
		name := corev1.ResourceName(gpu.DeviceName)
		requests[name] = *resource.NewQuantity(requests.Name(name, resource.DecimalSI).Value()+1, resource.DecimalSI)
		limits[name] = requests[name]
	}
	return corev1.ResourceRequirements{Requests: requests, Limits: limits}
}

func demands(quotas []corev1.ResourceQuota, limit corev1.ResourceName) bool {
	return slices.ContainsFunc(quotas, func(quota corev1.ResourceQuota) bool {
		_, set := quota.Spec.Hard[limit]
		return set
	})
}

func guestCPUs(domain virtv1.DomainSpec) int64 {
	if cpu := domain.CPU; cpu != nil && cpu.Sockets+cpu.Cores+cpu.Threads > 0 {
		return int64(max(cpu.Sockets, 1) * max(cpu.Cores, 1) * max(cpu.Threads, 1))
	}
	return cmp.Or(domain.Resources.Limits.Cpu().Value(), domain.Resources.Requests.Cpu().Value(), 1)
}

func guestMemory(domain virtv1.DomainSpec) int64 {
	if domain.Memory != nil && domain.Memory.Guest != nil {
		return domain.Memory.Guest.Value()
	}
	return cmp.Or(domain.Resources.Requests.Memory().Value(), domain.Resources.Limits.Memory().Value())
}

func hostname(vmi *virtv1.VirtualMachineInstance) string {
	name, _, _ := strings.Cut(vmi.Name, ".")
	return cmp.Or(vmi.Spec.Hostname, fmt.Sprintf("%.63s", name))
}

func ordinal(pod metav1.ObjectMeta) int {
	number, _ := strconv.Atoi(pod.Annotations[annotationOrdinal]) // launcher wrote it.
	return number
}
