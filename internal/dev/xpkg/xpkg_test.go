package xpkg_test

import (
	"archive/tar"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/skerry-dev/skerry/internal/dev/hostchart"
	"github.com/skerry-dev/skerry/internal/dev/xpkg"
	"github.com/skerry-dev/skerry/internal/schema"
)

const root = "../../.."

var source = os.DirFS(root)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func localRelease(t *testing.T) xpkg.Release {
	t.Helper()
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return xpkg.Release{Registry: server.Listener.Addr().String() + "/our.org/platform", Version: "v1.2.3"}
}

func files(image v1.Image) map[string]string {
	all := map[string]string{}
	archive := tar.NewReader(mutate.Extract(image))
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		all[header.Name] = string(must(io.ReadAll(archive)))
	}
	return all
}

func TestPublishedPackagesPointAtTheirOwnRegistry(t *testing.T) {
	release := localRelease(t)
	for _, p := range must(xpkg.PublishDefinitions(source, release)) {
		held := files(must(remote.Image(must(name.ParseReference(release.Reference(p))))))
		wanted := []string{"meta.crossplane.io/readme", "meta.crossplane.io/license", "meta.crossplane.io/description"}
		if p.Kind == xpkg.KindConfiguration {
			wanted = append(wanted, "package: "+release.Registry+"/function-skerry-", "'>=v1.2.3'", "name: our-org-platform-function-skerry-")
		}
		for _, want := range wanted {
			if !strings.Contains(held["package.yaml"], want) {
				t.Errorf("%s lacks %q", p.Name, want)
			}
		}
		ships := func(v schema.Variant) bool { return v.Package == p.Folder || v.Function == p.Folder }
		if (p.Kind == xpkg.KindProvider || slices.ContainsFunc(schema.Variants, ships)) && held[".up/examples.yaml"] == "" {
			t.Errorf("%s has no examples", p.Name)
		}
	}
}

func TestAProgramRunsWithoutRootOnEachArchitecture(t *testing.T) {
	program := filepath.Join(t.TempDir(), "provider")
	if err := os.WriteFile(program, []byte("program"), 0o600); err != nil {
		t.Fatal(err)
	}
	packages := must(xpkg.List(source))
	provider := packages[slices.IndexFunc(packages, func(p xpkg.Package) bool { return p.Kind == xpkg.KindProvider })]
	release, archs := localRelease(t), []string{"amd64", "arm64"}
	var images []v1.Image
	for _, arch := range archs {
		images = append(images, must(xpkg.Build(source, provider, release, must(xpkg.Runtime(program, arch, []byte("roots"))))))
	}
	if err := xpkg.Push(release.Reference(provider), images); err != nil {
		t.Fatal(err)
	}

	for _, arch := range archs {
		image := must(remote.Image(must(name.ParseReference(release.Reference(provider))), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch})))
		config, held := must(image.ConfigFile()), files(image)
		if config.Architecture != arch || config.Config.User != "65532:65532" {
			t.Errorf("%s runs on %s as %q", arch, config.Architecture, config.Config.User)
		}
		if held[config.Config.Entrypoint[0][1:]] != "program" || held["etc/ssl/certs/ca-certificates.crt"] != "roots" || !strings.Contains(held["package.yaml"], "safe-start") {
			t.Errorf("%s lacks its program, its CA roots or safe-start", arch)
		}
	}
}

func TestAReleaseThatCannotBeInstalledIsRefused(t *testing.T) {
	for want, release := range map[string]xpkg.Release{
		"semantic version": {Registry: "example.com/a", Version: "latest"},
		"must be a host":   {Registry: "https://example.com", Version: "v1.0.0"},
		"shorter path":     {Registry: "example.com/" + strings.Repeat("a", 60), Version: "v1.0.0"},
	} {
		if _, err := xpkg.Build(source, must(xpkg.List(source))[0], release, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// Compositions call functions by the names that they get as dependencies.
func TestTheChartInstallsEveryPackageUnderItsDependencyName(t *testing.T) {
	release := xpkg.Release{Registry: "example.com:5000/our.org/a_b", Version: "v1.2.3"}
	packages := must(xpkg.List(source))
	var extras []any
	for _, p := range packages {
		if extra, ok := strings.CutPrefix(p.Name, "configuration-skerry-"); ok {
			extras = append(extras, extra)
		}
	}
	installed := map[string]string{}
	for _, object := range must(hostchart.Render(root, "crossplane-system", map[string]any{"registry": release.Registry, "version": release.Version, "extras": extras})) {
		spec, _ := object.Object["spec"].(map[string]any)
		installed[object.GetKind()+"/"+object.GetName()], _ = spec["package"].(string)
	}
	for _, p := range packages {
		if got := installed[p.Kind+"/"+release.ObjectName(p)]; got != release.Reference(p) {
			t.Errorf("%s %s is installed from %q, want %s", p.Kind, release.ObjectName(p), got, release.Reference(p))
		}
	}
}
