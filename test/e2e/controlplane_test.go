package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/kamaji"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

const singleNode = `nodeGroups: {md0: {minReplicas: 1, maxReplicas: 1}}`

// controlPlaneBehind waits for a cluster's ControlPlane. Its host objects take its name.
func controlPlaneBehind(t *testing.T, ns *harness.NS, cluster string) *infra.ControlPlane {
	t.Helper()
	var list infra.ControlPlaneList
	harness.Eventually(t, "the ControlPlane of "+cluster, func() error {
		if ns.List(&list, client.MatchingLabels{names.LabelCluster: cluster}); len(list.Items) != 1 {
			return fmt.Errorf("there are %d", len(list.Items))
		}
		return nil
	})
	return &list.Items[0]
}

// awaitWords waits until a cluster's status message holds the given words.
func awaitWords(t *testing.T, ns *harness.NS, cluster *unstructured.Unstructured, words string) v1alpha1.KubernetesClusterStatus {
	t.Helper()
	var status v1alpha1.KubernetesClusterStatus
	harness.Eventually(t, "a message with "+words, func() error {
		if status = ns.Status(cluster); !strings.Contains(status.Message, words) {
			return fmt.Errorf("it is %s: %s", status.Phase, status.Message)
		}
		return nil
	})
	return status
}

// One cluster serves for all steps, since starting it costs more than any of them.
func TestAControlPlaneFollowsEditsSleepsAndRotatesItsCA(t *testing.T) {
	t.Parallel()
	harness.Sandbox(t)
	ns := harness.Namespace(t)
	kc := ns.Cluster("demo", singleNode)
	ns.WaitReady(kc)
	for _, step := range []func(*testing.T, *harness.NS, *unstructured.Unstructured){
		eachSettingTakesEffectOrNamesItsObstacle,
		hibernationIsRefusedOrMakesARoundTrip,
		aNewCAReachesEveryClientAndABrokenTunnelShows,
	} {
		step(t, ns, kc)
	}
}

func eachSettingTakesEffectOrNamesItsObstacle(t *testing.T, ns *harness.NS, kc *unstructured.Unstructured) {
	name := controlPlaneBehind(t, ns, "demo").Name

	quota := ns.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: routes}, spec: {hard: {count/ingresses.networking.k8s.io: 0}}}`)
	ns.Patch(kc, `spec: {addons: {ingressNginx: {enabled: true, hosts: [app.`+ns.Name+`.example.com]}}}`)
	if status := awaitWords(t, ns, kc, "the host refuses Ingress"); status.Phase == v1alpha1.ClusterReady {
		t.Error("the cluster is Ready although a write was refused")
	}
	ns.Delete(quota)

	host := "api." + ns.Name + ".example.com"
	ns.Patch(kc, `spec:
  host: `+host+`
  storageClass: fast
  addons: {ingressNginx: {enabled: false}}
  controlPlane:
    replicas: 1
    scheduler: {resources: {memory: 300Mi}}
    oidc: {issuerURL: "https://id.invalid", clientID: kubectl, groups: [{name: devs, clusterRole: view}]}`)
	ns.WaitReady(kc)

	tenant := ns.Tenant("demo")
	if !strings.Contains(tenant.Config.Host, host) || ns.Status(kc).Endpoint != tenant.Config.Host {
		t.Errorf("the kubeconfig is for %s and the status says %s; want %s", tenant.Config.Host, ns.Status(kc).Endpoint, host)
	}
	tcp := &kamaji.TenantControlPlane{}
	ns.Get(name, tcp)
	if d := tcp.Spec.ControlPlane.Deployment; tcp.Status.Kubernetes.Deployment.ReadyReplicas != 1 ||
		d.Resources.Scheduler.Limits.Memory().String() != "300Mi" || !slices.Contains(d.ExtraArgs.APIServer, "--oidc-client-id=kubectl") {
		t.Errorf("the control plane has %d pods and the spec %+v", tcp.Status.Kubernetes.Deployment.ReadyReplicas, d)
	}
	csi := &appsv1.Deployment{}
	if ns.Get(name+"-csi", csi); !strings.Contains(fmt.Sprint(csi.Spec.Template.Spec.Containers[0].Env), `"fast"`) {
		t.Errorf("the CSI controller has the environment %v", csi.Spec.Template.Spec.Containers[0].Env)
	}
	developer := tenant.As(t, "someone", kamaji.OIDCPrefix+"devs")
	harness.Eventually(t, "the group to have its role", func() error { return developer.List(t.Context(), &corev1.PodList{}) })
	if developer.List(t.Context(), &rbacv1.RoleList{}) == nil {
		t.Error("the group has more than its role")
	}
}
