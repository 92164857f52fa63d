package charts_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/charts"
)

// What the values do in the charts is tested in test/charts.

const everything = `addons: {certManager: {enabled: true}, fluxcd: {enabled: true}, gatewayAPI: {enabled: true}, gpuOperator: {enabled: true},
  ingressNginx: {enabled: true}, kueue: {enabled: true}, monitoringAgents: {enabled: true}, sharedStorage: {enabled: true}, velero: {enabled: true}}`

func plan(t *testing.T, minor, spec, site string) (charts.Plan, error) {
	t.Helper()
	c := charts.Cluster{
		Namespace: "team", Name: "shop", Minor: minor, Spec: &v1alpha1.KubernetesClusterSpec{StorageClass: "replicated"},
		Network: infra.Network{PodCIDR: "10.243.0.0/16", ServiceCIDR: "10.95.0.0/16"},
	}
	var admin catalogv1.CatalogSpec
	if err := yaml.UnmarshalStrict([]byte(spec), c.Spec); err != nil {
		t.Fatal(err)
	}
	if err := yaml.UnmarshalStrict([]byte(site), &admin); err != nil {
		t.Fatal(err)
	}
	cat, err := catalog.Overlay(admin)
	if err != nil {
		t.Fatal(err)
	}
	return charts.For(c, &cat.CatalogSpec)
}

func releases(t *testing.T, minor, spec, site string) map[string]infra.AddonParameters {
	t.Helper()
	p, err := plan(t, minor, spec, site)
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]infra.AddonParameters{}
	for _, r := range p.Releases {
		byName[r.Name] = r.Params
	}
	return byName
}

