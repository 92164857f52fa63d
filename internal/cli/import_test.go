package cli_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/internal/cli"
)

func runImport(t *testing.T, stdin, file string) (status int, out, notes string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	status = cli.Main(t.Context(), []string{"import", file}, cli.Streams{In: strings.NewReader(stdin), Out: &stdout, Err: &stderr})
	return status, stdout.String(), stderr.String()
}

func TestRenderTakesWhatImportWritesAtItsLimits(t *testing.T) {
	words := func(entry string, n int, between string) string {
		return strings.ReplaceAll(list(entry, n), ", ", between)
	}
	bundle := "applications: {kubernetes-worker: {num_units: 1000, constraints: 'cores=65535 mem=1024T tags=" + words("t#", 33, ",") +
		"', options: {labels: " + words("l#=a", 65, " ") + "}}, nfs: {constraints: root-disk=1024T}}"
	status, manifest, notes := runImport(t, bundle, "-")
	if status != 0 || !strings.Contains(notes, `"l64=a": a group has at most 64`) || !strings.Contains(notes, `"t32": a hostSelector has at most 32`) {
		t.Fatalf("status %d: %s", status, notes)
	}
	if status, out, notes := runRender(t, manifest, "-"); status != 0 || !strings.Contains(out, "l63: a") || !strings.Contains(out, "/t31:") {
		t.Errorf("status %d: %s", status, notes)
	}
}

func TestReportedBundlesImportAndRender(t *testing.T) {
	folder := os.Getenv("SKERRY_MANIFESTS")
	if folder == "" {
		t.Skip("SKERRY_MANIFESTS names no folder of inputs")
	}
	for file, want := range map[string][]string{
		"juju-gpu-overlay.yaml": {"cannot be translated", "instanceType and gpus", "ephemeralStorage: 200Gi"},
		"juju-user-data.yaml":   {"ca-certs:", "BEGIN CERTIFICATE", ">> /etc/hosts"},
	} {
		_, manifest, notes := runImport(t, "", filepath.Join(folder, "reported", file))
		for _, words := range want {
			if !strings.Contains(manifest+notes, words) {
				t.Errorf("%s: %q is missing:\n%s%s", file, words, notes, manifest)
			}
		}
		if status, _, notes := runRender(t, manifest, "-"); status != 0 {
			t.Errorf("%s: %s", file, notes)
		}
	}
}

func TestAYAMLErrorNamesTheFileTheLineAndTheCause(t *testing.T) {
	file := filepath.Join(t.TempDir(), "pasted.yaml")
	if err := os.WriteFile(file, []byte("a:\n  b: 1\n\tc: 2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, _, imported := runImport(t, "", file)
	_, _, rendered := runRender(t, "", file)
	for _, message := range []string{imported, rendered} {
		if !strings.Contains(message, file+": not valid YAML: line 3 is indented with a tab") {
			t.Errorf("got %s", message)
		}
	}
}
