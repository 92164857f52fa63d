package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	tokenapi "k8s.io/cluster-bootstrap/token/api"
	tokenutil "k8s.io/cluster-bootstrap/token/util"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/controller/controlplane"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/node/workers"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

// BenchmarkReady times a cluster of two real nodes from its manifest, and then
// from the same host objects, created directly. The two take turns. A Ready
// cluster also has its addons, so the time to its nodes is given too.
func BenchmarkReady(b *testing.B) {
	const pairs = 5
	var nodes, ready, direct []float64
	for range pairs {
		ns := harness.Namespace(b)
		ns.RealMachines()
		stop, began := timeline(b, ns), time.Now()
		cluster := ns.Cluster("bench", "nodeGroups: {work: {minReplicas: 2, maxReplicas: 2}}")
		ns.Tenant(cluster.GetName()).WaitNodes(b, 2)
		nodes = append(nodes, time.Since(began).Seconds())
		ns.WaitReady(cluster)
		ready = append(ready, time.Since(began).Seconds())
		stop()

		controlPlanes, pools := &infra.ControlPlaneList{}, &infra.NodePoolList{}
		ns.List(controlPlanes)
		ns.List(pools)
		discard(ns)

		ns = harness.Namespace(b)
		ns.RealMachines()
		began = time.Now()
		createDirectly(b, ns, &controlPlanes.Items[0], &pools.Items[0])
		direct = append(direct, time.Since(began).Seconds())
		discard(ns)
	}
	b.Logf("seconds to Ready nodes %.1f and a Ready cluster %.1f, and directly to Ready nodes %.1f", nodes, ready, direct)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(direct), "direct-s")
	b.ReportMetric(median(nodes), "nodes-s")
	b.ReportMetric(median(nodes)/median(direct), "nodes-ratio")
	b.ReportMetric(median(ready), "ready-s")
	b.ReportMetric(median(ready)/median(direct), "ready-ratio")
}

func median(all []float64) float64 { return slices.Sorted(slices.Values(all))[len(all)/2] }

func discard(ns *harness.NS) {
	ns.Delete(ns.Object())
	ns.WaitGone(ns.Object())
}

// createDirectly is the least that a script could do. It installs no addon.
func createDirectly(b *testing.B, ns *harness.NS, controlPlane *infra.ControlPlane, nodePool *infra.NodePool) {
	ctx, host := b.Context(), harness.Host()
	controlPlane.Namespace, nodePool.Namespace, controlPlane.Spec.ForProvider.Host = ns.Name, ns.Name, ""
	site, err := catalog.Load(ctx, host)
	must.Succeed(b, err)
	objects, err := controlplane.HostObjects(controlPlane, site)
	must.Succeed(b, err)
	for _, object := range objects {
		if object.GetNamespace() != "" {
			must.Succeed(b, host.Create(ctx, object))
		}
	}

	tcp, admin := objects[0].(*kamaji.TenantControlPlane), &corev1.Secret{}
	must.Succeed(b, host.Create(ctx, kamaji.NewEncryptionSecret(tcp)))
	harness.Eventually(b, "the control plane", func() error {
		if err := ns.Refresh(tcp); err != nil || tcp.Serving() {
			return err
		}
		return fmt.Errorf("it is %s", tcp.Status.Kubernetes.Version.Status)
	})
	ns.Get(tcp.Status.Kubeconfig.Admin.SecretName, admin)
	config, err := clientcmd.RESTConfigFromKubeConfig(admin.Data[kamaji.KeySuperAdmin])
	must.Succeed(b, err)
	tenant, err := harness.NewAPI(config)
	must.Succeed(b, err)

	token, err := tokenutil.GenerateBootstrapToken()
	must.Succeed(b, err)
	harness.Eventually(b, "the token to be stored", func() error { return tenant.Create(ctx, tokenSecret(token)) })
	pool := workers.PoolOf(nodePool, names.OnHost(controlPlane))
	for serial := 1; serial <= 2; serial++ {
		worker := pool.Worker(serial, rollout.Record{Revision: pool.Revision("")})
		userData, err := pool.CloudInit(worker, workers.Join{Endpoint: tcp.Status.ControlPlaneEndpoint, Token: token, CACert: config.CAData})
		must.Succeed(b, err)
		must.Succeed(b, host.Create(ctx, worker.Secret(userData, token)))
		must.Succeed(b, host.Create(ctx, worker.VirtualMachine()))
	}
	tenant.WaitNodes(b, 2)
}

func tokenSecret(token string) *corev1.Secret {
	id, secret, _ := strings.Cut(token, ".")
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: tokenutil.BootstrapTokenSecretName(id)},
		Type:       tokenapi.SecretTypeBootstrapToken,
		StringData: map[string]string{
			tokenapi.BootstrapTokenIDKey: id, tokenapi.BootstrapTokenSecretKey: secret,
			tokenapi.BootstrapTokenUsageAuthentication: "true", tokenapi.BootstrapTokenUsageSigningKey: "true",
			tokenapi.BootstrapTokenExtraGroupsKey: "system:bootstrappers:kubeadm:default-node-token",
		},
	}
}
