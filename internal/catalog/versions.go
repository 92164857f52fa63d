package catalog

import "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"

// versions names the last Ubuntu 24.04 containerDisks that Cozystack published.
func versions() map[string]v1alpha1.Version {
	all := map[string]v1alpha1.Version{}
	for patch, digest := range map[string]string{
		"v1.30.14": "c4a4fb57a7fc921eea1941f825b9494791c6c73e5bec596b1a296cfae538e17f",
		"v1.31.14": "0b9349137056e05bd99ede79fc650e293aa296b65126fa7a916a299096606340",
		"v1.32.12": "7042a8ad12a73c5a18002eae195a888cbda5b21251043c27faf8d11bec9cb3d2",
		"v1.33.8":  "7cb962b00258485ae576d0ce41209fb6209a41ac617cb1e89a1116210e9bb791",
		"v1.34.4":  "3a084dfad0171d9779b56ac36331521088f3506b2bf00da9c115848df4e37272",
		"v1.35.1":  "cac4d5ed8a4178761309bb308f961c990f5c0521d7bf943a601deee498a07112",
	} {
		all[Minor(patch)] = v1alpha1.Version{
			Patch:     patch,
			Image:     "ghcr.io/cozystack/cozystack/ubuntu-container-disk:" + Minor(patch) + "-v1.5.4@sha256:" + digest,
			GPUDriver: v1alpha1.GPUDriverInstallable,
		}
	}
	return all
}
