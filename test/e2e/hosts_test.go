package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	standin "github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// addHost gives the namespace a host of its own, with L40S GPUs, in the zone of its name.
func (r *workerRig) addHost(name string, gpus int64) string {
	r.t.Helper()
	host := standin.Host{Name: r.Name + "-" + name, Namespace: r.Name, Zone: name, GPUs: map[string]int64{"10DE:26B9": gpus}}.Node()
	r.must(harness.Host().Create(r.t.Context(), host))
	r.t.Cleanup(func() { _ = harness.Host().Delete(context.Background(), host) })
	return host.Name
}

// awaitZones waits until the cluster's Ready nodes are in exactly these zones.
func (r *workerRig) awaitZones(want ...string) {
	r.t.Helper()
	harness.Eventually(r.t, fmt.Sprint("nodes in the zones ", want), func() error {
		nodes, err := r.tenant.ReadyNodes(r.t.Context(), client.MatchingLabels{corev1.LabelTopologyRegion: standin.Region})
		var zones []string
		for _, node := range nodes {
			zones = append(zones, node.Labels[corev1.LabelTopologyZone])
		}
		if slices.Sort(zones); !slices.Equal(zones, want) {
			return errors.Join(fmt.Errorf("they are in %v", zones), err)
		}
		return nil
	})
}

func TestVMsSpreadOverHostsAndGetTrafficOnlyOnceReady(t *testing.T) {
	parallel(t)
	harness.Sandbox(t)
	ns := harness.Namespace(t)
	// Left to it, this default would be below the launcher's request.
	ns.Apply("{apiVersion: v1, kind: LimitRange, metadata: {name: disk}, spec: {limits: [{type: Container, default: {ephemeral-storage: 2Gi}, defaultRequest: {ephemeral-storage: 1Mi}}]}}")
	ns.Annotate(standin.AnnotationFault+".booting", string(machine.NeverJoins))
	r := newWorkerRig(t, ns, "nodeGroups: {md0: {maxReplicas: 0}}")
	for _, zone := range []string{"a", "b", "c"} {
		r.addHost(zone, 0)
	}
	r.edit("md0", "{minReplicas: 3, maxReplicas: 3}")
	ready := r.settle("md0", 3)
	r.awaitZones("a", "b", "c")

	t.Log("Load balancers select the Ready nodes, and not one that has yet to join.")
	r.edit("booting", "{minReplicas: 1, maxReplicas: 1}")
	r.waitStage("booting", "Join", "")
	harness.Eventually(t, "the launchers' labels", func() error {
		var pods corev1.PodList
		r.List(&pods, client.MatchingLabels{"cluster.x-k8s.io/role": "worker"})
		selected := sets.New[string]()
		for _, pod := range pods.Items {
			selected.Insert(pod.Annotations[virtv1.DomainAnnotation])
		}
		if !selected.Equal(sets.New(ready...)) {
			return fmt.Errorf("they select %v", sets.List(selected))
		}
		return nil
	})

	t.Log("An address that the cloud provider no longer waits for reaches the tenant.")
	service := &corev1.Service{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}}}}
	service.Namespace, service.Name = "default", "web"
	r.must(r.tenant.Create(t.Context(), service))
	r.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Service, spec: {type: LoadBalancer, ports: [{port: 80}]}, metadata: {name: a%.31s,
  labels: {%s: %s, cluster.x-k8s.io/tenant-service-namespace: default, cluster.x-k8s.io/tenant-service-name: web}}}`,
		strings.ReplaceAll(string(service.UID), "-", ""), names.LabelMadeFor, controlPlaneBehind(t, ns, "demo").Name))
	harness.Eventually(t, "the address", func() error {
		return errors.Join(r.tenant.Get(t.Context(), client.ObjectKeyFromObject(service), service), holds("its status", fmt.Sprint(service.Status), "10.202."))
	})
}

// It is not parallel, since the Catalog's liveMigration is every new VM's.
func TestAHostDrainMigratesAVMWhereTheCatalogSaysSoButNotForEver(t *testing.T) {
	box := harness.Sandbox(t)
	box.PatchCatalog("spec: {nodes: {liveMigration: true}}")
	r := newWorkerRig(t, harness.Namespace(t), "nodeGroups: {md0: {maxReplicas: 0}}")
	r.Annotate(standin.AnnotationKeepsAddresses, "true")
	first := r.addHost("a", 0)
	r.edit("md0", "{minReplicas: 1, maxReplicas: 1}")
	vms := r.settle("md0", 1)

	second := r.addHost("b", 0)
	r.drain(first)
	r.awaitZones("b")
	if now := r.settle("md0", 1); !slices.Equal(now, vms) {
		t.Errorf("%v was replaced by %v", vms, now)
	}

	box.PatchCatalog("spec: {nodes: {migrationTimeout: 2s}}")
	r.Annotate(standin.AnnotationMigration, "stuck")
	r.addHost("c", 0)
	r.drain(second)
	r.settle("md0", 1, vms...)
	r.awaitZones("c")
}

func (r *workerRig) drain(host string) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), harness.Timeout())
	defer cancel()
	r.must(standin.Drain(ctx, harness.Host().Config, host))
}