func TestAPlainClusterGetsOnlyWhatIsAlwaysOn(t *testing.T) {
	got := slices.Sorted(maps.Keys(releases(t, "v1.35", "{}", "{}")))
	want := []string{"cilium", "coredns", "kubevirt-csi-node", "metrics-server", "storage-class", "vertical-pod-autoscaler"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEachReleaseFollowsItsDependencies(t *testing.T) {
	p, err := plan(t, "v1.35", everything, "{}")
	if err != nil {
		t.Fatal(err)
	}
	var earlier []string
	for _, r := range p.Releases {
		for _, dependency := range r.Params.DependsOn {
			if !slices.Contains(earlier, dependency) {
				t.Errorf("%s depends on %s, which does not come before it", r.Name, dependency)
			}
		}
		earlier = append(earlier, r.Name)
	}
}

func TestChartsFollowTheMinorAndTheCatalog(t *testing.T) {
	for _, tc := range []struct{ minor, site, repository, version string }{
		{"v1.30", "{}", "https://fluxcd-community.github.io/helm-charts", "2.15.0"},
		{"v1.33", "{}", "https://fluxcd-community.github.io/helm-charts", "2.18.3"},
		{"v1.30", "{charts: {flux2: {version: 9.0.0}}, mirror: {charts: 'oci://mirror.example.com/charts'}}", "oci://mirror.example.com/charts", "9.0.0"},
	} {
		if got := releases(t, tc.minor, everything, tc.site)["flux2"].Chart; got.Repository != tc.repository || got.Version != tc.version {
			t.Errorf("%s with %s: got %+v", tc.minor, tc.site, got)
		}
	}
}

func TestWarningsSayWhatIsNotBeingDone(t *testing.T) {
	const ingress = "addons: {ingressNginx: {enabled: true}}\n"
	for name, tc := range map[string]struct {
		spec, site string
		want       []string
	}{
		"nothing":                  {spec: "{}"},
		"GPUs without an operator": {spec: "nodeGroups: {big: {gpus: [{name: x}]}}", want: []string{"gpuOperator is off"}},
		"GPUs with it":             {spec: "{nodeGroups: {big: {gpus: [{name: x}]}}, addons: {gpuOperator: {enabled: true}}}"},
		"ingress without a role":   {spec: ingress + "nodeGroups: {web: {maxReplicas: 1}}", want: []string{"no node group has the role"}},
		"ingress with one":         {spec: ingress + "nodeGroups: {web: {maxReplicas: 1, roles: [ingress-nginx]}}"},
		"ingress that cannot wake": {
			spec: ingress + "nodeGroups: {web: {maxReplicas: 1, roles: [ingress-nginx], taints: [{key: a, effect: NoSchedule}]}}",
			want: []string{"set minReplicas"},
		},
		"no destinations": {spec: "addons: {monitoringAgents: {enabled: true}}", want: []string{"for metrics", "for logs"}},
		"one from an override, one from the Catalog": {
			spec: "addons: {monitoringAgents: {enabled: true, valuesOverride: {remoteWrite: [{url: 'http://m'}]}}}", site: "monitoring: {logsURL: 'http://l'}",
		},
		"no store": {spec: "addons: {velero: {enabled: true}}", want: []string{"no backup can be made"}},
		"a store from a nested override": {
			spec: "addons: {velero: {enabled: true, valuesOverride: {velero: {configuration: {backupStorageLocation: [{bucket: b}]}}}}}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := plan(t, "v1.35", tc.spec, tc.site)
			if err != nil || !slices.EqualFunc(infra.Messages(p.Warnings), tc.want, strings.Contains) {
				t.Errorf("got %q, %v; want %q", p.Warnings, err, tc.want)
			}
		})
	}
}

func TestApplicationsWaitForTheNetworkAndWhatTheyName(t *testing.T) {
	got := releases(t, "v1.35", `
addons: {certManager: {enabled: true}}
applications:
  operator: {chart: {repository: "https://example.com", name: strimzi, version: 1.0.0}, namespace: kafka, dependsOn: [certManager]}
  kafka: {manifests: "kind: Kafka", dependsOn: [operator, cert-manager]}`, "mirror: {charts: 'oci://mirror'}")

	operator, kafka := got["operator.kafka"], got["kafka"]
	if !slices.Equal(operator.DependsOn, []string{"cilium", "coredns", "cert-manager"}) || operator.Chart.Repository != "https://example.com" {
		t.Errorf("the operator is %+v", operator)
	}
	if !slices.Equal(kafka.DependsOn, []string{"cilium", "coredns", "operator", "cert-manager"}) || kafka.Namespace != "kafka" {
		t.Errorf("its instance is %+v", kafka)
	}
}

func TestApplicationsThatCouldNeverInstallAreRefused(t *testing.T) {
	for apps, want := range map[string]string{
		"{cilium: {manifests: x}}":                 "applications.cilium: an addon's release has this name",
		"{a: {manifests: x, dependsOn: [b]}}":      `"b" is neither an application nor an enabled addon`,
		"{a: {manifests: x, dependsOn: [fluxcd]}}": `"fluxcd" is neither`,
		"{a: {manifests: x, dependsOn: [a]}}":      "a -> a is a loop",
		"{a: {manifests: x, dependsOn: [b]}, b: {manifests: x, dependsOn: [c]}, c: {manifests: x, dependsOn: [b]}}": "b -> c -> b is a loop",
	} {
		if _, err := plan(t, "v1.35", "applications: "+apps, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", apps, err, want)
		}
	}
}

func TestVeleroKeepsAPasswordForTheCatalogsStoreOnly(t *testing.T) {
	const site = "backups: {bucket: b}"
	ours := releases(t, "v1.35", everything, site)["velero"]
	if kept := ours.Secrets[len(ours.Secrets)-1]; kept.Name != "velero-repo-credentials" || kept.Keys[0].KeepIn != "shop-velero-repository" {
		t.Errorf("got %+v", kept)
	}
	if strings.Contains(string(ours.Values.Raw), "checksumAlgorithm") || ours.TrustBundle != nil {
		t.Errorf("Amazon's store needs neither checksums off nor an authority: %s", ours.Values.Raw)
	}
	// Other clusters may already share a team's own store, and so its password.
	theirs := releases(t, "v1.35", "addons: {velero: {enabled: true, valuesOverride: {configuration: {backupStorageLocation: [{bucket: b}]}}}}", site)["velero"]
	if len(theirs.Secrets) > 0 {
		t.Errorf("got %+v", theirs.Secrets)
	}
}
