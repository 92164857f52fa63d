package nodepool_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/nodepool"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
)

func (f *fixture) tokenOf(machine string) string {
	f.Helper()
	secret := &corev1.Secret{ObjectMeta: f.meta(machine)}
	f.must(hostAPI.Get(f.Context(), client.ObjectKeyFromObject(secret), secret))
	token := string(secret.Data[kubevirt.KeyToken])
	if !strings.Contains(string(secret.Data[kubevirt.KeyUserData]), token) {
		f.Fatal("the cloud-init lacks the VM's token")
	}
	return token
}

func tokenSecret(token string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "bootstrap-token-" + token[:6]}}
}

// waitToken waits until the tenant accepts the token, or refuses it.
func (f *fixture) waitToken(token string, accepted bool) {
	f.Helper()
	config := rest.AnonymousClientConfig(tenantServer.Config)
	config.BearerToken = token
	f.eventually(func() error {
		if _, err := kubernetes.NewForConfigOrDie(config).ServerVersion(); accepted && err != nil || !accepted && !apierrors.IsUnauthorized(err) {
			return fmt.Errorf("want accepted=%t, have %w", accepted, err)
		}
		return nil
	})
}

func TestATokenLivesWhileItsVMWaitsAndNoLonger(t *testing.T) {
	f := newFixture(t, scope.Namespaced, "tokens")
	pool := f.pool("md0", "minReplicas: 2")
	vms := f.waitVMs(pool, 2)
	joins, deleted := f.tokenOf(vms[0].Name), f.tokenOf(vms[1].Name)
	if joins == deleted {
		t.Fatal("two VMs share a token")
	}

	// It also comes back after the tenant's cleaner has taken it.
	f.must(tenantAPI.Delete(t.Context(), tokenSecret(joins)))
	f.waitToken(joins, true)

	f.boot(&vms[0])
	f.register(vms[0].Name)
	f.must(hostAPI.Delete(t.Context(), &vms[1]))
	f.waitGone(tenantAPI, tokenSecret(joins))
	f.waitGone(tenantAPI, tokenSecret(deleted))
	f.waitToken(deleted, false)
}

func TestAPoolOfEitherScopeComesAndGoesAndWritesNothingAtRest(t *testing.T) {
	for _, s := range []scope.Scope{scope.Namespaced, scope.Cluster} {
		t.Run(s.Name, func(t *testing.T) {
			f := newFixture(t, s, s.Name)
			pool, vm, node := f.running("")

			// A changed VM wakes the pool. Writes before that are the last of its coming.
			f.eventually(func() error {
				before := len(writes.in(f.namespace))
				f.must(hostAPI.Patch(t.Context(), vm, f.patchOf(fmt.Sprintf("metadata: {annotations: {nudge: n%s}}", vm.ResourceVersion))))
				time.Sleep(time.Second)
				if since := writes.in(f.namespace)[before:]; len(since) > 0 {
					return fmt.Errorf("wrote %v", since)
				}
				return nil
			})

			f.must(hostAPI.Delete(t.Context(), pool))
			f.halt(vm)
			f.waitGone(hostAPI, pool)
			f.waitGone(tenantAPI, node)
			f.waitVMs(pool, 0)
		})
	}
}

func TestForgedNodesCountForNothing(t *testing.T) {
	f := newFixture(t, scope.Namespaced, "forged")
	pool := f.pool("md0", "minReplicas: 1")
	vm := f.waitVMs(pool, 1)[0]
	stranger := f.register(names.OnHost(pool) + "-7")
	f.must(tenantAPI.Patch(t.Context(), stranger, f.patchOf(fmt.Sprintf("metadata: {labels: {%s: %s}}", names.LabelNodePool, names.OnHost(pool)))))
	impostor := f.register(vm.Name)

	// Once it has its labels, the controller has seen both.
	f.eventually(func() error {
		if f.must(tenantAPI.Get(t.Context(), client.ObjectKeyFromObject(impostor), impostor)); impostor.Labels[names.LabelNodePool] == "" {
			return errors.New("the Node has not been seen")
		}
		return nil
	})
	f.edit(pool, "maxReplicas: 9")
	f.waitFor(pool, infra.StageBoot, vm.Name)
	if ready := pool.Observation().Ready; ready != 0 {
		t.Errorf("%d nodes count as Ready before any VM runs", ready)
	}
	f.waitToken(f.tokenOf(vm.Name), true)
	f.must(tenantAPI.Get(t.Context(), client.ObjectKeyFromObject(stranger), stranger))
}

