package cozystack

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	cozy "github.com/skerry-dev/skerry/apis/cozystack/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// defaultMaxUnhealthy is Skerry's own rule for an outage too, which also repairs a group of one.
const defaultMaxUnhealthy = "50%"

// A healthCheck is what all groups have in common.
type healthCheck struct {
	startup, provision, readyFalse, readyUnknown *metav1.Duration
	maxUnhealthy                                 cozy.Share
}

func (c *converter) healthCheck(from *cozy.KubernetesSpec) healthCheck {
	h := from.NodeHealthCheck
	return healthCheck{
		startup:      c.duration("nodeHealthCheck.nodeStartupTimeout", h.NodeStartupTimeout),
		provision:    c.duration("maxNodeProvisionTime", from.MaxNodeProvisionTime),
		readyFalse:   c.duration("nodeHealthCheck.readyFalseTimeout", h.ReadyFalseTimeout),
		readyUnknown: c.duration("nodeHealthCheck.readyUnknownTimeout", h.ReadyUnknownTimeout),
		maxUnhealthy: h.MaxUnhealthy,
	}
}

func (c *converter) tuning(field string, group cozy.NodeGroup, health healthCheck) infra.NodeTuning {
	repair := infra.Repair{
		JoinTimeout:    cmp.Or(c.duration(field+".nodeStartupTimeout", group.NodeStartupTimeout), health.startup, health.provision),
		NetworkTimeout: health.readyFalse,
		UnreadyTimeout: health.readyUnknown,
	}
	// In Cozystack, whichever of the two runs out first deletes a VM that has not joined.
	if health.provision != nil && health.provision.Duration < repair.JoinTimeout.Duration {
		repair.JoinTimeout = health.provision
	}
	if most := cmp.Or(group.MaxUnhealthy, health.maxUnhealthy, defaultMaxUnhealthy); most != defaultMaxUnhealthy {
		repair.MaxUnhealthy = new(intstr.Parse(string(most)))
	}
	return infra.NodeTuning{
		Kubelet: c.kubelet(field+".kubelet.", group.Kubelet),
		LauncherCPU: infra.LauncherCPU{
			Request: c.quantity(field+".podCpuRequest", group.PodCPURequest),
			Limit:   c.quantity(field+".podCpuLimit", group.PodCPULimit),
		},
		Repair: repair,
	}
}

// kubelet leaves out a threshold that is at its default, so that spelling one out replaces no node.
func (c *converter) kubelet(prefix string, from cozy.Kubelet) *infra.Kubelet {
	to := &infra.Kubelet{
		SystemReserved: infra.Resources{
			CPU:    c.quantity(prefix+"systemReservedCpu", from.SystemReservedCPU),
			Memory: c.quantity(prefix+"systemReservedMemory", from.SystemReservedMemory),
		},
		KubeReserved: infra.Resources{
			CPU:    c.quantity(prefix+"kubeReservedCpu", from.KubeReservedCPU),
			Memory: c.quantity(prefix+"kubeReservedMemory", from.KubeReservedMemory),
		},
	}
	if from.EvictionHardMemory != infra.DefaultEvictionHardMemory {
		to.EvictionHardMemory = from.EvictionHardMemory
	}
	if from.EvictionSoftMemory != infra.DefaultEvictionSoftMemory {
		to.EvictionSoftMemory = from.EvictionSoftMemory
	}
	return to
}

// duration returns whole seconds, or nil for one that is not set.
func (c *converter) duration(field string, written cozy.Duration) *metav1.Duration {
	if written == "" {
		return nil
	}
	d, err := time.ParseDuration(string(written))
	if err != nil || d < time.Second || d > 10000*time.Hour {
		c.refuse(field, "%q is not a duration from 1s to 10000h: write one such as 20m or 1h30m", written)
		return nil
	}
	return &metav1.Duration{Duration: d.Round(time.Second)}
}
