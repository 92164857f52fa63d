package upgrade

import "github.com/skerry-dev/skerry/internal/catalog"

// Offered returns a Snapshot's Offered: the Catalog's patch of each minor, but
// the wanted release for its own.
func Offered(site *catalog.Catalog, wanted string) map[string]string {
	offered := map[string]string{}
	for minor, v := range site.Versions {
		if !v.Disabled && v.Patch != "" {
			offered[minor] = v.Patch
		}
	}
	offered[catalog.Minor(wanted)] = wanted
	return offered
}