func TestLabelsTaintsAndRolesChangeInPlace(t *testing.T) {
	f := newFixture(t, scope.Namespaced, "in-place")
	pool, vm, node := f.running("roles: [db], labels: {old: x}, taints: [{key: old, effect: NoSchedule}]")
	f.must(tenantAPI.Patch(t.Context(), node, f.patchOf("metadata: {labels: {theirs: kept}}")))

	f.edit(pool, "maxReplicas: 5, roles: [web], labels: {old: null, new: z}, taints: [{key: new, effect: NoExecute}]")
	f.waitFor(pool, xpv2.ReasonAvailable, "")
	got := &corev1.Node{}
	f.must(tenantAPI.Get(t.Context(), client.ObjectKeyFromObject(node), got))
	for key, want := range map[string]bool{"theirs": true, "new": true, names.RolePrefix + "web": true, "old": false, names.RolePrefix + "db": false} {
		if _, has := got.Labels[key]; has != want {
			t.Errorf("has label %s: %t, want %t", key, has, want)
		}
	}
	var taints []string
	for _, taint := range got.Spec.Taints {
		taints = append(taints, taint.Key)
	}
	if want := []string{corev1.TaintNodeNotReady, "new"}; !slices.Equal(taints, want) {
		t.Errorf("the taints are %v, want %v", taints, want)
	}
	if now := f.waitVMs(pool, 1)[0]; now.UID != vm.UID {
		t.Error("the VM was replaced")
	}
}

func TestALeavingNodeWaitsForItsBudgetAndItsVolumes(t *testing.T) {
	f := newFixture(t, scope.Namespaced, "drain")
	pool, vm, node := f.running("")
	app := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "guarded", Labels: map[string]string{"app": "guarded"}}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: app, Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: app.Labels}}}
	pod := &corev1.Pod{ObjectMeta: app, Spec: corev1.PodSpec{
		NodeName: node.Name, TerminationGracePeriodSeconds: new(int64(0)), Containers: []corev1.Container{{Name: "app", Image: "app"}},
	}}
	f.must(errors.Join(tenantAPI.Create(t.Context(), budget), tenantAPI.Create(t.Context(), pod)))
	f.must(tenantAPI.Status().Patch(t.Context(), pod, f.patchOf(`status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`)))
	f.must(tenantAPI.Status().Patch(t.Context(), node, f.patchOf(`status: {volumesAttached: [{name: data, devicePath: ""}]}`)))

	f.edit(pool, fmt.Sprintf("minReplicas: 0, replicas: 0, removeNodes: [%s]", vm.Name))
	f.waitFor(pool, infra.StageRollout, "default/guarded")
	f.must(tenantAPI.Get(t.Context(), client.ObjectKeyFromObject(pod), pod))

	f.must(tenantAPI.Delete(t.Context(), budget))
	f.waitFor(pool, infra.StageRollout, "volumes are detaching")
	f.waitVMs(pool, 1)

	f.must(tenantAPI.Status().Patch(t.Context(), node, f.patchOf(`status: {volumesAttached: null}`)))
	f.halt(vm)
	f.waitGone(tenantAPI, node)

	f.edit(pool, "replicas: 1, removeNodes: null")
	if next := f.waitVMs(pool, 1)[0]; next.Name == vm.Name {
		t.Errorf("the name %s was used again", next.Name)
	}
}

func TestAPoolGoesWithItsClusterThoughTheTenantIsDead(t *testing.T) {
	f := newFixture(t, scope.Namespaced, "dead")
	pool, vm, _ := f.running("")
	f.must(hostAPI.Delete(t.Context(), &corev1.Secret{ObjectMeta: f.meta("admin")}))
	f.observe("{credentialsRevision: gone}")
	f.waitFor(pool, infra.StageControlPlane, "cannot read Secret admin")

	f.must(errors.Join(hostAPI.Delete(t.Context(), pool), hostAPI.Delete(t.Context(), f.controlPlane)))
	f.halt(vm)
	f.waitGone(hostAPI, pool)
	f.waitVMs(pool, 0)
}

func TestAPoolThatIsRemovedInAnOutageFreesItsVMsAndLaterItsNodes(t *testing.T) {
	f := newFixture(t, scope.Namespaced, "outage")
	pool, vm, node := f.running("")
	f.observe("{credentialsSecret: absent, credentialsRevision: gone}")
	f.waitFor(pool, infra.StageControlPlane, "cannot read Secret absent")

	f.must(hostAPI.Delete(t.Context(), pool))
	f.halt(vm)
	f.eventually(func() error {
		fresh, err := f.scope.NodePools.Get(t.Context(), hostAPI, client.ObjectKeyFromObject(pool))
		f.must(err)
		if warnings := fresh.Observation().Warnings; !strings.Contains(fmt.Sprint(warnings), "tenant API") {
			return fmt.Errorf("the warnings are %q", warnings)
		}
		return nil
	})
	f.observe("{credentialsSecret: admin, credentialsRevision: back}")
	f.waitGone(tenantAPI, node)
	f.waitGone(hostAPI, pool)
}

func TestHibernationReleasesTheVMsAndWakingBringsThemBack(t *testing.T) {
	f := newFixture(t, scope.Namespaced, "sleepy")
	pool, vm, node := f.running("")
	f.observe("{power: FallingAsleep}")
	f.halt(vm)
	f.waitFor(pool, nodepool.ReasonHibernated, "")
	f.waitGone(tenantAPI, node)
	f.observe("{power: Awake}")
	f.waitVMs(pool, 1)
}

