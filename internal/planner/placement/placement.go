// Package placement chooses the host of a new cluster.
package placement

import (
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// A Host is one that the cluster's selector matches.
type Host struct {
	Name string
	infra.HostCapacityStatus
}

// Demand is what a cluster needs to start.
type Demand struct {
	// Cluster spreads clusters over hosts that are alike.
	Cluster          string
	MilliCPU, Memory int64
	// GPUs counts them by model.
	GPUs map[string]int64
}

// Choose returns the best host. It must be reachable and, if there is a choice,
// have every GPU model. Of those, one where the cluster fits now comes first,
// then the most free GPUs of its models, then the most free memory.
func Choose(hosts []Host, d Demand) (string, error) {
	if len(hosts) == 0 {
		return "", errors.New("no ClusterProviderConfig has these labels: \"skerry catalog\" lists the hosts")
	}
	hasChoice := len(hosts) > 1
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h Host) bool { return !h.Reachable })
	if len(hosts) == 0 {
		return "", errors.New("no host with these labels is reachable: the cluster is placed once one is")
	}
	// KubeVirt counts only the models that it permits, so a host may have some that it does not show yet.
	if hosts = slices.DeleteFunc(hosts, func(h Host) bool { return hasChoice && !h.hasModels(d) }); len(hosts) == 0 {
		return "", fmt.Errorf("no reachable host with these labels is known to have %s: select a single host, or ask an admin to run \"skerry gpus --discover\"",
			strings.Join(slices.Sorted(maps.Keys(d.GPUs)), " and "))
	}
	return slices.MaxFunc(hosts, func(a, b Host) int { return slices.Compare(a.score(d), b.score(d)) }).Name, nil
}

func (h Host) hasModels(d Demand) bool {
	for model := range d.GPUs {
		if count(h.Total, model) == 0 {
			return false
		}
	}
	return true
}

func (h Host) score(d Demand) []int64 {
	var fits, freeGPUs int64
	if h.Free.Cpu().MilliValue() >= d.MilliCPU && h.Free.Memory().Value() >= d.Memory {
		fits = 1
	}
	for model, needed := range d.GPUs {
		if freeGPUs += count(h.Free, model); count(h.Free, model) < needed {
			fits = 0
		}
	}
	return []int64{fits, freeGPUs, h.Free.Memory().Value(), int64(crc32.ChecksumIEEE([]byte(d.Cluster + h.Name)))}
}

func count(list corev1.ResourceList, model string) int64 {
	return new(list[corev1.ResourceName(model)]).Value()
}
