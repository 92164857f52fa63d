package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/names"
)

// kamajiVersionRefusal is part of Kamaji's answer to a create or an update with a minor that is too new.
const kamajiVersionRefusal = "version greater than the supported one"

func (c *cluster) status(children []compose.Child, warnings []infra.Warning, refusal error) (v1alpha1.KubernetesClusterStatus, bool, error) {
	r := &Report{}
	r.WarningDetails, r.HostName = warnings, c.hostName
	_, r.Pending = c.nvLink()
	r.Pending = append(r.Pending, c.waiting(children)...)
	r.Network, r.FormerHosts = cmp.Or(c.composed.Network, c.previous.Network), c.formerHosts()
	var errs []error
	for _, child := range children {
		progress, observed := c.Progress(child), c.Observed(child.Key)
		if group, ok := strings.CutPrefix(child.Key, KeyNodePool); ok {
			errs = append(errs, c.reportPool(r, group, progress, observed))
		} else if release, ok := strings.CutPrefix(child.Key, KeyAddon); ok {
			errs = append(errs, r.Addon(release, progress, observed))
		} else if model, ok := strings.CutPrefix(child.Key, keyGPUDevice); ok {
			r.Infrastructure("GPU "+model, progress)
		} else {
			c.reportControlPlane(r, progress, observed)
		}
	}

	status := r.Finish(c.Input, c.previous, refusal)
	switch {
	case c.running.Restore != "":
		status.Phase = v1alpha1.ClusterRestoring
	case c.running.Lost != "":
		status.Phase, status.Reason, status.Message = v1alpha1.ClusterLost, string(v1alpha1.ClusterLost), c.running.Lost
	case refusal != nil:
	case c.running.Power == infra.PowerAsleep && status.ControlPlane.Ready:
		// Asleep is what the spec asks for, whatever the addons still wait for.
		status.Phase, status.Reason, status.Message = v1alpha1.ClusterHibernated, "", ""
		return status, true, errors.Join(errs...)
	case c.running.Power.Hibernating():
		status.Phase = v1alpha1.ClusterHibernating
	case status.Phase == v1alpha1.ClusterUpdating && (c.upgrading() || c.previous.Phase == v1alpha1.ClusterUpgrading):
		status.Phase = v1alpha1.ClusterUpgrading
	}
	return status, status.Phase == v1alpha1.ClusterReady, errors.Join(errs...)
}

func (c *cluster) upgrading() bool {
	return c.running.Version != "" && catalog.Minor(c.running.Version) < c.minor()
}

func (c *cluster) reportControlPlane(r *Report, progress v1alpha1.Progress, observed compose.Object) {
	if strings.Contains(progress.Message, kamajiVersionRefusal) {
		progress.Message = fmt.Sprintf("the host's Kamaji does not support Kubernetes %s: choose a lower spec.version, or ask the platform's admin to upgrade Kamaji (%s)",
			c.minor(), progress.Message)
	}
	r.Infrastructure("control plane", progress)
	r.ControlPlane, r.VolumeRetention = progress, string(c.composed.VolumeRetention)
	r.LastBackup = c.running.LastBackup
	r.Version, r.Endpoint, r.CertificatesExpire = c.running.Version, c.running.Endpoint, c.running.CertificatesExpire
	if secret := names.KubeconfigSecret(c.Owner.Name); slices.Contains(c.running.KubeconfigSecrets, secret) {
		r.KubeconfigSecret = secret
	}
	r.Pending = append(r.Pending, prefixed("control plane", c.running.Pending)...)
	r.WarningDetails = append(r.WarningDetails, c.running.WarningDetails...)
	for _, condition := range observed.Conditions() {
		if condition.Type == string(infra.TypeHostsOwned) && condition.Status == "False" {
			r.WarningDetails = append(r.WarningDetails, infra.Warnf("HostNameTaken", "%s", condition.Message))
		}
	}
}

func (c *cluster) reportPool(r *Report, group string, progress v1alpha1.Progress, observed compose.Object) error {
	var pool infra.NodePoolObservation
	var gpus []infra.GPU
	if err := errors.Join(
		observed.Decode(&pool, "status", "atProvider"),
		observed.Decode(&gpus, "spec", "forProvider", "gpus"),
	); err != nil {
		return err
	}
	if pool.Autoscaling && c.previous.Provisioned && c.onlyResized(progress, observed) {
		// The row still says what the new nodes wait for.
		progress.Ready = true
	}
	r.NodeGroup(v1alpha1.NodeGroupStatus{
		Name: group, Progress: progress,
		DesiredNodes: pool.Desired, ReadyNodes: pool.Ready, UpToDateNodes: pool.UpToDate,
		GPUs: pool.Ready * int32(len(gpus)),
	})
	subject := "node group " + group
	r.Pending = append(r.Pending, prefixed(subject, pool.Pending)...)
	for _, w := range pool.WarningDetails {
		r.WarningDetails = append(r.WarningDetails, infra.Warnf(w.Reason, "%s: %s", subject, w.Message))
	}
	return nil
}

// onlyResized is true if a pool has the spec that was composed, and nothing but its
// provider's own stage holds it up.
func (c *cluster) onlyResized(progress v1alpha1.Progress, pool compose.Object) bool {
	ready := pool.Condition("Ready")
	return progress.Stage == ready.Reason && ready.ObservedGeneration == pool.Generation()
}

func prefixed(subject string, lines []string) []string {
	var all []string
	for _, line := range lines {
		all = append(all, subject+": "+line)
	}
	return all
}
