//go:build !long

package e2e

// long is true under the build tag of that name, with which tests may take their time.
const long = false
