package xpkg

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"
)

// A Release says where the packages are published, and as which version.
type Release struct {
	// Registry is a host and an optional path, such as ghcr.io/skerry-dev.
	Registry string
	// Version is a semantic version, such as v0.1.0.
	Version string
}

// Repository is the package's reference without a version.
func (r Release) Repository(p Package) string { return r.Registry + "/" + p.Name }

// Reference is what a host installs.
func (r Release) Reference(p Package) string { return r.Repository(p) + ":" + r.Version }

var (
	separators = strings.NewReplacer("/", "-", ".", "-")
	notInLabel = regexp.MustCompile(`[^a-z0-9-]`)
)

// ObjectName is the name that Crossplane gives the package when it installs it
// as a dependency: its path in the registry, as a DNS label.
func (r Release) ObjectName(p Package) string {
	_, repository, _ := strings.Cut(r.Repository(p), "/")
	return notInLabel.ReplaceAllString(separators.Replace(repository), "")
}

// Check refuses a release from which Crossplane could not install the package.
func (r Release) Check(p Package) error {
	if _, err := version.ParseSemantic(r.Version); err != nil {
		return fmt.Errorf("version %q must be a semantic version, such as v0.1.0", r.Version)
	}
	if strings.Contains(r.Repository(p), "//") {
		return fmt.Errorf("registry %q must be a host and an optional path, with no scheme and no slash at its end", r.Registry)
	}
	if _, err := name.NewTag(r.Reference(p), name.StrictValidation); err != nil {
		return fmt.Errorf("registry %q must be a host and an optional path, such as ghcr.io/example: %w", r.Registry, err)
	}
	// Crossplane would cut longer names, until two of them were the same.
	if _, repository, _ := strings.Cut(r.Repository(p), "/"); len(repository) > validation.DNS1123LabelMaxLength {
		return fmt.Errorf("the path %q is over %d characters: use a registry with a shorter path", repository, validation.DNS1123LabelMaxLength)
	}
	return nil
}
