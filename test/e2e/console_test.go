package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/console"
	"github.com/skerry-dev/skerry/internal/dev/hostchart"
	"github.com/skerry-dev/skerry/internal/ops"
	"github.com/skerry-dev/skerry/test/browser"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

// openConsole runs `skerry console`, and opens the link that it prints.
func openConsole(t *testing.T, kubeconfig, namespace string) *browser.Tab {
	t.Helper()
	printed, out := io.Pipe()
	go func() {
		out.CloseWithError((&console.Command{HostFlags: ops.HostFlags{Kubeconfig: kubeconfig, Namespace: namespace}}).Run(t.Context(), out))
	}()
	lines := bufio.NewScanner(printed)
	for lines.Scan() {
		if link := strings.TrimSpace(lines.Text()); strings.HasPrefix(link, "http://") {
			return browser.Open(t, link)
		}
	}
	t.Fatalf("the console printed no link: %v", lines.Err())
	return nil
}

// consoleTeam gives a namespace the rights that the chart's `teams` would, and a browser of its member.
func consoleTeam(t *testing.T, ns *harness.NS) *browser.Tab {
	t.Helper()
	user := "member-of-" + ns.Name
	letIn(t, ns, user)
	objects, err := hostchart.Render(harness.Source(), harness.ProviderNamespace, map[string]any{
		"teams": map[string]any{ns.Name: []any{map[string]any{"kind": rbacv1.UserKind, "name": user}}},
	})
	must.Succeed(t, err)
	for _, object := range objects {
		if object.GetName() == "skerry:usage:"+ns.Name {
			must.Succeed(t, harness.Host().Create(t.Context(), object))
		}
	}
	return openConsole(t, kubeconfigAs(t, user), ns.Name)
}

func storedCluster(t *testing.T, ns *harness.NS, name string) *unstructured.Unstructured {
	t.Helper()
	cluster := &unstructured.Unstructured{}
	cluster.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("KubernetesCluster"))
	ns.Get(name, cluster)
	return cluster
}

func seeInManifest(tab *browser.Tab, text string) {
	tab.Until(fmt.Sprintf(`document.getElementById("manifest").value.includes(%q)`, text))
}

// applyPlan consents to a plan, and waits for the page that follows.
func applyPlan(tab *browser.Tab, words ...string) {
	tab.Until(`document.getElementById("plan")`)
	tab.See("main", words...)
	tab.Press("Apply")
	tab.Until(`document.querySelector(".tabs")`)
}

