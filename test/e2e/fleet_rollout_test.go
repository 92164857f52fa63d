package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/cli"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

// It is not parallel, since it changes a chart of the Catalog and kills the provider.
func TestFleetStopsABrokenChartAtTheFirstWaveAndGivesAGoodOneToAll(t *testing.T) {
	box, ns := harness.Sandbox(t), harness.Namespace(t)
	offer := func(version, key string) (patch string) {
		repository := box.PushChart("flux2", version, map[string]string{
			"templates/note.yaml": fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {%q: %q}}", key, version),
		})
		return fmt.Sprintf("spec: {charts: {flux2: {repository: %q, version: %s}}}", repository, version)
	}
	first, broken, good := offer("1.0.0", "version"), offer("2.0.0", "not a key"), offer("3.0.0", "version")
	box.PatchCatalog(first)
	box.PatchCatalog("spec: {rollout: {soak: 3s, maxConcurrent: 2, waves: [{name: canary, selector: {matchLabels: {ring: canary}}}]}}")
	awaitRollout(t, catalogv1.RolloutComplete, "")

	var clusters []*unstructured.Unstructured
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		clusters = append(clusters, ns.Cluster(name, "{addons: {fluxcd: {enabled: true}}, "+singleNode+"}"))
	}
	for _, canary := range clusters[4:] {
		ns.Patch(canary, "metadata: {labels: {ring: canary}}")
	}
	for _, cluster := range clusters {
		ns.WaitReady(cluster)
	}
	// versions has the major of each cluster's chart, in order.
	versions := func() (majors string) {
		for _, cluster := range clusters {
			var addons infra.AddonList
			ns.List(&addons, client.MatchingLabels{names.LabelChart: "flux2", names.LabelCluster: cluster.GetName()})
			majors += addons.Items[0].Parameters().Chart.Version[:1]
		}
		return majors
	}
	onlyEver := func(pattern string) {
		t.Helper()
		if now := versions(); !regexp.MustCompile(pattern).MatchString(now) {
			t.Fatalf("the versions are %s, want %s", now, pattern)
		}
	}

	t.Log("The plan names the clusters of each wave.")
	site := &catalogv1.Catalog{}
	must.Succeed(t, harness.Host().Get(t.Context(), client.ObjectKey{Name: catalogv1.Name}, site))
	site.Spec.Charts["flux2"] = catalogv1.Chart{Repository: site.Spec.Charts["flux2"].Repository, Version: "2.0.0", Placeholder: true}
	edited := toJSON(site.Spec)
	planned := asAdmin(t, `{"apiVersion": "infra.skerry.dev/v1alpha1", "kind": "Catalog", "metadata": {"name": "default"}, "spec": `+edited+"}", "plan", "-")
	if !regexp.MustCompile(`(?s)Wave 1, canary[^/]*/e: .*flux2 to 2.0.0.*/f: .*Wave 2, rest.*/a: .*/d: `).MatchString(planned) {
		t.Errorf("the plan is:\n%s", planned)
	}

	t.Log("The broken version halts at one canary.")
	box.PatchCatalog(broken)
	awaitRollout(t, catalogv1.RolloutHalted, ns.Name+"/e was healthy before its change: flux2 has failed")
	harness.Consistently(t, 6*time.Second, "the halt to outlast the soak", func() error { onlyEver("111121"); return nil })
	if available := ns.Status(clusters[4]); conditionOf(clusters[4], "Available").Status != metav1.ConditionTrue {
		t.Errorf("a failed addon leaves the canary unavailable: %s", available.Message)
	}
	must.Succeed(t, holds("the fleet", asAdmin(t, "", "fleet", "-n", ns.Name), "Halted, with 5 clusters to go"))

	t.Log("The old Catalog brings it back.")
	box.PatchCatalog(first)
	awaitRollout(t, catalogv1.RolloutComplete, "")
	harness.Eventually(t, "the old version", func() error { return holds("the versions", versions(), "111111") })
	ns.WaitReady(clusters[4])

	t.Log("The good version reaches all, canaries first, though the provider is killed twice.")
	box.PatchCatalog(good)
	for _, reached := range []string{"^....3.$", "^3...33$", "333333"} {
		harness.Eventually(t, "the versions "+reached, func() error {
			if onlyEver("^(1111[13]1|[13]{4}33)$"); !regexp.MustCompile(reached).MatchString(versions()) {
				return fmt.Errorf("they are %s", versions())
			}
			return nil
		})
		if reached != "333333" {
			box.Kill(harness.Provider)
		}
	}
	awaitRollout(t, catalogv1.RolloutComplete, "")
	for _, cluster := range clusters {
		note := &corev1.ConfigMap{}
		must.Succeed(t, ns.Tenant(cluster.GetName()).Get(t.Context(), client.ObjectKey{Namespace: "flux-system", Name: "note"}, note))
		must.Succeed(t, holds("the installed version", note.Data["version"], "3.0.0"))
	}
}

// awaitRollout waits for the revision of the present Catalog to be in a phase.
func awaitRollout(t *testing.T, phase catalogv1.RolloutPhase, words string) {
	t.Helper()
	harness.Eventually(t, "the rollout to be "+string(phase), func() error {
		site, err := catalog.Load(t.Context(), harness.Host())
		must.Succeed(t, err)
		revision := &catalogv1.CatalogRevision{}
		if err := harness.Host().Get(t.Context(), client.ObjectKey{Name: site.Revision().Name}, revision); err != nil || revision.Status.Phase != phase {
			return errors.Join(err, fmt.Errorf("it is %+v", revision.Status))
		}
		return holds("its message", revision.Status.Message, words)
	})
}

// asAdmin runs a command that must succeed, and returns all that it printed.
func asAdmin(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	var out bytes.Buffer
	if code := cli.Main(t.Context(), append(args, "--kubeconfig", harness.HostKubeconfig()), cli.Streams{In: strings.NewReader(stdin), Out: &out, Err: &out}); code != 0 {
		t.Fatalf("skerry %v exits with %d: %s", args, code, &out)
	}
	return out.String()
}
