// Package kubevirt knows how a worker looks as a KubeVirt VirtualMachine, how
// to read one, and how to reach it on a host.
package kubevirt

import (
	"fmt"
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
	"github.com/skerry-dev/skerry/internal/planner/sharing"
)

// KubeVirt's cloud provider and CSI driver expect what Cluster API would write.
const (
	// A tenant's LoadBalancer Services select launcher pods by these two.
	labelClusterName = "cluster.x-k8s.io/cluster-name"
	labelRole        = "cluster.x-k8s.io/role"
	roleWorker       = "worker"
	// AnnotationHostNamespace, on a tenant's Node, says where its VM is.
	AnnotationHostNamespace = "cluster.x-k8s.io/cluster-namespace"
)

// The keys of a worker's Secret.
const (
	KeyUserData = "userdata"
	KeyToken    = "token"
)

// DiskSerial is the serial number of a VM's ephemeral disk. Unlike a device
// name, it does not depend on the order of the disks.
const DiskSerial = "skerry-scratch"

// Size is what a VM is given.
type Size struct {
	CPU, Memory, Disk resource.Quantity
}

// A Worker is one VM and the Secret of the same name.
type Worker struct {
	Name, Namespace string
	Serial          int
	// Labels tie its host objects to their pool and cluster.
	Labels map[string]string
	// Cluster is the name that the cloud provider knows the cluster by.
	Cluster string

	Size Size
	// LauncherCPU replaces the request and the limit that follow from Size.
	LauncherCPU infra.LauncherCPU
	// GPUs has one host resource name for each device.
	GPUs         []string
	HostSelector map[string]string
	// Grant is its leave to take those GPUs.
	Grant sharing.Grant
	// LiveMigration is true where the host's network keeps a migrated VM's address.
	LiveMigration bool
	// LimitRanges are those of its namespace.
	LimitRanges []corev1.LimitRange
	Record      rollout.Record
	// Registers says which labels and taints its kubelet is told to register with.
	Registers string
}

func (w Worker) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: w.Name, Namespace: w.Namespace, Labels: maps.Clone(w.Labels),
		Annotations: map[string]string{annotationSerial: strconv.Itoa(w.Serial)},
	}
}

// Secret holds the worker's cloud-init, and its token so that it can be
// extended and revoked. KubeVirt reads it only once, so it never changes.
func (w Worker) Secret(userData []byte, token string) *corev1.Secret {
	return &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: w.meta(),
		Immutable:  new(true),
		Data:       map[string][]byte{KeyUserData: userData, KeyToken: []byte(token)},
	}
}

// VirtualMachine builds the worker's VM. Its disks live and die with the
// launcher pod, so a VM that waits for capacity holds no storage.
func (w Worker) VirtualMachine() *virtv1.VirtualMachine {
	podLabels := map[string]string{labelClusterName: w.Cluster, labelRole: roleWorker}
	maps.Copy(podLabels, w.Labels)

	vm := &virtv1.VirtualMachine{
		TypeMeta:   metav1.TypeMeta{APIVersion: virtv1.GroupVersion.String(), Kind: virtv1.VirtualMachineGroupVersionKind.Kind},
		ObjectMeta: w.meta(),
		Spec: virtv1.VirtualMachineSpec{
			RunStrategy: new(virtv1.RunStrategyAlways),
			Template: &virtv1.VirtualMachineInstanceTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: podLabels},
				Spec: virtv1.VirtualMachineInstanceSpec{
					NodeSelector: maps.Clone(w.HostSelector),
					Affinity:     w.spread(),
					// A host drain then only marks the VM, and waits for us to drain and delete it.
					EvictionStrategy: new(virtv1.EvictionStrategyExternal),
					Domain:           w.domain(),
					Networks:         []virtv1.Network{*virtv1.DefaultPodNetwork()},
					Volumes:          w.volumes(),
				},
			},
		},
	}
	if w.Grant.Steer {
		vm.Spec.Template.Spec.Affinity = steer(w.Grant)
	}
	if w.LiveMigration && len(w.GPUs) == 0 {
		// LiveMigrate would block a host drain for ever on a VM that cannot migrate.
		vm.Spec.Template.Spec.EvictionStrategy = new(virtv1.EvictionStrategyLiveMigrateIfPossible)
		vm.Spec.Template.ObjectMeta.Annotations = map[string]string{virtv1.AllowPodBridgeNetworkLiveMigrationAnnotation: "true"}
	}
	vm.Annotations[AnnotationRegisters] = w.Registers
	SetRecord(vm, w.Record)
	return vm
}

