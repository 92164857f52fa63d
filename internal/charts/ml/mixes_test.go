package ml_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/charts/ml"
	"github.com/skerry-dev/skerry/internal/schema/admission"
	"github.com/skerry-dev/skerry/test/must"
)

// What the values do in the charts is tested in test/charts.

// admit defaults a spec as an API server would, or returns its refusal.
func admit(t *testing.T, spec string) (*v1alpha1.MLClusterSpec, error) {
	t.Helper()
	object := &unstructured.Unstructured{}
	text := "{apiVersion: skerry.dev/v1alpha1, kind: MLCluster, metadata: {name: ml, namespace: team}, spec: {clusterRef: {name: shop}, mlBaseDomain: example.com, " + spec + "}}"
	must.Succeed(t, yaml.Unmarshal([]byte(text), object))
	kind, err := admission.For(object.GroupVersionKind())
	must.Succeed(t, err)
	if object, err = kind.Admit(t.Context(), object, nil); err != nil {
		return nil, err
	}
	var cluster v1alpha1.MLCluster
	must.Succeed(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &cluster))
	return &cluster.Spec, nil
}

// A backend is where one component keeps one kind of data.
type backend int

const (
	unneeded backend = iota
	builtIn
	external
)

// A choice is one component, off where it has no backend.
type choice struct {
	name         string
	database, s3 backend
}

func (c choice) enabled() bool { return c.database != unneeded || c.s3 != unneeded }

func (c choice) spec() string {
	text := fmt.Sprintf("%s: {enabled: %t", c.name, c.enabled())
	if c.database == external {
		const path = "nova-secrets/data/credentials/external-integrations/team#"
		text += ", externalDatabase: {enabled: true, host: db.example.com, database: d, starVaultUserSecretPath: '" + path + "u', starVaultPassSecretPath: '" + path + "p'}"
	}
	if c.s3 == external {
		text += ", externalS3: {enabled: true, host: s3.example.com, bucket: b, existingSecretName: keys}"
	}
	return text + "}, "
}

func everyMix() [][]choice {
	mixes := [][]choice{nil}
	for _, options := range [][]choice{
		{{name: "jupyterHub"}, {"jupyterHub", builtIn, unneeded}, {"jupyterHub", external, unneeded}},
		{{name: "airFlow"}, {"airFlow", builtIn, unneeded}, {"airFlow", external, unneeded}},
		{{name: "mlFlow"}, {"mlFlow", builtIn, builtIn}, {"mlFlow", builtIn, external}, {"mlFlow", external, builtIn}, {"mlFlow", external, external}},
		{{name: "kserve"}, {"kserve", unneeded, builtIn}, {"kserve", unneeded, external}},
	} {
		var longer [][]choice
		for _, mix := range mixes {
			for _, option := range options {
				longer = append(longer, append(slices.Clone(mix), option))
			}
		}
		mixes = longer
	}
	return mixes
}

func TestEveryMixOfBuiltInExternalAndDisabled(t *testing.T) {
	for _, mix := range everyMix() {
		for _, on := range [][2]bool{{false, false}, {false, true}, {true, false}, {true, true}} {
			if checkMix(t, mix, on[0], on[1]); t.Failed() {
				t.Fatalf("in the mix %+v, with postgreSQL %t and minIO %t", mix, on[0], on[1])
			}
		}
	}
}

