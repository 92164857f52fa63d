// Package packages holds the generated definitions, so that a program can
// validate manifests without a host or a source tree.
package packages

import "embed"

// Definitions holds every XRD, and the provider's CRDs.
//
//go:embed */apis/*/definition.yaml provider/crds/*.yaml
var Definitions embed.FS