func TestConsoleTakesATeamFromNothingToGPUsAndShowsItNothingOfAnother(t *testing.T) {
	parallel(t)
	gpus, ns, other := newGPUHost(t, 4), harness.Namespace(t), harness.Namespace(t)
	gpus.configure(fmt.Sprintf(`{"guarantees": {%q: 1, %q: 3}}`, ns.Name, other.Name))
	other.Cluster("secret-project", fmt.Sprintf("{nodeGroups: {hidden: {minReplicas: 1, gpus: [{name: %s}]}}}", gpus.model))
	other.Apply(fmt.Sprintf(`{apiVersion: infra.skerry.dev/v1alpha1, kind: GPUReservation, metadata: {name: secret-deadline},
		spec: {namespace: %s, model: %s, count: 1, start: "2099-01-01T00:00:00Z", end: "2099-01-02T00:00:00Z"}}`, other.Name, gpus.model))
	tab := consoleTeam(t, ns)
	tab.See("main", "No clusters yet")
	tab.Inspect("empty")

	t.Log("The form and the manifest follow each other, and errors stand at their fields.")
	tab.Press("New cluster")
	tab.Fill("name", "Not a name")
	tab.Fill("group-0-min", "9")
	tab.See("#name-faults", "lower-case")
	tab.See("#group-0-min-faults", "minReplicas is above maxReplicas")
	tab.Inspect("new-refused")
	tab.Fill("name", "lab")
	tab.Fill("group-0-min", "1")
	tab.Press("Add a group")
	tab.Fill("group-1-name", "gpu")
	tab.Fill("group-1-model", gpus.model)
	tab.Fill("group-1-gpus", "2")
	tab.Fill("group-1-min", "1")
	tab.Until(`document.getElementById("gpuOperator").checked && !("checking" in document.getElementById("editor").dataset)`)
	tab.Fill("manifest", strings.Replace(tab.Eval(`document.getElementById("manifest").value`), "maxReplicas: 4", "maxReplicas: 3\n      labels: {tier: cpu} # not in the form", 1))
	tab.Until(`document.getElementById("group-0-max").value == "3"`)
	tab.Fill("group-0-disk", "30Gi")
	seeInManifest(tab, "ephemeralStorage: 30Gi")
	seeInManifest(tab, "# not in the form")
	tab.Inspect("new")
	tab.Press("Review the plan")
	tab.See("#plan", "control plane", "node group gpu")
	tab.Inspect("plan")
	applyPlan(tab)

	t.Log("Its page follows it to Ready by itself.")
	tab.See("#trouble", "If this lasts")
	tab.Inspect("cluster-starting")
	tab.See("h1", "Ready")
	tab.See("#group-gpu table", "shared-", "Ready")
	tab.See("#addons", "cilium")
	tab.Inspect("cluster")
	path := "/clusters/" + ns.Name + "/lab"
	tab.Press(ns.VMs()[0].Name)
	tab.See("#log", "skerry: stage=")
	tab.Inspect("boot-log")

	t.Log("A downloaded kubeconfig works until it is revoked.")
	tab.Press("Connect")
	tab.Fill("role", "view")
	tab.Press("Download")
	config, err := clientcmd.RESTConfigFromKubeConfig(tab.Downloaded("lab.kubeconfig"))
	must.Succeed(t, err)
	tenant, err := harness.NewAPI(config)
	must.Succeed(t, err)
	must.Succeed(t, tenant.List(t.Context(), &corev1.PodList{}))
	must.Succeed(t, forbidden(tenant.List(t.Context(), &corev1.SecretList{})))
	tab.Go(path + "/access")
	tab.See("#grants", "member-of-"+ns.Name)
	tab.Inspect("access")
	tab.Press("Revoke")
	tab.See("#grants", "Nobody")
	harness.Eventually(t, "the revocation", func() error { return forbidden(tenant.List(t.Context(), &corev1.PodList{})) })

	t.Log("The GPU map tells own from borrowed, and usage comes as a chart and as CSV.")
	tab.Go("/gpus")
	tab.Until(`document.querySelectorAll("a.slot").length == 2 && document.querySelectorAll("a.slot.borrowed").length == 1 && document.querySelectorAll(".slot.other").length == 1`)
	tab.Inspect("gpus-team")
	tab.Go("/usage")
	tab.Until(`document.querySelector(".chart rect")`)
	tab.Inspect("usage")
	tab.Press("CSV")
	if csv := tab.Downloaded("usage-*.csv"); !regexp.MustCompile(ns.Name+",lab,"+gpus.model+`,[\d.]+,`).Match(csv) || strings.Contains(string(csv), other.Name) {
		t.Errorf("the CSV is:\n%s", csv)
	}

	t.Log("The team sees nothing of another, and an admin sees both.")
	for _, page := range []string{"/", "/gpus", "/usage", "/ml", "/backups", "/new", "/team", "/fleet", "/fleet/doctor"} {
		tab.Go(page)
		tab.Lacks(other.Name, "secret-", "hidden-")
	}
	for _, page := range []string{"", "/edit", "/access", "/backups", "/ml", "/delete"} {
		tab.Go("/clusters/" + other.Name + "/secret-project" + page)
		tab.See("h1", "You have no access")
	}
	tab.Inspect("forbidden")
	admin := openConsole(t, harness.HostKubeconfig(), "")
	admin.Fill("filter", other.Name)
	admin.Until(`[...document.querySelectorAll("tbody tr:not([hidden]) th a")].map(a => a.innerText).join() == "secret-project"`)
	admin.Inspect("clusters")
	admin.Go("/gpus")
	admin.Until(fmt.Sprintf(`document.querySelector('[aria-label="%s, secret-project"]') && document.querySelector('[aria-label="%s, lab, borrowed"]')`, other.Name, ns.Name))
	admin.See("#reservations", "secret-deadline")

	t.Log("An edit keeps what the form does not know, and what someone else changes meanwhile.")
	cluster := storedCluster(t, ns, "lab")
	ns.Patch(cluster, "metadata: {labels: {kustomize.toolkit.fluxcd.io/name: teams, kustomize.toolkit.fluxcd.io/namespace: flux-system}}")
	tab.Go(path + "/edit")
	tab.See("#gitops", "Flux (Kustomization flux-system/teams)")
	tab.Fill("group-1-min", "2")
	tab.Press("Review the plan")
	tab.See("#plan", "1 node", "the rest wait in line")
	ns.Patch(cluster, "spec: {nodeGroups: {general: {maxReplicas: 7}}}")
	tab.Press("Apply")
	tab.See("#conflict", "maxReplicas: 7")
	tab.Inspect("conflict")
	applyPlan(tab)
	must.Succeed(t, ns.Refresh(cluster))
	for _, want := range []string{`"tier":"cpu"`, `"maxReplicas":7`, `"minReplicas":2`, `"kustomize.toolkit.fluxcd.io/name":"teams"`, `"resourceRefs"`} {
		must.Succeed(t, holds("the cluster", toJSON(cluster.Object), want))
	}

	t.Log("A cluster that is stuck says why first, and has its place in the queue.")
	tab.See("#trouble", "Waiting for capacity", "What to do")
	tab.Inspect("cluster-stuck")
	admin.See("#queue", ns.Name+" / lab/gpu")
	admin.Inspect("gpus")

	t.Log("ML components bring their backends, and can be opened.")
	tab.Press("ML stack")
	tab.Fill("mlFlow", "on")
	tab.Press("Review the plan")
	tab.See("main [role=alert]", "mlBaseDomain is required")
	tab.Fill("domain", ns.Name+".example.com")
	tab.Press("Review the plan")
	applyPlan(tab, "postgreSQL:", "minIO:")
	tab.Until(fmt.Sprintf(`document.querySelector('[aria-label="Open MLflow"]')?.host == "mlflow.%s.example.com"`, ns.Name))
	tab.Inspect("stack")
	tab.Go("/ml")
	tab.See("main", "MLflow")
	tab.Inspect("ml")

	t.Log("Deletion takes the name.")
	tab.Go(path + "/delete")
	tab.Fill("confirm", "lap")
	tab.Press("Delete the cluster")
	tab.See("main [role=alert]", "type lab to confirm")
	tab.Inspect("delete")
	if storedCluster(t, ns, "lab").GetDeletionTimestamp() != nil {
		t.Fatal("the wrong name has deleted it")
	}
	tab.Fill("confirm", "lab")
	tab.Press("Delete the cluster")
	tab.See("main", "No clusters yet")
}

