package ml_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/charts"
	"github.com/skerry-dev/skerry/internal/charts/ml"
	"github.com/skerry-dev/skerry/test/must"
)

var (
	tenant = ml.Target{Minor: "v1.35", Team: "team", DiskClass: "replicated"}
	shared = ml.Target{Minor: "v1.35", Team: "team", DiskClass: "replicated", SharedStorage: true}
	host   = ml.Target{}
)

func planFor(t *testing.T, target ml.Target, text string) (ml.Plan, error) {
	t.Helper()
	spec, err := admit(t, text)
	if err != nil {
		return ml.Plan{}, err
	}
	site := catalog.Defaults().CatalogSpec
	site.AllowHostAddons = true
	return ml.Cluster(spec, target, &site)
}

func TestVaultPathsStayUnderThePrefix(t *testing.T) {
	const prefix = "nova-secrets/data/credentials/external-integrations"
	for _, tc := range []struct {
		target        ml.Target
		path, refusal string
	}{
		{tenant, prefix + "/team#k", ""},
		{tenant, prefix + "/team/db#k", ""},
		{host, prefix + "#k", ""},
		{tenant, prefix + "#k", "is outside"},
		{tenant, prefix + "/team-b#k", "is outside"},
		{host, prefix + "-admin#k", "is outside"},
		{host, "other/data/credentials/external-integrations#k", "is outside"},
		{tenant, prefix + "/team/../other#k", "must be path#key"},
		{tenant, prefix + "/team/%2e%2e/other#k", "must be path#key"},
		{tenant, prefix + "/team", "must be path#key"},
	} {
		_, err := planFor(t, tc.target, "kserve: {enabled: true, externalS3: {enabled: true, host: s3, bucket: b, "+
			"starVaultUserSecretPath: '"+prefix+"/team#u', starVaultPassSecretPath: '"+tc.path+"'}}")
		switch {
		case tc.refusal == "" && err != nil:
			t.Errorf("%s: %v", tc.path, err)
		case tc.refusal != "" && (err == nil || !strings.Contains(err.Error(), tc.refusal) || !strings.Contains(err.Error(), "kserve.externalS3.starVaultPassSecretPath")):
			t.Errorf("%s: got %v, want %q with the field", tc.path, err, tc.refusal)
		}
	}
}

func TestAirflowLogsOutlastTheirPodsOrStatusSaysSo(t *testing.T) {
	const store = ", mlFlow: {enabled: true}, minIO: {enabled: true}"
	for name, tc := range map[string]struct {
		target                ml.Target
		airflow, rest         string
		volume, toS3, warning bool
	}{
		"a shared class":          {target: tenant, airflow: "logVolumeSize: 1Gi, storageClass: nfs", rest: store, volume: true},
		"the addon sharedStorage": {target: shared, airflow: "logVolumeSize: 1Gi", rest: store, volume: true},
		"the host's default":      {target: host, airflow: "logVolumeSize: 1Gi", volume: true},
		"a tenant's default":      {target: tenant, airflow: "logVolumeSize: 1Gi", rest: store, toS3: true, warning: true},
		"a tenant's disks":        {target: tenant, airflow: "logVolumeSize: 1Gi, storageClass: replicated", rest: store, toS3: true, warning: true},
		"no volume asked for":     {target: tenant, airflow: "storageClass: nfs", rest: store, toS3: true},
		"neither a volume nor S3": {target: tenant, airflow: "logVolumeSize: 1Gi", warning: true},
	} {
		t.Run(name, func(t *testing.T) {
			plan, err := planFor(t, tc.target, "postgreSQL: {enabled: true}, airFlow: {enabled: true, "+tc.airflow+"}"+tc.rest)
			must.Succeed(t, err)
			airflow := find(plan, "airFlow")
			values := string(airflow.Releases[0].Values.Raw)
			if strings.Contains(values, `"logs":`) != tc.volume || strings.Contains(values, "remote_logging") != tc.toS3 ||
				strings.Contains(airflow.Note, "s3://") != tc.toS3 || (len(plan.Warnings) > 0) != tc.warning {
				t.Errorf("got the note %q, the warnings %q and %s", airflow.Note, plan.Warnings, values)
			}
		})
	}
}

