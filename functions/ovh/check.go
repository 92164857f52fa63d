package ovh

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
)

// maxPoolSize is OVHcloud's limit.
const maxPoolSize = 100

// checkHonoured refuses each field that OVHcloud has no setting for, unless it
// has the value that the schema gives when it is left out.
func (h *hosted) checkHonoured() error {
	spec := &h.spec
	var refusals []error
	refuse := func(set bool, field, remedy string) {
		if set {
			refusals = append(refusals, fmt.Errorf("spec.%s cannot be honoured on OVHcloud: %s", field, remedy))
		}
	}
	const (
		theirs   = "remove it, since OVHcloud runs the control plane"
		network  = "remove it, since OVHcloud runs the network and DNS"
		unshared = "remove it, since teams share no GPUs there"
	)
	sized := func(c v1alpha1.Component, preset string) bool {
		return cmp.Or(c.ResourcesPreset, preset) != preset || c.Resources != infra.Resources{}
	}

	cp := spec.ControlPlane
	refuse(spec.Host != "", "host", theirs)
	refuse(cmp.Or(cp.Replicas, 2) != 2, "controlPlane.replicas", theirs)
	refuse(sized(cp.APIServer, "large"), "controlPlane.apiServer", theirs)
	refuse(sized(cp.ControllerManager, "micro"), "controlPlane.controllerManager", theirs)
	refuse(sized(cp.Scheduler, "micro"), "controlPlane.scheduler", theirs)
	refuse(sized(cp.Konnectivity.Server, "micro"), "controlPlane.konnectivity", theirs)
	refuse(cp.OIDC != nil, "controlPlane.oidc", "remove it, and set OIDC up at OVHcloud")
	refuse(cp.EncryptSecrets != nil, "controlPlane.encryptSecrets", theirs)
	refuse(cp.Audit != nil, "controlPlane.audit", "remove it, and read the audit log at OVHcloud")
	refuse(!ptr.Deref(cp.AdminKubeconfig, true), "controlPlane.adminKubeconfig", "remove it, since only OVHcloud can issue another kubeconfig")
	refuse(spec.Placement != nil, "placement", theirs)
	refuse(spec.Backup != nil, "backup", "remove it, and use the velero addon")
	refuse(spec.RestoreFrom != nil, "restoreFrom", "remove it, and use the velero addon")
	refuse(cmp.Or(spec.StorageClass, "replicated") != "replicated", "storageClass", "remove it, and name one of OVHcloud's classes in each claim")
	refuse(spec.VolumeRetention == infra.VolumeRetentionRetain, "volumeRetention", "remove it, and set the reclaim policy of the volumes to keep")
	refuse(len(spec.Maintenance.Windows) > 0 || spec.Maintenance.Refresh != "", "maintenance", "remove it, since OVHcloud chooses when to patch")
	refuse(spec.Hibernation.Enabled || len(spec.Hibernation.Schedules) > 0, "hibernation", "remove it, and let the groups scale to zero")

	ingress := spec.Addons.IngressNginx
	refuse(spec.Addons.Cilium.ValuesOverride != nil, "addons.cilium", network)
	refuse(spec.Addons.CoreDNS.ValuesOverride != nil, "addons.coredns", network)
	refuse(spec.Addons.Kueue.Enabled, "addons.kueue", "remove it, and add Kueue under applications, since OVHcloud's autoscaler sizes the groups")
	refuse(ingress.Enabled && ingress.ExposeMethod != v1alpha1.ExposeLoadBalancer, "addons.ingressNginx.exposeMethod", "set it to LoadBalancer")
	refuse(ingress.Enabled && len(ingress.Hosts) > 0, "addons.ingressNginx.hosts", "remove it, and point those names at the load balancer")

	for _, name := range slices.Sorted(maps.Keys(spec.NodeGroups)) {
		group, path := spec.NodeGroups[name], "nodeGroups."+name
		rollout := group.Rollout
		selectPool := fmt.Sprintf("and select the nodes by the label %s=%s", names.OVHPoolLabel, h.Owner.NodePool(poolID(name, group)))
		refuse(len(group.Labels) > 0, path+".labels", "provider-ovh cannot label a pool's nodes, so remove it, "+selectPool)
		refuse(slices.ContainsFunc(group.Roles, func(r infra.Role) bool { return r != infra.RoleIngress }), path+".roles",
			"provider-ovh cannot label a pool's nodes, so keep only ingress-nginx, "+selectPool)
		refuse(len(group.Taints) > 0, path+".taints", "provider-ovh cannot taint a pool's nodes, so remove it, and give the other pods a nodeSelector or an affinity")
		refuse(group.MaxReplicas > maxPoolSize, path+".maxReplicas", fmt.Sprintf("a pool has at most %d nodes, so add another group", maxPoolSize))
		refuse(group.Resources != infra.Resources{}, path+".resources", "remove it, and choose an instanceType")
		refuse(len(group.HostSelector) > 0, path+".hostSelector", "remove it, since OVHcloud places the nodes")
		refuse(group.CloudInit != "", path+".cloudInit", "remove it, and prepare the nodes with a DaemonSet under applications")
		refuse(ptr.Deref(rollout.MaxSurge, 1) != 1 || ptr.Deref(rollout.MaxUnavailable, 0) != 0 || rollout.DrainTimeout != nil || rollout.WaitForJobs != nil,
			path+".rollout", "remove it, since OVHcloud replaces the nodes")
		refuse(group.GPUBorrowing == infra.GPUBorrowingNever, path+".gpuBorrowing", unshared)
		refuse(group.Priority != 0, path+".priority", unshared)
	}
	return errors.Join(refusals...)
}
