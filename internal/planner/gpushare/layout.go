// Package gpushare reads NVIDIA's MIG and time-slicing configuration, and
// predicts the resources that a node will advertise under it. The autoscaler
// needs that before the node exists.
package gpushare

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	// MIGLabel is the node label that chooses a MIG profile.
	MIGLabel = "nvidia.com/mig.config"
	// SlicingLabel is the node label that chooses a time-slicing entry.
	SlicingLabel = "nvidia.com/device-plugin.config"

	// GPU is the resource of a whole GPU, or of any MIG device under the
	// single strategy.
	GPU corev1.ResourceName = "nvidia.com/gpu"
	// Driver is NVIDIA's DRA driver.
	Driver = "gpu.nvidia.com"
)

// Advertised reports whether a node offers any of NVIDIA's resources, since MIG
// and time-slicing rename them.
func Advertised(node *corev1.Node) bool {
	for name, amount := range node.Status.Allocatable {
		if strings.HasPrefix(string(name), "nvidia.com/") && amount.Sign() > 0 {
			return true
		}
	}
	return false
}

// A Layout is how a cluster divides its GPUs. The zero Layout leaves them whole.
type Layout struct {
	// Mixed gives each size of MIG device a resource of its own.
	Mixed bool `json:"mixed,omitempty"`
	// Profiles are keyed by the value of MIGLabel.
	Profiles map[string][]Partition `json:"profiles,omitempty"`
	// Slicings are keyed by the value of SlicingLabel.
	Slicings map[string]Slicing `json:"slicings,omitempty"`
	// DefaultSlicing applies to nodes without SlicingLabel.
	DefaultSlicing string `json:"defaultSlicing,omitempty"`
}

// A Partition cuts some of a node's GPUs into MIG devices.
type Partition struct {
	// GPUs are the indexes it applies to; none means all.
	GPUs []int `json:"gpus,omitempty"`
	// Devices counts each size, such as 1g.10gb; none leaves the GPU whole.
	Devices map[string]int64 `json:"devices,omitempty"`
}

// A Slicing advertises each device several times.
type Slicing struct {
	Replicas map[corev1.ResourceName]int64 `json:"replicas,omitempty"`
	// Rename adds ".shared" to the names of sliced resources.
	Rename bool `json:"rename,omitempty"`
}

// Decode reads an Addon's status.atProvider.gpuSharing. An empty one is the zero Layout.
func Decode(encoded string) (Layout, error) {
	var l Layout
	if encoded == "" {
		return l, nil
	}
	if err := json.Unmarshal([]byte(encoded), &l); err != nil {
		return Layout{}, fmt.Errorf("cannot read how GPUs are shared: %w", err)
	}
	return l, nil
}

// Offer returns what a node with these labels and this many GPUs advertises.
func (l Layout) Offer(labels map[string]string, gpus int) corev1.ResourceList {
	entry, chosen := labels[SlicingLabel]
	if !chosen {
		entry = l.DefaultSlicing
	}
	slicing := l.Slicings[entry]

	offer := corev1.ResourceList{}
	for name, count := range l.devices(l.Profiles[labels[MIGLabel]], gpus) {
		if replicas, sliced := slicing.Replicas[name]; sliced {
			count *= replicas
			if slicing.Rename {
				name += ".shared"
			}
		}
		offer[name] = *resource.NewQuantity(count, resource.DecimalSI)
	}
	return offer
}

func (l Layout) devices(profile []Partition, gpus int) map[corev1.ResourceName]int64 {
	counts := map[corev1.ResourceName]int64{}
	for gpu := range gpus {
		i := slices.IndexFunc(profile, func(p Partition) bool { return len(p.GPUs) == 0 || slices.Contains(p.GPUs, gpu) })
		if i < 0 || len(profile[i].Devices) == 0 {
			counts[GPU]++
			continue
		}
		for size, count := range profile[i].Devices {
			name := GPU
			if l.Mixed {
				name = corev1.ResourceName("nvidia.com/mig-" + size)
			}
			counts[name] += count
		}
	}
	return counts
}
