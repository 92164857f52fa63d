package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	toolscache "k8s.io/client-go/tools/cache"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/cli"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/ops/plan"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// A workerRig is a cluster whose nodes a test changes, one step after another.
type workerRig struct {
	*harness.NS
	t       *testing.T
	cluster *unstructured.Unstructured
	tenant  *harness.API
}

func newWorkerRig(t *testing.T, ns *harness.NS, spec string) *workerRig {
	t.Helper()
	return &workerRig{NS: ns, t: t, cluster: ns.Cluster("demo", spec), tenant: ns.Tenant("demo")}
}

func (r *workerRig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// edit patches one node group. Its fields are YAML, or null to remove it.
func (r *workerRig) edit(group, fields string) {
	r.t.Helper()
	r.Patch(r.cluster, fmt.Sprintf("spec: {nodeGroups: {%s: %s}}", group, fields))
}

func (r *workerRig) vm(name string) *virtv1.VirtualMachine {
	return &virtv1.VirtualMachine{ObjectMeta: metav1.ObjectMeta{Namespace: r.Name, Name: name}}
}

func (r *workerRig) vmNames(group string) (found []string) {
	r.t.Helper()
	for _, vm := range r.VMs(client.MatchingLabels{names.LabelNodeGroup: group}) {
		found = append(found, vm.Name)
	}
	slices.Sort(found)
	return found
}

// settle waits until a group has that many VMs, none of them gone, each with a
// Ready Node, and no other Node. It returns their names.
func (r *workerRig) settle(group string, want int, gone ...string) (vms []string) {
	r.t.Helper()
	harness.Eventually(r.t, fmt.Sprint(want, " nodes in ", group), func() error {
		var nodes corev1.NodeList
		ofGroup := client.MatchingLabels{names.LabelNodeGroup: group}
		if err := r.tenant.List(r.t.Context(), &nodes, ofGroup); err != nil {
			return err
		}
		ready, err := r.tenant.ReadyNodes(r.t.Context(), ofGroup)
		vms = r.vmNames(group)
		ready = slices.DeleteFunc(ready, func(n corev1.Node) bool { return !slices.Contains(vms, n.Name) || slices.Contains(gone, n.Name) })
		if err == nil && (len(vms) != want || len(nodes.Items) != want || len(ready) != want) {
			err = fmt.Errorf("it has the VMs %v and %d Nodes, of which %d are as wanted", vms, len(nodes.Items), len(ready))
		}
		return err
	})
	r.WaitReady(r.cluster)
	return vms
}

// waitStage waits until the cluster's status shows a group in that stage, with those words.
func (r *workerRig) waitStage(group, stage, words string) {
	r.t.Helper()
	harness.Eventually(r.t, fmt.Sprintf("%s to be in stage %s with %q", group, stage, words), func() error {
		status := r.Status(r.cluster)
		for _, g := range status.NodeGroups {
			if g.Name == group && g.Stage == stage && strings.Contains(g.Message, words) {
				return nil
			}
		}
		return fmt.Errorf("the groups are %+v", status.NodeGroups)
	})
}

// asTeam adds the flags with which a command has no more rights than a team has.
func (r *workerRig) asTeam(args ...string) []string {
	r.t.Helper()
	letIn(r.t, r.NS, "dev")
	return append(args, "--kubeconfig", kubeconfigAs(r.t, "dev"), "--namespace", r.Name)
}

func (r *workerRig) skerry(stdin string, args ...string) string {
	r.t.Helper()
	var out, notes bytes.Buffer
	if code := cli.Main(r.t.Context(), r.asTeam(args...), cli.Streams{In: strings.NewReader(stdin), Out: &out, Err: &notes}); code != 0 {
		r.t.Fatalf("skerry %v exits with %d: %s", args, code, &notes)
	}
	return out.String()
}

func (r *workerRig) plan(spec string) plan.Plan {
	r.t.Helper()
	var plans []plan.Plan
	manifest := "apiVersion: skerry.dev/v1alpha1\nkind: KubernetesCluster\nmetadata: {name: demo}\nspec: " + spec
	r.must(json.Unmarshal([]byte(r.skerry(manifest, "plan", "-", "-o", "json")), &plans))
	r.t.Log(r.skerry(manifest, "plan", "-"))
	return plans[0]
}

// guardedApp runs a Deployment on a group, under a budget that lets one pod go at a time.
func (r *workerRig) guardedApp(group string, replicas int32) {
	r.t.Helper()
	meta := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "app", Labels: map[string]string{"app": "guarded"}}
	selector := &metav1.LabelSelector{MatchLabels: meta.Labels}
	app := &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Selector: selector,
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels}, Spec: corev1.PodSpec{
			NodeSelector:                  map[string]string{names.LabelNodeGroup: group},
			TerminationGracePeriodSeconds: new(int64(1)),
			Containers:                    []corev1.Container{{Name: "app", Image: harness.Busybox, Command: []string{"sleep", "3600"}}},
		}},
	}}
	r.must(r.tenant.Create(r.t.Context(), app))
	r.must(r.tenant.Create(r.t.Context(), &policyv1.PodDisruptionBudget{
		ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector, MinAvailable: new(intstr.FromInt32(replicas - 1))},
	}))
	harness.Eventually(r.t, "the app to run", func() error {
		if err := r.tenant.Get(r.t.Context(), client.ObjectKeyFromObject(app), app); err != nil || app.Status.ReadyReplicas == replicas {
			return err
		}
		return fmt.Errorf("%d pods are ready", app.Status.ReadyReplicas)
	})

	r.countAlways(r.tenant, meta.Namespace, &corev1.Pod{}, "ready pods of the app", int(replicas)-1, 99, func(o client.Object) bool {
		return o.GetLabels()["app"] == "guarded" && o.GetDeletionTimestamp() == nil &&
			slices.ContainsFunc(o.(*corev1.Pod).Status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
			})
	})
}