func checkMix(t *testing.T, mix []choice, postgres, minio bool) {
	text := ""
	var usesPostgres, usesMinIO bool
	for _, c := range mix {
		text += c.spec()
		usesPostgres = usesPostgres || c.database == builtIn
		usesMinIO = usesMinIO || c.s3 == builtIn || (c.name == "airFlow" && c.enabled())
	}
	spec, err := admit(t, text+fmt.Sprintf("postgreSQL: {enabled: %t}, minIO: {enabled: %t}", postgres, minio))
	for name, unused := range map[string]bool{"postgreSQL": postgres && !usesPostgres, "minIO": minio && !usesMinIO} {
		if refused := err != nil && strings.Contains(err.Error(), name+" is enabled, but"); refused != unused {
			t.Errorf("%s is unused: %t; admission says: %v", name, unused, err)
		}
	}
	if (postgres && !usesPostgres) || (minio && !usesMinIO) {
		return
	}
	must.Succeed(t, err)

	plan, err := ml.Cluster(spec, ml.Target{Minor: "v1.35", Team: "team"}, &catalog.Defaults().CatalogSpec)
	must.Succeed(t, err)
	for _, c := range mix {
		checkComponent(t, plan, c, postgres, minio)
	}
	for name, enabled := range map[string]bool{"postgreSQL": postgres, "minIO": minio} {
		if got := len(find(plan, name).Releases) > 0; got != enabled {
			t.Errorf("%s has releases: %t", name, got)
		}
	}
	checkWiring(t, plan)
}

func find(plan ml.Plan, name string) ml.Component {
	if i := slices.IndexFunc(plan.Components, func(c ml.Component) bool { return c.Name == name }); i >= 0 {
		return plan.Components[i]
	}
	return ml.Component{}
}

func checkComponent(t *testing.T, plan ml.Plan, c choice, postgres, minio bool) {
	got := find(plan, c.name)
	noDatabase, noStore := c.database == builtIn && !postgres, c.s3 == builtIn && !minio
	if strings.Contains(got.Missing, "enable postgreSQL") != noDatabase || strings.Contains(got.Missing, "enable minIO") != noStore {
		t.Errorf("%s lacks %q", c.name, got.Missing)
	}
	runs := c.enabled() && !noDatabase && !noStore
	if (len(got.Releases) > 0) != runs || (got.URL != "") != runs || (got.Name != "") != c.enabled() {
		t.Errorf("%s should run: %t, and is %+v", c.name, runs, got)
	}
	if !runs {
		return
	}
	encoded, err := yaml.Marshal(got.Releases)
	must.Succeed(t, err)
	for host, wanted := range map[string]bool{"postgresql-rw": c.database == builtIn, "db.example.com": c.database == external} {
		if strings.Contains(string(encoded), host) != wanted {
			t.Errorf("%s uses %s: %t", c.name, host, !wanted)
		}
	}
	for host, wanted := range map[string]bool{"minio.ml-stack": c.s3 == builtIn, "s3.example.com": c.s3 == external} {
		if c.s3 != unneeded && strings.Contains(string(encoded), host) != wanted {
			t.Errorf("%s uses %s: %t", c.name, host, !wanted)
		}
	}
}

// checkWiring finds each dependency, and each Secret in a release that its reader waits for.
func checkWiring(t *testing.T, plan ml.Plan) {
	installed := []string{"cilium", "coredns"}
	owners := map[string]string{}
	var all []infra.AddonParameters
	for _, c := range plan.Components {
		all = append(all, c.Releases...)
	}
	for _, r := range all {
		id := r.Namespace + "/" + r.ReleaseName
		installed = append(installed, id)
		if strings.HasSuffix(id, "-vault") {
			owners[r.ReleaseName] = id
		}
		for _, secret := range r.Secrets {
			if owner := cmp.Or(owners[secret.Name], id); owner != id {
				t.Errorf("%s and %s both write %s", owner, id, secret.Name)
			}
			owners[secret.Name] = id
		}
	}
	for _, r := range all {
		for _, dependency := range r.DependsOn {
			if !slices.Contains(installed, dependency) {
				t.Errorf("%s waits for %s, which nothing installs", r.ReleaseName, dependency)
			}
		}
		for _, secret := range r.Secrets {
			for _, entry := range secret.Keys {
				for _, part := range entry.Parts {
					if from := part.TargetSecret; from != nil && !slices.Contains(r.DependsOn, owners[from.Name]) {
						t.Errorf("%s reads %s without waiting for %q", r.ReleaseName, from.Name, owners[from.Name])
					}
				}
			}
		}
	}
}
