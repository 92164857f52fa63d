//go:build install

// Package install tests what an admin does on a real host, with Crossplane and
// Skerry as pods on a real node of the sandbox. `make test-install` runs it.
package install

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	helmcli "helm.sh/helm/v4/pkg/cli"
	"helm.sh/helm/v4/pkg/kube"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/internal/dev/xpkg"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

const (
	system   = "crossplane-system"
	registry = control.Registry + "/skerry"
)

func TestMain(m *testing.M) { harness.Main(m, "--without=crossplane", "--host-node") }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tool(t *testing.T, wanted programs.Tool) string {
	t.Helper()
	store, err := programs.Open(os.Stderr)
	check(t, err)
	path, err := store.Tool(t.Context(), wanted)
	check(t, err)
	return path
}

// run runs an admin's command in the source tree. Whatever it sends goes into the sandbox.
func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	proxy := harness.Sandbox(t).ProxyURL
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = harness.Source()
	cmd.Env = append(os.Environ(), "KUBECONFIG="+harness.HostKubeconfig(), "GOPROXY=off", "DOCKER_CONFIG="+t.TempDir(),
		"HTTP_PROXY="+proxy, "HTTPS_PROXY="+proxy, "NO_PROXY=", "no_proxy=")
	began := time.Now()
	output, err := cmd.CombinedOutput()
	line := filepath.Base(program) + " " + strings.Join(args, " ")
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, output)
	}
	t.Logf("%s (%s)", line, time.Since(began).Round(time.Second))
	return string(output)
}

func publish(t *testing.T, version string) {
	t.Helper()
	run(t, "make", "publish", "CONSOLE=", "REGISTRY="+registry, "VERSION="+version, "ARCHS="+runtime.GOARCH, "DIST=dist/install/"+version)
}

// helm is `helm upgrade --install --take-ownership`.
func helm(t *testing.T, folder, valuesText string) {
	t.Helper()
	chart, err := loader.LoadDir(folder)
	check(t, err)
	var values map[string]any
	check(t, yaml.Unmarshal([]byte(valuesText), &values))
	settings := helmcli.New()
	settings.KubeConfig = harness.HostKubeconfig()
	settings.SetNamespace(system)
	config := action.NewConfiguration()
	check(t, config.Init(settings.RESTClientGetter(), system, "secret"))

	if _, err := config.Releases.Last(chart.Name()); err == nil {
		upgrade := action.NewUpgrade(config)
		upgrade.Namespace, upgrade.TakeOwnership, upgrade.ForceConflicts, upgrade.WaitStrategy = system, true, true, kube.HookOnlyStrategy
		_, err = upgrade.RunWithContext(t.Context(), chart.Name(), chart, values)
		check(t, err)
		return
	}
	install := action.NewInstall(config)
	install.ReleaseName, install.Namespace, install.CreateNamespace, install.WaitStrategy = chart.Name(), system, true, kube.HookOnlyStrategy
	_, err = install.RunWithContext(t.Context(), chart, values)
	check(t, err)
}

// installCrossplane installs Crossplane's own chart, with an image made as its makers lay it out.
func installCrossplane(t *testing.T) {
	t.Helper()
	store, err := programs.Open(os.Stderr)
	check(t, err)
	module, err := store.ModuleDir(t.Context(), programs.Crossplane)
	check(t, err)
	_, version, _ := strings.Cut(filepath.Base(module), "@")

	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	check(t, files.AddFS(os.DirFS(filepath.Join(module, "cluster"))))
	check(t, files.Close())
	definitions, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil })
	check(t, err)
	image, err := xpkg.Runtime(tool(t, programs.Crossplane), runtime.GOARCH, nil)
	check(t, err)
	image, err = mutate.AppendLayers(image, definitions)
	check(t, err)
	repository := control.Registry + "/crossplane"
	check(t, xpkg.Push(repository+":"+version, []v1.Image{image}, remote.WithTransport(harness.Sandbox(t).Transport())))

	helm(t, filepath.Join(module, "cluster", "charts", "crossplane"), `
image: {repository: "`+repository+`", tag: `+version+`}
# Skerry's chart must activate its own kinds.
provider: {defaultActivations: []}
resourcesCrossplane: {limits: {cpu: "2"}}
resourcesRBACManager: {limits: {cpu: "2"}}`)
}
