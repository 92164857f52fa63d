package cli_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/internal/cli"
	"github.com/skerry-dev/skerry/test/manifests"
)

const clusterHead = "apiVersion: skerry.dev/v1alpha1\nkind: KubernetesCluster\nmetadata: {name: web}\n"

func runRender(t *testing.T, stdin string, args ...string) (status int, out, notes string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	status = cli.Main(t.Context(), append([]string{"render"}, args...), cli.Streams{In: strings.NewReader(stdin), Out: &stdout, Err: &stderr})
	return status, stdout.String(), stderr.String()
}

func TestRenderTakesEveryAcceptedManifest(t *testing.T) {
	for _, file := range manifests.Accepted(t) {
		args := []string{file, "--values", t.TempDir()}
		if folder := filepath.Dir(file); filepath.Base(folder) == "ovh" {
			args = append(args, "--catalog", filepath.Join(folder, "catalog.yaml"))
		}
		status, out, notes := runRender(t, "", args...)
		if status != 0 || (out == "" && !strings.Contains(notes, "composes nothing")) {
			t.Errorf("%s: status %d, %d bytes: %s", file, status, len(out), notes)
		}
	}
}

func TestRenderRefusesWithTheFieldAndTheRemedy(t *testing.T) {
	for _, refusal := range manifests.Refused(t) {
		t.Run(filepath.Base(refusal.Path), func(t *testing.T) {
			data, err := os.ReadFile(refusal.Path)
			if err != nil {
				t.Fatal(err)
			}
			// From standard input, the file's name cannot supply a word.
			status, out, notes := runRender(t, string(data), "-")
			if status != 1 || out != "" {
				t.Errorf("status %d and %d bytes of output, want 1 and none", status, len(out))
			}
			refusal.Check(t, notes)
		})
	}
}

func TestRenderSortsOutAFileOfManyKinds(t *testing.T) {
	valid := clusterHead + "spec: {}\n"
	for name, c := range map[string]struct {
		file   string
		status int
		note   string
	}{
		"another's kind":  {"{apiVersion: v1, kind: Namespace, metadata: {name: a}}\n---\n" + valid, 0, `passed over Namespace "a"`},
		"a misspelt kind": {strings.Replace(valid, "KubernetesCluster", "KubernetesCluter", 1), 1, "choose one of KubernetesCluster"},
		"a kind's case":   {"{apiVersion: apps.cozystack.io/v1alpha1, kind: kubernetes}", 1, "choose one of Kubernetes"},
		"another version": {strings.Replace(valid, "v1alpha1", "v1", 1), 1, "skerry.dev/v1alpha1"},
		"one name twice":  {valid + "---\n" + valid, 1, "would overwrite the one at standard input:1"},
		"nothing":         {"# empty\n", 1, "holds no object"},
		"a warning":       {clusterHead + "spec: {nodeGroups: {ml: {gpus: [{name: nvidia.com/AD102GL_L40S}]}}}", 0, "gpuOperator"},
	} {
		if status, _, notes := runRender(t, c.file, "-"); status != c.status || !strings.Contains(notes, c.note) {
			t.Errorf("%s: got status %d and %q, want %d and %q", name, status, notes, c.status, c.note)
		}
	}
}

func TestRenderFollowsTheCatalog(t *testing.T) {
	cluster := clusterHead + "spec: {nodeGroups: {a: {instanceType: c1.large}}}"
	if status, _, _ := runRender(t, cluster, "-"); status != 1 {
		t.Errorf("a site's own instance type passed without its Catalog")
	}
	status, out, notes := runRender(t, cluster, "-", "-n", "team", "--catalog", "../../examples/admin/catalog.yaml")
	if status != 0 || !strings.Contains(out, "host: web.team.k8s.example.com") || !strings.Contains(out, "memory: 8Gi") {
		t.Errorf("status %d: %s\n%s", status, notes, out)
	}
}

func TestRenderPutsAClaimsResourcesInItsNamespace(t *testing.T) {
	claim := strings.Replace(clusterHead, "KubernetesCluster", "KubernetesClusterClaim", 1) + "spec: {targetNamespace: theirs}"
	status, out, notes := runRender(t, claim, "-", "-n", "mine")
	if status != 0 || !strings.Contains(out, "namespace: mine") || strings.Contains(out, "theirs") {
		t.Errorf("status %d: %s\n%s", status, notes, out)
	}
}

func TestRenderWritesOverriddenValues(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	if status, _, notes := runRender(t, "", "../../examples/clusters/cozystack.yaml", "--values", dir); status != 0 {
		t.Fatal(notes)
	}
	data, err := os.ReadFile(filepath.Join(dir, "ingress-nginx.yaml"))
	if text := string(data); err != nil || !strings.Contains(text, "proxy-body-size: 64m") || strings.Contains(text, "\ningress-nginx:") {
		t.Errorf("%v\n%s", err, data)
	}
}

func TestRenderShowsOneControlPlaneAndAVMForEachGroup(t *testing.T) {
	status, out, notes := runRender(t, "", "../../examples/clusters/production.yaml", "--host-objects")
	if status != 0 {
		t.Fatal(notes)
	}
	for kind, want := range map[string]int{"TenantControlPlane": 1, "VirtualMachine": 2, "NodePool": 0} {
		if got := strings.Count(out, "\nkind: "+kind+"\n"); got != want {
			t.Errorf("got %d of kind %s, want %d", got, kind, want)
		}
	}
}

func TestFlagsThatDoNotGoTogetherAreWrongUsage(t *testing.T) {
	for command, want := range map[string]string{"render - --catalog -": "standard input", "status web --timeout 1m": "add --watch"} {
		var notes bytes.Buffer
		if status := cli.Main(t.Context(), strings.Fields(command), cli.Streams{Err: &notes}); status != 2 || !strings.Contains(notes.String(), want) {
			t.Errorf("%s: status %d: %s", command, status, &notes)
		}
	}
}

func TestANullInValuesGetsAWarningAndItsStandInBecomesOne(t *testing.T) {
	for null, warned := range map[string]bool{"null": true, "skerry.dev/null": false} {
		folder := t.TempDir()
		status, out, notes := runRender(t, clusterHead+`spec:
  host: null
  addons: {coredns: {valuesOverride: {resources: {limits: `+null+`}}}}
  applications: {shop: {chart: {repository: "https://charts.example.org", name: shop, version: 1.0.0}, values: {a: [{b: `+null+`}]}}}`, "-", "--values", folder)
		const warning = "warning: spec.addons.coredns.valuesOverride.resources.limits, spec.applications.shop.values.a[0].b: kubectl apply strips a null"
		if status != 0 || strings.Contains(notes, warning) != warned || !strings.Contains(out, "limits: "+null) {
			t.Errorf("%s: status %d: %s", null, status, notes)
		}
		for file, want := range map[string]string{"coredns.yaml": "limits: null", "shop.yaml": "- b: null"} {
			if values, err := os.ReadFile(filepath.Join(folder, file)); err != nil || !strings.Contains(string(values), want) {
				t.Errorf("%s: %s lacks %q (%v):\n%s", null, file, want, err, values)
			}
		}
	}
}