// spread prefers the hosts and zones that run the fewest of the pool's VMs. A
// topology spread constraint on zones would not score hosts without a zone at all.
func (w Worker) spread() *corev1.Affinity {
	avoid := func(topology string, weight int32) corev1.WeightedPodAffinityTerm {
		return corev1.WeightedPodAffinityTerm{Weight: weight, PodAffinityTerm: corev1.PodAffinityTerm{
			TopologyKey:   topology,
			LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{names.LabelNodePool: w.Labels[names.LabelNodePool]}},
		}}
	}
	return &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
			avoid(corev1.LabelHostname, 100), avoid(corev1.LabelTopologyZone, 50),
		},
	}}
}

func (w Worker) domain() virtv1.DomainSpec {
	disk := func(name, serial string) virtv1.Disk {
		return virtv1.Disk{Name: name, Serial: serial, DiskDevice: virtv1.DiskDevice{Disk: &virtv1.DiskTarget{Bus: virtv1.DiskBusVirtio}}}
	}
	cores := w.Size.CPU.Value() // Rounds up.
	domain := virtv1.DomainSpec{
		CPU:    &virtv1.CPU{Cores: uint32(cores)},
		Memory: &virtv1.Memory{Guest: new(w.Size.Memory.DeepCopy())},
		// KubeVirt leaves an emptyDisk out of what the launcher pod requests.
		Resources: virtv1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceEphemeralStorage: w.Size.Disk}},
		Devices: virtv1.Devices{
			Disks: []virtv1.Disk{disk("system", ""), disk("scratch", DiskSerial), disk("cloudinit", "")},
			// With masquerade, every node would have the same address.
			Interfaces:       []virtv1.Interface{*virtv1.DefaultBridgeNetworkInterface()},
			LogSerialConsole: new(true),
			Rng:              &virtv1.Rng{},
		},
	}
	if w.Size.CPU.Cmp(*resource.NewQuantity(cores, resource.DecimalSI)) != 0 {
		// The guest sees whole CPUs, and the host holds it to the fraction.
		domain.Resources.Limits = corev1.ResourceList{corev1.ResourceCPU: w.Size.CPU}
	}
	if limit := w.LauncherCPU.Limit; limit != nil {
		domain.Resources.Limits = corev1.ResourceList{corev1.ResourceCPU: *limit}
	}
	overrideDefaultLimits(&domain.Resources, w.Size, w.LimitRanges)
	if request := w.LauncherCPU.Request; request != nil {
		domain.Resources.Requests[corev1.ResourceCPU] = *request
	}
	for i, model := range w.GPUs {
		domain.Devices.GPUs = append(domain.Devices.GPUs, virtv1.GPU{Name: fmt.Sprintf("gpu%d", i), DeviceName: model})
	}
	return domain
}

func (w Worker) volumes() []virtv1.Volume {
	return []virtv1.Volume{
		{Name: "system", VolumeSource: virtv1.VolumeSource{ContainerDisk: &virtv1.ContainerDiskSource{Image: w.Record.Revision.Image}}},
		{Name: "scratch", VolumeSource: virtv1.VolumeSource{EmptyDisk: &virtv1.EmptyDiskSource{Capacity: w.Size.Disk}}},
		{Name: "cloudinit", VolumeSource: virtv1.VolumeSource{CloudInitNoCloud: &virtv1.CloudInitNoCloudSource{
			UserDataSecretRef: &corev1.LocalObjectReference{Name: w.Name},
		}}},
	}
}
