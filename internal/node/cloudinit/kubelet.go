package cloudinit

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
)

const signalMemory = "memory.available"

// KubeletConfiguration holds the settings that differ between a cluster's
// nodes. kubeadm lays them over the cluster's own.
type KubeletConfiguration struct {
	ProviderID              string              `json:"providerID"`
	MaxPods                 int64               `json:"maxPods"`
	KubeReserved            corev1.ResourceList `json:"kubeReserved"`
	SystemReserved          corev1.ResourceList `json:"systemReserved,omitempty"`
	EvictionHard            map[string]string   `json:"evictionHard"`
	EvictionSoft            map[string]string   `json:"evictionSoft,omitempty"`
	EvictionSoftGracePeriod map[string]string   `json:"evictionSoftGracePeriod,omitempty"`
}

// Kubelet returns the settings of a node of this size. A pool's own, if it has
// any, replace Skerry's reservations and its threshold for memory.
func Kubelet(size kubevirt.Size, own *infra.Kubelet) KubeletConfiguration {
	k := KubeletConfiguration{
		MaxPods:      maxPods,
		KubeReserved: reserved(size),
		// Naming one threshold switches off the defaults of the others.
		EvictionHard: map[string]string{
			signalMemory:         wholeMi(evictionMemory).String(),
			"nodefs.available":   fmt.Sprintf("%d%%", evictionDiskPercent),
			"imagefs.available":  fmt.Sprintf("%d%%", evictionDiskPercent),
			"nodefs.inodesFree":  "5%",
			"imagefs.inodesFree": "5%",
		},
	}
	if own == nil {
		return k
	}
	orATwentieth := func(r infra.Resources) corev1.ResourceList {
		return corev1.ResourceList{
			corev1.ResourceCPU:    *cmp.Or(r.CPU, resource.NewMilliQuantity(min(max(size.CPU.MilliValue()/20, 50), 500), resource.DecimalSI)),
			corev1.ResourceMemory: *cmp.Or(r.Memory, wholeMi(min(max(size.Memory.Value()/20, 256*mebibyte), 1024*mebibyte))),
		}
	}
	k.KubeReserved, k.SystemReserved = orATwentieth(own.KubeReserved), orATwentieth(own.SystemReserved)
	k.EvictionHard[signalMemory] = cmp.Or(own.EvictionHardMemory, infra.DefaultEvictionHardMemory)
	k.EvictionSoft = map[string]string{signalMemory: cmp.Or(own.EvictionSoftMemory, infra.DefaultEvictionSoftMemory)}
	k.EvictionSoftGracePeriod = map[string]string{signalMemory: "1m30s"}
	return k
}

// CheckKubelet refuses settings with which a kubelet would not start, or would run no pod.
func CheckKubelet(size kubevirt.Size, own *infra.Kubelet) error {
	if own == nil {
		return nil
	}
	k, capacity := Kubelet(size, own), Capacity(size)
	const malformed = "kubelet.%s: %q is neither a percentage nor an amount of memory: write one such as 7%% or 200Mi"
	hard, soft := thresholdBytes(k.EvictionHard[signalMemory], capacity), thresholdBytes(k.EvictionSoft[signalMemory], capacity)
	switch room := k.Allocatable(size); {
	case hard == 0:
		return fmt.Errorf(malformed, "evictionHardMemory", k.EvictionHard[signalMemory])
	case soft == 0:
		return fmt.Errorf(malformed, "evictionSoftMemory", k.EvictionSoft[signalMemory])
	case soft <= hard:
		return fmt.Errorf("kubelet.evictionSoftMemory: %s is not above evictionHardMemory, %s: raise it", k.EvictionSoft[signalMemory], k.EvictionHard[signalMemory])
	case room.Cpu().IsZero():
		return errors.New("kubelet: its reservations leave pods no CPU: lower them, or choose a larger node")
	case room.Memory().IsZero() || soft >= capacity.Memory().Value():
		return errors.New("kubelet: its reservations and thresholds leave pods no memory: lower them, or choose a larger node")
	}
	return nil
}

var threshold = regexp.MustCompile(`^[0-9]{1,13}(\.[0-9]{1,6})?(%|[kMGT]|[KMGT]i)?$`)

// thresholdBytes reads a percentage or a quantity. It is zero for anything else.
func thresholdBytes(text string, capacity corev1.ResourceList) int64 {
	if !threshold.MatchString(text) {
		return 0
	}
	memory := capacity.Memory()
	if number, isShare := strings.CutSuffix(text, "%"); isShare {
		percent, _ := strconv.ParseFloat(number, 64) // The pattern admits only numbers.
		return int64(float64(memory.Value()) * min(percent, 100) / 100)
	}
	if amount := resource.MustParse(text); amount.Cmp(*memory) < 0 {
		return amount.Value()
	}
	return memory.Value()
}
