package catalog

import (
	"github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/version"
)

// versions returns the built-in minors. Up to v1.35 they boot the last Ubuntu
// 24.04 containerDisks that Cozystack published, and later ones boot Skerry's own.
func versions() map[string]v1alpha1.Version {
	all := map[string]v1alpha1.Version{}
	for _, release := range []struct{ patch, expires, cozystackDigest string }{
		{"v1.30.14", "2025-07-15", "c4a4fb57a7fc921eea1941f825b9494791c6c73e5bec596b1a296cfae538e17f"},
		{"v1.31.14", "2025-11-11", "0b9349137056e05bd99ede79fc650e293aa296b65126fa7a916a299096606340"},
		{"v1.32.12", "2026-02-28", "7042a8ad12a73c5a18002eae195a888cbda5b21251043c27faf8d11bec9cb3d2"},
		{"v1.33.8", "2026-06-28", "7cb962b00258485ae576d0ce41209fb6209a41ac617cb1e89a1116210e9bb791"},
		{"v1.34.4", "2026-10-27", "3a084dfad0171d9779b56ac36331521088f3506b2bf00da9c115848df4e37272"},
		{"v1.35.1", "2027-02-28", "cac4d5ed8a4178761309bb308f961c990f5c0521d7bf943a601deee498a07112"},
		{"v1.36.3", "2027-06-28", ""},
		{"v1.37.2", "2027-10-28", ""},
	} {
		minor := Minor(release.patch)
		v := v1alpha1.Version{
			Patch: release.patch, Expires: release.expires,
			Image: NodeImage(version.Registry, release.patch), GPUDriver: v1alpha1.GPUDriverInstallable,
		}
		if release.cozystackDigest != "" {
			v.Image = "ghcr.io/cozystack/cozystack/ubuntu-container-disk:" + minor + "-v1.5.4@sha256:" + release.cozystackDigest
			v.Deprecated = new(true) // The image gets no more updates.
		}
		all[minor] = v
	}
	return all
}

// NodeImage returns the name of Skerry's own node image of a Kubernetes release.
func NodeImage(registry, release string) string { return registry + "/node:" + release }
