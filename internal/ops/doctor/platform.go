package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
)

const (
	// defaultDataStore is the one that Kamaji's chart makes.
	defaultDataStore = "default"
	kvmDevice        = "devices.kubevirt.io/kvm"
)

func checkKamaji(ctx context.Context, e *exam) (string, error) {
	var stores kamaji.DataStoreList
	if err := e.List(ctx, &stores); absent(err) {
		e.note(Failed, "Kamaji is not installed", "install it from its Helm chart, with a DataStore")
		return "", nil
	} else if err != nil {
		return "", err
	}
	name := cmp.Or(e.site.ControlPlanes.DataStore, defaultDataStore)
	i := slices.IndexFunc(stores.Items, func(s kamaji.DataStore) bool { return s.Name == name })
	switch {
	case i < 0 && len(stores.Items) > 0 && e.site.ControlPlanes.DataStore == "":
		e.note(Warning, "there is no DataStore named default, so clusters rely on Kamaji's --datastore", "name one in the Catalog's spec.controlPlanes.dataStore")
	case i < 0:
		e.note(Failed, "there is no DataStore "+name, "create it, or name another in the Catalog's spec.controlPlanes.dataStore")
	case !stores.Items[i].Status.Ready:
		e.note(Failed, "the DataStore "+name+" is not ready", "see kubectl describe datastore "+name+", and check that Kamaji runs")
	}
	return "the DataStore " + name + " is ready", checkKamajiVersion(ctx, e)
}

func checkKubeVirt(ctx context.Context, e *exam) (string, error) {
	var all virtv1.KubeVirtList
	if err := e.List(ctx, &all); absent(err) || (err == nil && len(all.Items) == 0) {
		e.note(Failed, "KubeVirt is not installed", "install its operator, and create a KubeVirt resource")
		return "", nil
	} else if err != nil {
		return "", err
	}
	kubevirt := &all.Items[0]
	if kubevirt.Status.Phase != virtv1.KubeVirtPhaseDeployed {
		e.note(Failed, "KubeVirt is not deployed yet", fmt.Sprintf("see kubectl -n %s describe kubevirt %s", kubevirt.Namespace, kubevirt.Name))
	}

	config := kubevirt.Spec.Configuration
	developer := cmp.Or(config.DeveloperConfiguration, &virtv1.DeveloperConfiguration{})
	if !slices.Contains(developer.FeatureGates, "HotplugVolumes") && !slices.Contains(developer.FeatureGates, "DeclarativeHotplugVolumes") {
		e.note(Warning, "no feature gate turns volume hotplug on, which tenants' volumes need",
			"add HotplugVolumes to spec.configuration.developerConfiguration.featureGates, unless your KubeVirt has it on by default")
	}
	checkKubeVirtVersion(e, kubevirt.Status.ObservedKubeVirtVersion, developer.FeatureGates)
	if network := config.NetworkConfiguration; network != nil && network.PermitBridgeInterfaceOnPodNetwork != nil && !*network.PermitBridgeInterfaceOnPodNetwork {
		e.note(Failed, "VMs may not bridge to the pod network", "set spec.configuration.network.permitBridgeInterfaceOnPodNetwork to true")
	}

	var nodes corev1.NodeList
	if err := e.List(ctx, &nodes); err != nil {
		return "", err
	}
	able := slices.DeleteFunc(nodes.Items, func(node corev1.Node) bool {
		kvm := node.Status.Allocatable[kvmDevice]
		return node.Spec.Unschedulable || node.Labels[virtv1.NodeSchedulable] != "true" || (kvm.IsZero() && !developer.UseEmulation)
	})
	if len(able) == 0 {
		e.note(Failed, "no node can run a VM", "turn hardware virtualisation on (/dev/kvm), and check that virt-handler runs on the nodes")
	}
	return "deployed, with " + count(len(able), "node") + " for VMs", nil
}

func checkGPUs(ctx context.Context, e *exam) (string, error) {
	report, err := gpu.HostReport(ctx, e)
	if absent(err) {
		return "no cluster asks for one", nil
	}
	for _, line := range report.Overpromised() {
		e.note(Warning, "not every guarantee can be kept", line)
	}
	for _, line := range report.Unoffered() {
		e.note(Warning, "a cluster asks for a model that no node offers", line)
	}
	return "every model that clusters ask for is offered", err
}
