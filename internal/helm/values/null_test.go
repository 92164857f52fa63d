package values_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/skerry-dev/skerry/internal/helm/values"
	"github.com/skerry-dev/skerry/test/apiserver"
)

func TestNullSurvivesEachWayThatKubectlApplies(t *testing.T) {
	if testing.Short() {
		t.Skip("starts an API server")
	}
	server, folder := apiserver.Start(t, apiserver.Host), t.TempDir()
	kubeconfig := filepath.Join(folder, "kubeconfig")
	if err := os.WriteFile(kubeconfig, server.Kubeconfig, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		name, flag, written string
		want                values.Values
	}{
		{"create", "--server-side=false", "{a: " + values.Null + ", b: 1, c: 1}", values.Values{"a": nil, "b": 1.0, "c": 1.0}},
		// The real null is lost.
		{"update", "--server-side=false", "{b: " + values.Null + ", c: null}", values.Values{"b": nil}},
		{"server-side", "--server-side", "{b: " + values.Null + ", d: null}", values.Values{"b": nil, "d": nil}},
	} {
		apply := exec.CommandContext(t.Context(), server.Release.Path("kubectl"), "apply", "-f", "-", step.flag,
			"--kubeconfig", kubeconfig, "--cache-dir", folder, "-o", "jsonpath={.spec.forProvider.valuesOverride}")
		apply.Stdin = strings.NewReader(`apiVersion: infra.m.skerry.dev/v1alpha1
kind: Addon
metadata: {name: a}
spec: {forProvider: {
  controlPlane: a, releaseName: a, namespace: a, chart: {repository: "https://charts.example.org", name: a, version: 1.0.0},
  valuesOverride: ` + step.written + "}}")
		var problems strings.Builder
		apply.Stderr = &problems
		stored, err := apply.Output()
		if err != nil {
			t.Fatalf("%s: %v: %s", step.name, err, &problems)
		}
		got, err := values.Parse(stored)
		if diff := cmp.Diff(step.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", step.name, err, diff)
		}
	}
}
