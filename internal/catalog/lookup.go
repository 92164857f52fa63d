package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// InUse returns the Catalog for a lookup of something that may be in use already.
// If it is, a disabled entry is found too: withdrawing one stops only new uses.
func (c *Catalog) InUse(already bool) *Catalog {
	view := *c
	view.withWithdrawn = already
	return &view
}

func (c *Catalog) offers(disabled bool) bool { return !disabled || c.withWithdrawn }

// Version returns what a minor, such as v1.34, stands for.
func (c *Catalog) Version(minor string) (v1alpha1.Version, error) {
	return lookUp("version", minor, c.Versions, func(v v1alpha1.Version) bool {
		return c.offers(v.Disabled) && v.Patch != "" && v.Image != ""
	})
}

// GPU returns a GPU model.
func (c *Catalog) GPU(name string) (v1alpha1.GPUModel, error) {
	return lookUp("GPU", name, c.GPUs, func(m v1alpha1.GPUModel) bool {
		return c.offers(m.Disabled) && (m.PCIVendorSelector != "" || m.MDevNameSelector != "")
	})
}

// No machine is larger than this, and sums of larger sizes overflow.
const (
	MaxCores = 1 << 16
	MaxBytes = 1 << 50
)

// Size returns an instance type's size, with the overrides that are set.
func (c *Catalog) Size(instanceType string, overrides infra.Resources) (infra.Size, error) {
	t, err := lookUp("instance type", instanceType, c.InstanceTypes, func(t v1alpha1.InstanceType) bool {
		return c.offers(t.Disabled) && t.CPU != nil && t.Memory != nil
	})
	if err != nil {
		return infra.Size{}, err
	}
	if t.CPU.CmpInt64(MaxCores) > 0 || t.Memory.CmpInt64(MaxBytes) > 0 {
		return infra.Size{}, fmt.Errorf("the instance type %s has over %d cores or 1Pi of memory: ask the platform's admin to check its units", instanceType, MaxCores)
	}
	return Override(infra.Size{CPU: *t.CPU, Memory: *t.Memory}, overrides), nil
}

// Override replaces a size's CPU and memory, each on its own.
func Override(size infra.Size, overrides infra.Resources) infra.Size {
	if overrides.CPU != nil {
		size.CPU = *overrides.CPU
	}
	if overrides.Memory != nil {
		size.Memory = *overrides.Memory
	}
	return size
}

// Minor cuts a release, such as v1.34.4, down to its minor. What has no patch
// is returned as it is.
func Minor(release string) string {
	major, rest, _ := strings.Cut(release, ".")
	minor, _, found := strings.Cut(rest, ".")
	if !found {
		return release
	}
	return release[:len(major)+len(".")+len(minor)]
}

func lookUp[T any](what, name string, entries map[string]T, offered func(T) bool) (T, error) {
	if entry, ok := entries[name]; ok && offered(entry) {
		return entry, nil
	}
	var choices []string
	for key, entry := range entries {
		if offered(entry) {
			choices = append(choices, key)
		}
	}
	var none T
	if len(choices) == 0 {
		return none, fmt.Errorf("the Catalog has no %s %q, nor any other: ask the platform's admin to add one", what, name)
	}
	slices.Sort(choices)
	return none, fmt.Errorf("the Catalog has no %s %q: choose one of %s", what, name, strings.Join(choices, ", "))
}

// MirrorImage points an image at the site's mirror, if it has one.
func (c *Catalog) MirrorImage(image string) string { return Mirrored(image, c.Mirror.Images) }

// Mirrored returns an image's name in a mirror, which keeps the original paths
// and replaces the registry. Without a mirror, the name stays.
func Mirrored(image, mirror string) string {
	mirror = strings.TrimSuffix(mirror, "/")
	if mirror == "" || strings.HasPrefix(image, mirror+"/") {
		return image
	}
	registry, path, found := strings.Cut(image, "/")
	if !found || (!strings.ContainsAny(registry, ".:") && registry != "localhost") {
		registry, path = "docker.io", image
	}
	if registry == "docker.io" && !strings.Contains(path, "/") {
		path = "library/" + path
	}
	return mirror + "/" + path
}