// countAlways fails the test if, after any change at all, the number of
// matching objects is out of bounds. It watches until stop or the test's end.
func (r *workerRig) countAlways(api *harness.API, namespace string, kind client.Object, what string, least, most int, matches func(client.Object) bool) (stop func()) {
	r.t.Helper()
	watched, err := cache.New(api.Config, cache.Options{Scheme: api.Scheme(), DefaultNamespaces: map[string]cache.Config{namespace: {}}})
	r.must(err)
	informer, err := watched.GetInformer(r.t.Context(), kind)
	r.must(err)

	counted := map[string]bool{}
	note := func(object any, exists, check bool) {
		key, _ := toolscache.DeletionHandlingMetaNamespaceKeyFunc(object)
		if delete(counted, key); exists && matches(object.(client.Object)) {
			counted[key] = true
		}
		if check && (len(counted) < least || len(counted) > most) {
			r.t.Errorf("there are %d %s, want %d to %d: %v", len(counted), what, least, most, counted)
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(object any, initial bool) { note(object, true, !initial) },
		UpdateFunc: func(_, object any) { note(object, true, true) },
		DeleteFunc: func(object any) { note(object, false, true) },
	})
	r.must(err)

	ctx, cancel := context.WithCancel(r.t.Context())
	done := make(chan struct{})
	go func() { defer close(done); _ = watched.Start(ctx) }()
	stop = func() { cancel(); <-done }
	r.t.Cleanup(stop)
	watched.WaitForCacheSync(ctx)
	return stop
}

// atMostVMs holds a group to a number of VMs.
func (r *workerRig) atMostVMs(group string, most int) (stop func()) {
	r.t.Helper()
	return r.countAlways(harness.Host(), r.Name, &virtv1.VirtualMachine{}, "VMs of "+group, 0, most, func(o client.Object) bool {
		return o.GetLabels()[names.LabelNodeGroup] == group
	})
}
