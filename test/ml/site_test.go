//go:build ml

// Package ml runs the ML stack on real nodes, under its real charts. `make test-ml` runs it.
package ml

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/dev/pack"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
	"github.com/skerry-dev/skerry/test/s3"
)

func TestMain(m *testing.M) { harness.Main(m, harness.HastyEdits("--without=cozystack,nova,ovh")...) }

// The programs in the images. conda-forge's MLflow is older than the chart's.
var (
	postgreSQL  = programs.Environment{"postgresql=16"}
	minIOClient = programs.Environment{"minio-client=2025.08.13.08.35.41"}
	mlflow      = programs.Environment{"mlflow=3.10.1", "python=3.12", "psycopg2", "boto3", "flask-wtf"}
)

// oneProcess spares this machine, whose cores all nodes share, nine more copies of MLflow.
const oneProcess = `valuesOverride: {extraEnvVars: {MLFLOW_WORKERS: "1", MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"}, readinessProbe: {periodSeconds: 3}}`

// A realChart is one of the Catalog's defaults.
type realChart struct {
	appVersion string
	values     map[string]any
}

// useRealChart puts a default chart in the sandbox's Catalog, in place of its placeholder.
func useRealChart(t *testing.T, key string) realChart {
	const repository = "oci://" + control.Registry + "/real"
	box, chart := harness.Sandbox(t), catalog.Defaults().Charts[key]
	chart.Name = cmp.Or(chart.Name, key)
	archive := harness.DownloadChart(t, chart)
	must.Succeed(t, pack.Chart{Name: chart.Name, Version: chart.Version}.PushArchive(t.Context(), archive, repository, box.Transport()))
	box.PatchCatalog(fmt.Sprintf("spec: {charts: {%s: {repository: %q, name: %s, version: %q, placeholder: false}}}", key, repository, chart.Name, chart.Version))
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	must.Succeed(t, err)
	return realChart{loaded.Metadata.AppVersion, loaded.Values}
}

// image returns the name of the image that the chart's defaults give under a key.
func (c realChart) image(key ...string) string {
	fields, _, _ := unstructured.NestedFieldNoCopy(c.values, key...)
	named, _ := fields.(map[string]any)
	tag, _ := named["tag"].(string)
	return fmt.Sprint(named["repository"], ":", cmp.Or(tag, c.appVersion))
}

func useIngress(t *testing.T) {
	box := harness.Sandbox(t)
	image{programs: map[string]string{"traefik": s3.Program(t, programs.Traefik)}, entrypoint: []string{"/traefik"}}.publish(t, "sandbox.skerry.dev/traefik:built")
	template, err := os.ReadFile("testdata/ingress/templates/traefik.yaml")
	must.Succeed(t, err)
	repository := box.PushChart("ingress-nginx", "0.0.0-traefik", map[string]string{"templates/traefik.yaml": string(template)})
	box.PatchCatalog(fmt.Sprintf("spec: {charts: {ingress-nginx: {repository: %q, version: 0.0.0-traefik}}}", repository))
}

func usePostgreSQL(t *testing.T) {
	manager := harness.Sandbox(t).Tool(programs.CloudNativePG)
	image{programs: map[string]string{"manager": manager, "operator/manager_" + runtime.GOARCH: manager}}.
		publish(t, useRealChart(t, "cloudnative-pg").image("image"))
	useRealChart(t, "postgresql")
	image{conda: postgreSQL}.publish(t, catalog.Defaults().Images.PostgreSQL)
}

func useMinIO(t *testing.T) {
	useRealChart(t, "minio")
	images := catalog.Defaults().Images
	image{
		programs: map[string]string{"usr/bin/minio": s3.Program(t, programs.MinIO)},
		scripts:  map[string]string{"usr/bin/docker-entrypoint.sh": "#!/bin/sh\nMINIO_UPDATE=off exec \"$@\"\n"},
	}.publish(t, images.MinIO)
	image{programs: map[string]string{"usr/bin/mc": filepath.Join(environment(t, minIOClient), "bin", "mc")}}.publish(t, images.MinIOClient)
}

func useMLflow(t *testing.T) {
	chart := useRealChart(t, "mlflow")
	image{conda: mlflow}.publish(t, chart.image("image"))
	image{}.publish(t, chart.image("initImages", "iniFileInitializer"))
}
