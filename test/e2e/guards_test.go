package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

func marker() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "marker"}}
}

func hasMarker(t *testing.T, tenant *harness.API) error {
	return tenant.Get(t.Context(), client.ObjectKeyFromObject(marker()), marker())
}

// keepsVMs fails if a group's VMs change, or the cluster is Ready, in the next seconds.
func (r *workerRig) keepsVMs(group string, vms []string) {
	r.t.Helper()
	harness.Consistently(r.t, 5*time.Second, "the VMs to stay, and the cluster not to be Ready", func() error {
		if now, phase := r.vmNames(group), r.Status(r.cluster).Phase; !slices.Equal(now, vms) || phase == v1alpha1.ClusterReady {
			return fmt.Errorf("it is %s, with %v", phase, now)
		}
		return nil
	})
}

func TestALostControlPlaneStopsItsClusterUntilTheLossIsAccepted(t *testing.T) {
	parallel(t)
	ns := harness.Namespace(t)
	r := newWorkerRig(t, ns, "deletionProtection: true\n"+singleNode)
	vms := r.settle("md0", 1)
	r.must(r.tenant.Create(t.Context(), marker()))
	cp := controlPlaneBehind(t, ns, "demo")
	tcp := &kamaji.TenantControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: cp.Name}}
	for _, secret := range []string{"-ca", "-sa-certificate", "-front-proxy-ca-certificate"} {
		deletionIsRefused(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: cp.Name + secret}}, "deletionProtection")
	}
	deletionIsRefused(t, tcp, "deletionProtection")
	deletionIsRefused(t, &catalogv1.Catalog{ObjectMeta: metav1.ObjectMeta{Name: catalogv1.Name}}, "edit it instead")
	ns.Patch(r.cluster, "spec: {deletionProtection: false}")
	deletionIsRefused(t, cp, "delete the cluster instead")

	// Past that refusal, the ControlPlane comes back to the same data and VMs.
	ns.AsGarbageCollector().Delete(cp)
	harness.Eventually(t, "a new ControlPlane", func() error {
		if again := controlPlaneBehind(t, ns, "demo"); again.UID == cp.UID {
			return errors.New("the old one is still there")
		}
		return nil
	})
	ns.WaitReady(controlPlaneBehind(t, ns, "demo"))
	if now := r.settle("md0", 1); !slices.Equal(now, vms) {
		t.Errorf("the VMs are %v, want %v", now, vms)
	}
	r.must(hasMarker(t, r.tenant))

	ns.Delete(tcp)
	status := awaitWords(t, ns, r.cluster, "TenantControlPlane was deleted")
	r.keepsVMs("md0", vms)
	_, token, _ := strings.Cut(status.Message, infra.AnnotationStartAnew+"=")
	ns.Patch(r.cluster, fmt.Sprintf("metadata: {annotations: {%s: %q}}", infra.AnnotationStartAnew, token))
	awaitPhaseOtherThan(t, ns, r.cluster, v1alpha1.ClusterLost)
	r.tenant = ns.Tenant("demo")
	r.settle("md0", 1, vms...)
}

func awaitPhaseOtherThan(t *testing.T, ns *harness.NS, cluster *unstructured.Unstructured, phase v1alpha1.ClusterPhase) {
	t.Helper()
	harness.Eventually(t, "the end of phase "+string(phase), func() error {
		if status := ns.Status(cluster); status.Phase == phase {
			return errors.New(status.Message)
		}
		return nil
	})
}

func TestAClusterThatIsDeletedAndAppliedAtOnceIsNewAndKeepsWhatWasRetained(t *testing.T) {
	parallel(t)
	ns := harness.Namespace(t)
	r := newWorkerRig(t, ns, "volumeRetention: Retain\n"+singleNode)
	ns.WaitReady(r.cluster)
	r.must(r.tenant.Create(t.Context(), marker()))
	makeForTenant(t, ns, "demo")

	ns.Delete(r.cluster)
	ns.WaitGone(r.cluster)
	r.cluster = ns.Cluster("demo", singleNode)
	ns.WaitReady(r.cluster)
	if r.tenant = ns.Tenant("demo"); hasMarker(t, r.tenant) == nil {
		t.Error("the new cluster has the old one's objects")
	}
	if left := ns.Contents(); !slices.Contains(left, "DataVolume/demo-data") {
		t.Errorf("the retained volume is gone: the namespace holds %v", left)
	}

	// With no room for the new group, the old one's last node stays under its budget.
	vms := r.settle("md0", 1)
	r.guardedApp("md0", 1)
	must.Succeed(t, r.tenant.Patch(t.Context(), &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "app"}},
		client.RawPatch(client.Merge.Type(), []byte(`{"spec": {"minAvailable": 1}}`))))
	ns.Annotate(kubevirt.AnnotationHold+".renamed", "true")
	ns.Patch(r.cluster, "spec: {nodeGroups: {md0: null, renamed: {minReplicas: 1, maxReplicas: 1}}}")
	harness.Eventually(t, "the drain to wait for room", func() error {
		var pools infra.NodePoolList
		ns.List(&pools)
		return holds("the pools", fmt.Sprint(pools.Items), "no timeout while node group renamed is short of nodes")
	})
	r.keepsVMs("md0", vms)
}

// It is not parallel, since the Catalog and the default provider config are every cluster's.
func TestAClusterOutlastsANewBaseDomainAndADefaultConfigForAnotherHost(t *testing.T) {
	harness.Long(t)
	box, ns := harness.Sandbox(t), harness.Namespace(t)
	r := newWorkerRig(t, ns, singleNode)
	r.settle("md0", 1)
	r.must(r.tenant.Create(t.Context(), marker()))

	box.PatchCatalog("spec: {baseDomain: new.sandbox.test}")
	harness.Eventually(t, "the new name", func() error { return holds("the endpoint", ns.Status(r.cluster).Endpoint, ".new.sandbox.test") })
	ns.WaitReady(r.cluster)
	for _, tenant := range []*harness.API{ns.Tenant("demo"), r.tenant} {
		// A connection that is already open would hide a missing route.
		fresh := *tenant.Config
		fresh.NextProtos = []string{"http/1.1"}
		api, err := harness.NewAPI(&fresh)
		r.must(err)
		harness.Eventually(t, "the API at "+fresh.Host, func() error { return hasMarker(t, api) })
	}

	// The other host's Secret does not exist, so whatever followed this config would fail.
	config := ns.Apply(`{apiVersion: infra.m.skerry.dev/v1alpha1, kind: ClusterProviderConfig, metadata: {name: default},
  spec: {credentials: {source: Secret, secretRef: {namespace: default, name: other-host, key: kubeconfig}}}}`)
	ns.Patch(r.cluster, "spec: {nodeGroups: {more: {minReplicas: 1, maxReplicas: 1}}, controlPlane: {replicas: 1}}")
	r.settle("more", 1)
	ns.Delete(r.cluster)
	ns.WaitEmpty()
	ns.Delete(config)
	ns.WaitGone(config)
}
