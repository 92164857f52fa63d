package catalog_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
)

func overlay(t *testing.T, spec string) *catalog.Catalog {
	t.Helper()
	var admin v1alpha1.CatalogSpec
	if err := yaml.UnmarshalStrict([]byte(spec), &admin); err != nil {
		t.Fatal(err)
	}
	merged, err := catalog.Overlay(admin)
	if err != nil {
		t.Fatal(err)
	}
	return merged
}

func TestTheAdminBoundsAndExtendsTheIdleTimeOfGPUGroups(t *testing.T) {
	const model = "nvidia.com/AD102GL_L40S"
	site := catalog.Defaults()
	site.Nodes.MaxScaleDownAfter = "1h"
	group := &infra.NodeGroup{ScaleDownAfter: &metav1.Duration{Duration: 8760 * time.Hour}}
	if got := site.IdleTime(group); got != 8760*time.Hour {
		t.Errorf("without GPUs, a year became %s", got)
	}
	group.GPUs = []infra.GPU{{Name: model}}
	site.GPUs[model] = v1alpha1.GPUModel{KeepWarm: "2h"}
	if kept, warm := site.ScaleDownAfter(group), site.IdleTime(group); kept != time.Hour || warm != 2*time.Hour {
		t.Errorf("a node is kept for %s, and warm for %s", kept, warm)
	}
}

func TestAnOverlayKeepsWhatItDoesNotName(t *testing.T) {
	c := overlay(t, "{versions: {v1.34: {image: mine}}, instanceTypes: {u1.medium: {memory: 5Gi}}}")
	if v, err := c.Version("v1.34"); err != nil || v.Image != "mine" || !strings.HasPrefix(v.Patch, "v1.34.") {
		t.Errorf("got %+v, %v", v, err)
	}
	if size, err := c.Size("u1.medium", infra.Resources{}); err != nil || size.CPU.String() != "1" || size.Memory.String() != "5Gi" {
		t.Errorf("got %+v, %v", size, err)
	}
	if v, _ := catalog.Defaults().Version("v1.34"); v.Image == "mine" {
		t.Error("the overlay changed the defaults")
	}
}

func TestWhatIsWithdrawnIsNoChoice(t *testing.T) {
	_, err := overlay(t, "versions: {v1.30: {disabled: true}, v1.38: {patch: v1.38.0}}").Version("v1.30")
	if err == nil || !strings.HasSuffix(err.Error(), "choose one of v1.31, v1.32, v1.33, v1.34, v1.35, v1.36, v1.37") {
		t.Errorf("got %v", err)
	}
}

func TestAMediatedModelLosesItsPCISelector(t *testing.T) {
	model, err := overlay(t, "gpus: {nvidia.com/AD102GL_L40S: {mdevNameSelector: L40S-12Q}}").GPU("nvidia.com/AD102GL_L40S")
	if err != nil || model.PCIVendorSelector != "" {
		t.Errorf("got %+v, %v", model, err)
	}
}

func TestAMirrorReplacesTheRegistry(t *testing.T) {
	c := overlay(t, "mirror: {images: mirror.example.com/all/}")
	for image, want := range map[string]string{
		"busybox:1":                  "library/busybox:1",
		"docker.io/busybox":          "library/busybox",
		"grafana/alloy":              "grafana/alloy",
		"quay.io/cilium/cilium@sha":  "cilium/cilium@sha",
		"localhost:5000/a":           "a",
		"mirror.example.com/all/a/b": "a/b",
	} {
		if got := c.MirrorImage(image); got != "mirror.example.com/all/"+want {
			t.Errorf("%s became %s", image, got)
		}
	}
}

func TestAMinorIsAReleaseLessItsPatch(t *testing.T) {
	for release, want := range map[string]string{
		"v1.34.4": "v1.34", "v1.34": "v1.34", "v1.35.0-rc.1": "v1.35", "v1.9.11+build.2": "v1.9", "latest": "latest", "": "",
	} {
		if got := catalog.Minor(release); got != want {
			t.Errorf("Minor(%q) = %q, want %q", release, got, want)
		}
	}
}
