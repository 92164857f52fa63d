// Package version holds the release that a binary was built as.
package version

// The linker sets these.
var (
	// Version is the release's semantic version.
	Version = "v0.0.0-dev"
	// Registry is where the release's packages and node images are published.
	Registry = "ghcr.io/skerry-dev"
)