func TestDataOutlivesItsRelease(t *testing.T) {
	plan, err := planFor(t, host, "airFlow: {enabled: true}, postgreSQL: {enabled: true}, minIO: {enabled: true}")
	must.Succeed(t, err)
	for name, kind := range map[string]string{"airFlow": "PersistentVolumeClaim", "minIO": "PersistentVolumeClaim", "postgreSQL": "*"} {
		releases := find(plan, name).Releases
		if kept := releases[len(releases)-1].KeepOnRemoval; !slices.Contains(kept, kind) {
			t.Errorf("%s keeps %v", name, kept)
		}
	}
}

func TestPrerequisitesComeOnlyWhereTheyAreMissingAndCanRun(t *testing.T) {
	noRole := tenant
	noRole.Ingress = &charts.IngressNodes{}
	for name, tc := range map[string]struct {
		target                        ml.Target
		certManager, ingress, warning bool
	}{
		"a tenant":                       {target: tenant, certManager: true, ingress: true},
		"the host":                       {target: host},
		"a tenant without ingress nodes": {target: noRole, certManager: true, warning: true},
	} {
		plan, err := planFor(t, tc.target, "kserve: {enabled: true}, minIO: {enabled: true}")
		must.Succeed(t, err)
		if (find(plan, "cert-manager").Name != "") != tc.certManager || (find(plan, "ingress-nginx").Name != "") != tc.ingress || (len(plan.Warnings) > 0) != tc.warning {
			t.Errorf("%s: got %+v", name, plan)
		}
		checkWiring(t, plan)
	}
}

func TestAnEmptySelectorReplacesTheCommonOne(t *testing.T) {
	plan, err := planFor(t, tenant, "nodeSelector: {pool: ml}, tolerations: [{key: ml}], kubeRay: {enabled: true, nodeSelector: {}}")
	must.Succeed(t, err)
	if got := string(find(plan, "kubeRay").Releases[0].Values.Raw); got != `{"tolerations":[{"key":"ml"}]}` {
		t.Errorf("got %s", got)
	}
}

func valuesOf(t *testing.T, component, spec string) string {
	t.Helper()
	plan, err := planFor(t, tenant, spec)
	must.Succeed(t, err)
	releases := find(plan, component).Releases
	return string(releases[len(releases)-1].Values.Raw)
}

func TestARequestYieldsToALimitInAnOverride(t *testing.T) {
	const limit = "{resources: {limits: {memory: 100Mi}}}"
	for _, tc := range []struct{ component, spec string }{
		{"mlFlow", "mlFlow: {enabled: true, valuesOverride: " + limit + "}, postgreSQL: {enabled: true}"},
		{"mlFlow", "mlFlow: {enabled: true, valuesOverride: {mlflow: " + limit + "}}, postgreSQL: {enabled: true}"},
		{"postgreSQL", "mlFlow: {enabled: true}, postgreSQL: {enabled: true, valuesOverride: {cluster: " + limit + "}}"},
	} {
		if got := valuesOf(t, tc.component, tc.spec+", minIO: {enabled: true}"); !strings.Contains(got, `"resources":{"requests":{"cpu":"250m"}}`) {
			t.Errorf("%s: want a request for CPU alone, got %s", tc.spec, got)
		}
	}
}

func TestAnOverrideStillChoosesPostgreSQLsImage(t *testing.T) {
	for override, pinned := range map[string]bool{"{}": true, "{type: postgresql}": true, "{type: postgis}": false, "{version: {postgresql: '17'}}": false} {
		got := valuesOf(t, "postgreSQL", "jupyterHub: {enabled: true}, postgreSQL: {enabled: true, valuesOverride: "+override+"}")
		if strings.Contains(got, catalog.Defaults().Images.PostgreSQL) != pinned {
			t.Errorf("%s: got %s", override, got)
		}
	}
}
