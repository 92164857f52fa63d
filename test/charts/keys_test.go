package charts_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/helm/values"
	"github.com/skerry-dev/skerry/test/must"
)

// undeclared lists the keys that a chart reads although it has no default and no
// schema for them. `make verify-charts` sees each arrive in an object.
var undeclared = map[string][]string{
	"coredns":                {"service.clusterIP", "k8sAppLabelOverride"},
	"cluster":                {"cluster.affinity.nodeSelector", "cluster.affinity.tolerations"},
	"victoria-metrics-agent": {"config.global.external_labels"},
	"nfs-server-provisioner": {"persistence.existingClaim"},
	"minio":                  {"resources.requests.cpu"},
	"jupyterhub":             {"hub.config.SharedPasswordAuthenticator"},
	"airflow":                {"config.logging.remote_base_log_folder", "config.logging.remote_log_conn_id"},
}

// upstreamFolders names the folders of $SKERRY_UPSTREAM/charts that are not
// called after their chart.
var upstreamFolders = map[string]string{"cluster": "cnpg-cluster"}

// notUpstream lists the charts that this folder lacks. `make verify-charts` has them.
var notUpstream = []string{"minio", "kueue", "nfs-server-provisioner"}

// Helm ignores a key that a chart does not know, so a misspelt one would go unseen.
func TestChartsKnowEveryKey(t *testing.T) {
	root := os.Getenv("SKERRY_UPSTREAM")
	if root == "" {
		t.Skip("SKERRY_UPSTREAM does not name a folder with the charts' values and schemas")
	}
	var checked sync.Map
	eachScenario(t, func(t *testing.T, _, _ string, releases []release) {
		for _, r := range releases {
			if r.Chart == nil || slices.Contains(notUpstream, r.Chart.Name) {
				continue
			}
			encoded, err := json.Marshal(r.values)
			must.Succeed(t, err)
			if _, done := checked.LoadOrStore(r.Chart.Name+string(encoded), true); done {
				continue
			}
			c, err := loader.LoadDir(filepath.Join(root, "charts", cmp.Or(upstreamFolders[r.Chart.Name], r.Chart.Name)))
			must.Succeed(t, err)
			checkValues(t, c, r.values)
		}
	})
}

func TestScenariosUseEveryChart(t *testing.T) {
	unused := catalog.Defaults().Charts
	files, err := fs.Glob(os.DirFS("."), "testdata/*"+wantSuffix)
	must.Succeed(t, err)
	for _, file := range files {
		for _, r := range compose(t, strings.TrimSuffix(file, wantSuffix)+".yaml", catalog.Defaults().DefaultVersion) {
			delete(unused, r.ReleaseName)
		}
	}
	for name := range unused {
		t.Errorf("no scenario installs %s", name)
	}
}

func TestAMisspeltKeyIsFound(t *testing.T) {
	known := values.Values{"image": values.Values{"tag": ""}, "labels": values.Values{}}
	declared := schema{Properties: map[string]schema{"image": {Properties: map[string]schema{"digest": {}}}}}
	ours := values.Values{"image": values.Values{"tag": "1", "digest": "2", "tga": "3"}, "labels": values.Values{"any": "4"}, "lables": "5"}
	got := unknownKeys("", ours, known, declared)
	if slices.Sort(got); !slices.Equal(got, []string{"image.tga", "lables"}) {
		t.Errorf("found %v", got)
	}
}

// checkValues holds values against a chart's defaults and its schema.
func checkValues(t *testing.T, c *chart.Chart, ours values.Values) {
	t.Helper()
	merged, err := util.CoalesceValues(c, ours)
	must.Succeed(t, err)
	var declared schema
	if c.Schema != nil {
		if err := errors.Join(util.ValidateAgainstSingleSchema(merged, c.Schema), json.Unmarshal(c.Schema, &declared)); err != nil {
			t.Errorf("%s: %v", c.Name(), err)
		}
	}
	known := values.Values{}
	for _, sub := range c.Dependencies() {
		known[sub.Name()] = sub.Values
	}
	for _, key := range unknownKeys("", ours, values.Merge(known, c.Values), declared) {
		if !slices.Contains(undeclared[c.Name()], key) {
			t.Errorf("%s does not know the key %s", c.Name(), key)
		}
	}
}

// A schema is what a JSON schema says of keys.
type schema struct {
	Properties map[string]schema `json:"properties"`
}

// unknownKeys does not look into lists, nor into maps that take any key: a node
// selector, annotations, or one that is empty by default.
func unknownKeys(prefix string, ours, known values.Values, declared schema) []string {
	var found []string
	for key, value := range ours {
		model, hasDefault := known[key]
		property, hasSchema := declared.Properties[key]
		child, _ := value.(values.Values)
		if fields, _ := model.(values.Values); len(fields) > 0 && key != "nodeSelector" && key != "annotations" {
			found = append(found, unknownKeys(prefix+key+".", child, fields, property)...)
		} else if !hasDefault && !hasSchema {
			found = append(found, prefix+key)
		}
	}
	return found
}
