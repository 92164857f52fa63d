package e2e

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/host/volumes"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

func (r *fieldRig) clusterEdits() []fieldEdit {
	return []fieldEdit{
		{field: "nodeGroups.idle.scaleDownAfter", value: "1s", later: r.nodeCount("idle", 0)},
		{field: "storageClass", value: "fast", effect: all(
			r.inTenant("storage.k8s.io/v1/StorageClass", "fast", "{.parameters.infraStorageClassName}", "fast"),
			func() error {
				return r.each(harness.Host(), "apps/v1/Deployment", "{..env}", "fast", client.InNamespace(r.Name), client.MatchingLabels{"skerry.dev/part": "csi"})
			},
		)},
		{field: "deletionProtection", value: "true", then: r.set("deletionProtection: false"), effect: func() error {
			return holds("the answer to a deletion", fmt.Sprint(harness.Host().Delete(r.t.Context(), r.cluster, client.DryRunAll)), "deletionProtection")
		}},
		{field: "controlPlane.replicas", value: "1", effect: func() error {
			pods, err := r.listed(harness.Host(), "v1/Pod", client.InNamespace(r.Name), client.HasLabels{kamaji.LabelName})
			if err == nil && len(pods) != 1 {
				err = fmt.Errorf("it has %d pods", len(pods))
			}
			return err
		}},
	}
}

// controlPlaneEdits each restart the API. Made together, each still shows.
func (r *fieldRig) controlPlaneEdits() (edits []fieldEdit) {
	for field, container := range controlPlaneContainers {
		edits = append(edits,
			fieldEdit{field: field + ".resources.cpu", value: "750m", effect: r.container(container, "resources.limits.cpu", "750m")},
			fieldEdit{field: field + ".resources.memory", value: "900Mi", effect: r.container(container, "resources.limits.memory", "900Mi")},
		)
	}

	const oidc = "controlPlane.oidc."
	flag := func(words string) check { return r.container("kube-apiserver", "args", words) }
	return append(edits,
		fieldEdit{field: oidc + "issuerURL", value: "https://id.invalid", with: oidc + "clientID: first", effect: flag("--oidc-issuer-url=https://id.invalid")},
		fieldEdit{field: oidc + "clientID", value: "kubectl", effect: flag("--oidc-client-id=kubectl")},
		fieldEdit{field: oidc + "usernameClaim", value: "email", effect: flag("--oidc-username-claim=email")},
		fieldEdit{field: oidc + "groupsClaim", value: "teams", effect: flag("--oidc-groups-claim=teams")},
	)
}

// presetEdits restart the API too, and must come before resources override them.
func (r *fieldRig) presetEdits() (edits []fieldEdit) {
	for field, container := range controlPlaneContainers {
		edits = append(edits, fieldEdit{field: field + ".resourcesPreset", value: "xlarge", effect: r.container(container, "resources.limits.memory", "4Gi")})
	}
	host := "api." + r.Name + ".example.com"
	return append(edits,
		fieldEdit{field: "host", value: host, effect: func() error {
			r.tenant = r.Tenant("demo")
			return errors.Join(holds("the kubeconfig", r.tenant.Config.Host, host), holds("the status", r.Status(r.cluster).Endpoint, host))
		}},
		fieldEdit{field: "version", value: "v1.34", effect: all(r.container("kube-apiserver", "image", ":v1.34"), r.nodes("{.status.nodeInfo.kubeletVersion}", "v1.34"))},
	)
}

var controlPlaneContainers = map[string]string{
	"controlPlane.apiServer":           "kube-apiserver",
	"controlPlane.controllerManager":   "kube-controller-manager",
	"controlPlane.scheduler":           "kube-scheduler",
	"controlPlane.konnectivity.server": "konnectivity-server",
}

// scheduleEdits wait for the real clock. An edit of the schedules wakes the cluster.
func (r *fieldRig) scheduleEdits() []fieldEdit {
	tokyo := time.Now().UTC().Hour() + 9
	nowInTokyo := fmt.Sprintf(`sleep: "* %d,%d * * *"`, tokyo%24, (tokyo+1)%24)
	var slept bool
	sleptAndWoke := func() error {
		if slept = slept || r.asleep() == nil; !slept {
			return errors.New("it has not slept")
		}
		return holds("the phase", string(r.Status(r.cluster).Phase), string(v1alpha1.ClusterReady))
	}
	awake := r.set("hibernation: {schedules: null}")
	return []fieldEdit{
		{field: "hibernation.schedules[].sleep", value: `[{sleep: "* * * * *"}]`, later: r.asleep},
		{field: "hibernation.schedules[].timeZone", value: "[{" + nowInTokyo + ", timeZone: Asia/Tokyo}]", given: awake, later: r.asleep},
		{field: "hibernation.schedules[].wake", value: `[{sleep: "*/2 * * * *", wake: "1-59/2 * * * *"}]`, given: awake, later: sleptAndWoke},
	}
}

func (r *fieldRig) asleep() error {
	if vms := r.VMs(); len(vms) > 0 {
		return fmt.Errorf("it has %d VMs", len(vms))
	}
	return holds("the phase", string(r.Status(r.cluster).Phase), string(v1alpha1.ClusterHibernated))
}

// lastEdits end with the cluster's deletion.
func (r *fieldRig) lastEdits() []fieldEdit {
	const groups = "controlPlane.oidc.groups[]."
	mayList := func(kind client.ObjectList) check {
		return func() error { return r.tenant.As(r.t, "someone", kamaji.OIDCPrefix+"devs").List(r.t.Context(), kind) }
	}
	return []fieldEdit{
		{field: groups + "name", value: "[{name: devs, clusterRole: view}]", with: "hibernation.schedules: null", later: mayList(&corev1.PodList{})},
		{field: groups + "clusterRole", value: "[{name: devs, clusterRole: edit}]", later: mayList(&corev1.SecretList{})},
		{field: "hibernation.enabled", value: "true", effect: r.asleep},
		{
			field: "volumeRetention", value: "Retain",
			given: func() {
				r.Apply(fmt.Sprintf(`{apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {name: data, labels: {skerry.dev/made-for: %s}},
  spec: {source: {blank: {}}, storage: {resources: {requests: {storage: 1Gi}}}}}`, controlPlaneBehind(r.t, r.NS, "demo").Name))
			},
			// As in a script, the deletion follows the edit with no pause.
			then: func() {
				harness.Eventually(r.t, "the deletion to be accepted", func() error { return harness.Host().Delete(r.t.Context(), r.cluster) })
			},
			later: func() error {
				return r.each(harness.Host(), "cdi.kubevirt.io/v1beta1/DataVolume", "{.metadata.labels}", volumes.LabelRetainedFrom, client.InNamespace(r.Name))
			},
		},
	}
}
