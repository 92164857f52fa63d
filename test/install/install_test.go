//go:build install

package install

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/hostchart"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// The Makefile builds the programs of both.
const first, second = "v0.1.0", "v0.2.0"

// The steps are those of docs/install.md.
func TestAnAdminInstallsUpgradesAndRemovesSkerry(t *testing.T) {
	crossplane, skerry, chart := tool(t, programs.CrossplaneCLI), harness.Source("bin", "skerry"), harness.Source(hostchart.Folder)
	t.Cleanup(func() { reportPods(t) })
	installCrossplane(t)
	publish(t, first)
	waitForPods(t, "", "crossplane", "crossplane-rbac-manager")

	ns := harness.Namespace(t)
	values := fmt.Sprintf("registry: %q\nteams: {%s: [{kind: User, name: developer}]}\n", registry, ns.Name)
	helm(t, chart, values)
	run(t, crossplane, "xpkg", "install", "configuration", registry+"/configuration-skerry:"+first, "--wait=5m")
	run(t, harness.Sandbox(t).Kubectl, "wait", "pkg", "--all", "--for=condition=Healthy", "--timeout=5m")
	waitForPods(t, first, "skerry-provider-skerry", "skerry-function-skerry-cluster")
	site, err := os.ReadFile(harness.Sandbox(t).Dir.Run("catalog.yaml"))
	check(t, err)
	harness.Eventually(t, "the Catalog's kind", func() error { return ns.TryApply(string(site)) })
	t.Log("\n" + run(t, skerry, "doctor"))

	team := ns.As("developer")
	cluster := team.Cluster("web", "{nodeGroups: {md0: {minReplicas: 2, maxReplicas: 2}}}")
	team.WaitReady(cluster)
	tenant := team.Tenant("web")
	tenant.WaitNodes(t, 2)
	before := machines(ns)

	configuration := &unstructured.Unstructured{}
	configuration.SetAPIVersion("pkg.crossplane.io/v1")
	configuration.SetKind("Configuration")
	configuration.SetName("skerry-configuration-skerry")
	harness.Eventually(t, "the Configuration to be guarded", func() error {
		if err := harness.Host().Delete(t.Context(), configuration, client.DryRunAll); err == nil || !strings.Contains(err.Error(), "detach") {
			return errors.Join(errors.New("its deletion is not refused"), err)
		}
		return nil
	})

	publish(t, second)
	helm(t, chart, values+"version: "+second)
	waitForPods(t, second, "skerry-provider-skerry", "skerry-function-skerry-cluster")
	// Only the new function and the new provider can make this change.
	team.Patch(cluster, "spec: {nodeGroups: {md0: {labels: {example.com/after: upgrade}}}}")
	team.WaitReady(cluster)
	tenant.WaitNodes(t, 2, client.MatchingLabels{"example.com/after": "upgrade"})
	harness.Consistently(t, 5*time.Second, "the VMs of before the upgrade", func() error {
		if after := machines(ns); !slices.Equal(before, after) {
			return fmt.Errorf("%v became %v", before, after)
		}
		return nil
	})
	t.Log("\n" + run(t, skerry, "doctor"))

	team.Delete(cluster)
	team.WaitGone(cluster)
	harness.Eventually(t, "the unused Configuration to be removable", func() error { return harness.Host().Delete(t.Context(), configuration) })
	ns.WaitGone(configuration)
	if left := ns.VMs(); len(left) > 0 {
		t.Errorf("%d VMs are left", len(left))
	}
}

func machines(ns *harness.NS) (ids []string) {
	for _, vm := range ns.VMs() {
		ids = append(ids, vm.Name+"/"+string(vm.UID))
	}
	slices.Sort(ids)
	return ids
}

// waitForPods waits until each program has a ready Deployment of that version,
// and no pod of Skerry's is of another.
func waitForPods(t *testing.T, version string, prefixes ...string) {
	t.Helper()
	harness.Eventually(t, strings.Join(prefixes, " and ")+" to run "+version, func() error {
		var all appsv1.DeploymentList
		var pods corev1.PodList
		if err := errors.Join(harness.Host().List(t.Context(), &all), harness.Host().List(t.Context(), &pods, client.InNamespace(system))); err != nil {
			return err
		}
		for _, prefix := range prefixes {
			if !slices.ContainsFunc(all.Items, func(d appsv1.Deployment) bool {
				return strings.HasPrefix(d.Name, prefix) && d.Status.AvailableReplicas > 0 && strings.Contains(d.Spec.Template.Spec.Containers[0].Image, version)
			}) {
				return fmt.Errorf("%s has no ready pod", prefix)
			}
		}
		for _, pod := range pods.Items {
			if image := pod.Spec.Containers[0].Image; strings.HasPrefix(image, registry) && !strings.Contains(image, version) {
				return fmt.Errorf("%s still runs %s", pod.Name, image)
			}
		}
		return nil
	})
}

// reportPods logs, after a failure, what an admin would look at first.
func reportPods(t *testing.T) {
	if !t.Failed() {
		return
	}
	kubectl := harness.Sandbox(t).Kubectl
	for _, args := range []string{
		"get pods,pkg,pkgrev --output wide",
		"get events --field-selector type=Warning --all-namespaces",
		"logs --selector pkg.crossplane.io/revision --tail 30 --prefix",
		"logs --selector release=crossplane --tail 20 --prefix --all-containers --ignore-errors",
	} {
		cmd := exec.Command(kubectl, append(strings.Fields(args), "--namespace", system, "--kubeconfig", harness.HostKubeconfig())...)
		output, _ := cmd.CombinedOutput()
		t.Logf("kubectl %s\n%s", args, output)
	}
}