func TestPoolsShareTheirNamespacesCapOnGPUs(t *testing.T) {
	f := newFixture(t, scope.Namespaced, "capped")
	const gpus = "minReplicas: 3, gpus: [{name: nvidia.com/AD102GL_L40S}]"
	a, b := f.pool("a", gpus), f.pool("b", gpus)
	f.eventually(func() error {
		var waiting int32
		for _, pool := range []scope.NodePool{a, b} {
			fresh, err := f.scope.NodePools.Get(t.Context(), hostAPI, client.ObjectKeyFromObject(pool))
			f.must(err)
			waiting += fresh.Observation().Waiting
		}
		vms := len(f.fleet(a).VMs) + len(f.fleet(b).VMs)
		if vms > 3 {
			t.Fatalf("%d GPUs are taken under a cap of 3", vms)
		}
		if vms != 3 || waiting != 3 {
			return fmt.Errorf("%d VMs exist and %d wait", vms, waiting)
		}
		return nil
	})
	f.edit(a, "minReplicas: 0")
	f.waitVMs(b, 3)
	f.edit(a, "minReplicas: 1")
	f.waitFor(a, infra.StageCapacity, "the Catalog allows namespace capped 3 of nvidia.com/AD102GL_L40S")
}

func TestAQueuedVMIsWithdrawnWhenItsCapIsLoweredAndARunningOneStays(t *testing.T) {
	f := newFixture(t, scope.Cluster, "lowered")
	pool := f.pool("gpu", "minReplicas: 2, gpus: [{name: nvidia.com/AD102GL_L40S}]")
	vms := f.waitVMs(pool, 2)
	f.boot(&vms[1])
	f.must(hostAPI.Status().Patch(t.Context(), &vms[0], f.patchOf("status: {printableStatus: ErrorUnschedulable}")))

	quota := &corev1.ResourceQuota{ObjectMeta: f.meta("team")}
	quota.Spec.Hard = corev1.ResourceList{"requests.nvidia.com/gpu": resource.MustParse("0")}
	f.must(hostAPI.Create(t.Context(), quota))
	if kept := f.waitVMs(pool, 1)[0]; kept.UID != vms[1].UID || kubevirt.RecordOf(&kept).Retirement != nil {
		t.Errorf("%s is left, with the annotations %v", kept.Name, kept.Annotations)
	}
}

func TestAQuotaOnVMsIsWaitedFor(t *testing.T) {
	f := newFixture(t, scope.Namespaced, "quota")
	quota := &corev1.ResourceQuota{ObjectMeta: f.meta("team")}
	quota.Spec.Hard = corev1.ResourceList{"count/virtualmachines.kubevirt.io": resource.MustParse("0")}
	f.must(hostAPI.Create(t.Context(), quota))
	f.must(hostAPI.Status().Patch(t.Context(), quota, f.patchOf(`status: {hard: {count/virtualmachines.kubevirt.io: 0}, used: {count/virtualmachines.kubevirt.io: 0}}`)))
	pool := f.pool("md0", "minReplicas: 1")
	f.waitFor(pool, infra.StageCapacity, "ResourceQuota team")
	f.must(hostAPI.Delete(t.Context(), quota))
	f.waitVMs(pool, 1)
}

func TestWhatACrashLeavesOfAMachineIsSwept(t *testing.T) {
	f := newFixture(t, scope.Namespaced, "crash")
	pool := f.pool("md0", "minReplicas: 0")
	f.waitFor(pool, xpv2.ReasonAvailable, "")
	half := &corev1.Secret{ObjectMeta: f.meta(names.OnHost(pool) + "-1")}
	half.Labels = names.NodePoolLabels(names.OnHost(f.controlPlane), names.OnHost(pool))
	f.must(hostAPI.Create(t.Context(), half))

	f.edit(pool, "minReplicas: 1")
	f.waitToken(f.tokenOf(f.waitVMs(pool, 1)[0].Name), true)
}

func TestAnEditThatCannotWorkIsNamedAndTouchesNoNode(t *testing.T) {
	f := newFixture(t, scope.Namespaced, "invalid")
	pool, vm, _ := f.running("rollout: {maxSurge: 0, maxUnavailable: 1}")
	f.edit(pool, `cloudInit: "runcmd: ["`)
	f.waitFor(pool, infra.StageRollout, "cloudInit")
	if now := f.waitVMs(pool, 1)[0]; now.UID != vm.UID || kubevirt.RecordOf(&now).Retirement != nil {
		t.Error("the node was given up")
	}
}

func TestNodesStayAtTheMinorThatTheControlPlaneAllows(t *testing.T) {
	f := newFixture(t, scope.Namespaced, "skew")
	f.observe("{version: v1.33.8, nodeVersion: v1.32.12}")
	pool := f.pool("md0", "minReplicas: 1")
	if got := kubevirt.RecordOf(&f.waitVMs(pool, 1)[0]).Revision; got.Version != "v1.32.12" || !strings.Contains(got.Image, "v1.32") {
		t.Errorf("the VM runs %s from %s, want v1.32", got.Version, got.Image)
	}
}
