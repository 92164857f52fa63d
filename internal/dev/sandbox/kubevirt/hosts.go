package kubevirt

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
)

const (
	// annotationDevices lists a host's GPUs, as in 10DE:26B9=2,10DE:2330=8.
	annotationDevices = "sandbox.skerry.dev/devices"
	// labelReservedFor names the namespace that has a host to itself, if one does.
	labelReservedFor = "sandbox.skerry.dev/namespace"

	// hostAddress is that of every host, as one process serves them all.
	hostAddress = "127.0.0.1"
	// Region is the region of every host that has a zone.
	Region = "sandbox"
)

// handlerLabels are the labels of virt-handler by which launcher pods select a host.
var handlerLabels = labels.Set{
	virtv1.NodeSchedulable:                              "true",
	virtv1.SupportedMachineTypeLabel + "q35":            "true",
	virtv1.SupportedMachineTypeLabel + "virt":           "true",
	virtv1.HostModelCPULabel + "Simulated":              "true",
	virtv1.SupportedHostModelMigrationCPU + "Simulated": "true",
}

// A Host is a server that runs VMs. It is only declared: nothing checks that
// this machine is as large. Creating its Node adds it to a running sandbox.
type Host struct {
	Name string
	// CPU, Memory and Disk are quantities. Left out, each is ample.
	CPU, Memory, Disk string
	// GPUs counts its devices by PCI selector, or by the name of a mediated type.
	GPUs   map[string]int64
	Labels map[string]string
	Zone   string
	// Namespace reserves the host. A namespace with hosts of its own uses no others.
	Namespace string
}

// DefaultHosts have room for any example, and GPUs of three models.
func DefaultHosts() []Host {
	return []Host{
		{Name: "host-1", Zone: "zone-a", GPUs: map[string]int64{"10DE:26B9": 8}},
		{Name: "host-2", Zone: "zone-b", GPUs: map[string]int64{"10DE:20B0": 4, "10DE:20B2": 4, "10DE:20F1": 4, "10DE:20B5": 4}},
		{Name: "host-3", Zone: "zone-c", GPUs: map[string]int64{"10DE:2330": 8, "10DE:2331": 4}},
	}
}

// Node declares the host. It panics if a size is no quantity.
func (h Host) Node() *corev1.Node {
	var devices []string
	for selector, count := range h.GPUs {
		devices = append(devices, selector+"="+strconv.FormatInt(count, 10))
	}
	slices.Sort(devices)
	size := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse(cmp.Or(h.CPU, "1024")),
		corev1.ResourceMemory:           resource.MustParse(cmp.Or(h.Memory, "16Ti")),
		corev1.ResourceEphemeralStorage: resource.MustParse(cmp.Or(h.Disk, "256Ti")),
		corev1.ResourcePods:             resource.MustParse("4096"),
	}
	own := labels.Merge(handlerLabels, labels.Set{
		corev1.LabelHostname: h.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH,
		machine.LabelSimulated: "true", labelReservedFor: h.Namespace,
	})
	if h.Zone != "" {
		own[corev1.LabelTopologyZone], own[corev1.LabelTopologyRegion] = h.Zone, Region
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: h.Name, Labels: labels.Merge(h.Labels, own), Annotations: map[string]string{annotationDevices: strings.Join(devices, ",")},
		},
		Status: corev1.NodeStatus{Capacity: size, Allocatable: size.DeepCopy()},
	}
}

// hostController plays each host's kubelet and device plugins.
type hostController struct {
	api
	kubeletPort int32
}

func (r hostController) setup(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("kubevirt-host").
		For(&corev1.Node{}).
		Watches(&virtv1.KubeVirt{}, handler.EnqueueRequestsFromMapFunc(r.all)).
		WithOptions(controllerOptions()).Complete(r)
}

func (r hostController) all(ctx context.Context, _ client.Object) (requests []ctrl.Request) {
	nodes := &corev1.NodeList{}
	_ = r.cache.List(ctx, nodes) // A cache that has started does not fail.
	for _, node := range nodes.Items {
		requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKey{Name: node.Name}})
	}
	return requests
}

func (r hostController) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	node := &corev1.Node{}
	if err := r.cache.Get(ctx, req.NamespacedName, node); err != nil || !metav1.HasAnnotation(node.ObjectMeta, annotationDevices) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	config, err := settings(ctx, r.cache)
	if err != nil {
		return outcome(0, err)
	}

	before := node.Status.DeepCopy()
	advertise(node, config.PermittedHostDevices)
	if len(node.Status.Conditions) == 0 {
		now := metav1.Now()
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "Simulated", LastHeartbeatTime: now, LastTransitionTime: now}}
	}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: hostAddress}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = r.kubeletPort
	if !equality.Semantic.DeepEqual(*before, node.Status) {
		return outcome(0, r.client.Status().Update(ctx, node))
	}
	// The API server taints each new Node, and no node controller runs to undo it.
	if i := slices.IndexFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady }); i >= 0 {
		node.Spec.Taints = slices.Delete(node.Spec.Taints, i, i+1)
		return outcome(0, r.client.Update(ctx, node))
	}
	return ctrl.Result{}, nil
}

// advertise offers the devices that are permitted. As with a kubelet, a
// resource that is withdrawn stays listed, at zero.
func advertise(node *corev1.Node, permitted *virtv1.PermittedHostDevices) {
	counts := map[corev1.ResourceName]int64{}
	for name := range node.Status.Capacity {
		if strings.Contains(string(name), "/") {
			counts[name] = 0
		}
	}
	for _, device := range []corev1.ResourceName{"kvm", "tun", "vhost-net"} {
		counts["devices.kubevirt.io/"+device] = 1000 // As virt-handler does.
	}
	offered := permittedDevices(permitted)
	for device := range strings.SplitSeq(node.Annotations[annotationDevices], ",") {
		selector, number, _ := strings.Cut(device, "=")
		count, err := strconv.ParseInt(number, 10, 64)
		if i := slices.IndexFunc(offered, func(d hostDevice) bool { return strings.EqualFold(d.selector, selector) }); i >= 0 && err == nil {
			counts[corev1.ResourceName(offered[i].resource)] += count
		}
	}
	for name, count := range counts {
		node.Status.Capacity[name] = *resource.NewQuantity(count, resource.DecimalSI)
		node.Status.Allocatable[name] = node.Status.Capacity[name]
	}
}

type hostDevice struct{ selector, resource string }

func permittedDevices(permitted *virtv1.PermittedHostDevices) (devices []hostDevice) {
	if permitted == nil {
		return nil
	}
	for _, device := range permitted.PciHostDevices {
		devices = append(devices, hostDevice{device.PCIVendorSelector, device.ResourceName})
	}
	for _, device := range permitted.MediatedDevices {
		devices = append(devices, hostDevice{device.MDEVNameSelector, device.ResourceName})
	}
	return devices
}