func TestConsoleUpgradesAClusterAndHasItSleepAndWake(t *testing.T) {
	parallel(t)
	harness.Sandbox(t).NeedMinors("v1.33", "v1.34")
	ns := harness.Namespace(t)
	ns.Cluster("lab", "{version: v1.33, "+singleNode+"}")
	tab := consoleTeam(t, ns)
	tab.See("#clusters", "Ready")
	tab.Press("lab")
	tab.Press("Upgrade")
	tab.See("main", "Upgrade from v1.33")
	tab.Inspect("upgrade")
	tab.Press("Plan v1.34")
	tab.See("#plan", "Step 1", "Replace")
	tab.Inspect("plan-upgrade")
	applyPlan(tab)
	tab.See("#details", "v1.34")
	tab.See("h1", "Ready")

	tab.Press("Sleep")
	applyPlan(tab, "Its workloads stop")
	tab.See("h1", "Hibernated")
	tab.Inspect("cluster-asleep")
	if vms := ns.VMs(); len(vms) > 0 {
		t.Errorf("%d VMs run while it sleeps", len(vms))
	}
	tab.Press("Wake")
	applyPlan(tab)
	tab.See("h1", "Ready")
}

// It is not parallel, since it gives the Catalog a store and pauses its rollouts.
func TestConsoleRestoresClonesAndRunsTheFleet(t *testing.T) {
	box, ns := harness.Sandbox(t), harness.Namespace(t)
	if os.Geteuid() != 0 {
		harness.Unavailable(t, "only root can serve a store inside the sandbox")
	}
	harness.NewStore(t)
	offer := func(version string) string {
		repository := box.PushChart("flux2", version, map[string]string{"templates/note.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: note}}"})
		return fmt.Sprintf("spec: {charts: {flux2: {repository: %q, version: %s}}}", repository, version)
	}
	box.PatchCatalog("spec: {rollout: {paused: false, soak: 1s, waves: [{name: canary, selector: {matchLabels: {skerry.dev/namespace: " + ns.Name + "}}}]}}")
	ns.Cluster("lab", "{addons: {fluxcd: {enabled: true}}, "+singleNode+"}")
	tab, admin := consoleTeam(t, ns), openConsole(t, harness.HostKubeconfig(), "")
	admin.Go("/fleet/doctor")
	admin.See("#findings", "Crossplane", "KubeVirt")
	admin.Inspect("doctor")
	tab.See("#clusters", "Ready")

	t.Log("A paused rollout holds a change back until it is resumed.")
	admin.Go("/fleet")
	admin.See("#ages", "Never")
	admin.Press("Pause")
	admin.See("#rollout", "Resume")
	box.PatchCatalog(offer("7.0.0"))
	admin.See("#rollout header", "Paused", "1 cluster to go")
	admin.See(".waves li", "canary", ns.Name+"/lab", "Waiting")
	admin.See("#versions", "v1.")
	admin.Inspect("fleet")
	admin.Press("Resume")
	admin.See("#rollout header", "Complete")
	admin.See(".waves li", "Up to date")

	t.Log("A restore takes the cluster back, and a clone has what the backup has.")
	note := func(name string) *corev1.ConfigMap {
		made := &corev1.ConfigMap{}
		made.Namespace, made.Name = "default", name
		return made
	}
	has := func(cluster string) {
		t.Helper()
		list := &corev1.ConfigMapList{}
		harness.Eventually(t, "the backup's objects in "+cluster, func() error {
			err := ns.Tenant(cluster).List(t.Context(), list)
			named := func(name string) bool {
				return slices.ContainsFunc(list.Items, func(c corev1.ConfigMap) bool { return c.Name == name })
			}
			if !named("before") || named("after") {
				return errors.Join(errors.New("it has others"), err)
			}
			return nil
		})
	}
	must.Succeed(t, ns.Tenant("lab").Create(t.Context(), note("before")))
	tab.Go("/clusters/" + ns.Name + "/lab/backups")
	tab.Press("Back up now")
	tab.See("#backups", "Completed")
	tab.Inspect("backups")
	admin.See("#ages", "just now")
	must.Succeed(t, ns.Tenant("lab").Create(t.Context(), note("after")))
	tab.Press("Clone")
	tab.Fill("name", "twin")
	tab.Inspect("clone")
	tab.Press("Review the plan")
	applyPlan(tab, "mode: Clone")
	tab.Go("/backups")
	tab.Press("Restore")
	tab.Fill("confirm", "lab")
	tab.Inspect("restore")
	tab.Press("Restore the backup")
	tab.See("#restores", "Completed", "To undo it")
	has("lab")
	has("twin")
}
