package cluster

import (
	"slices"
	"strings"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// maxFormerHosts is the bound in the ControlPlane's schema.
const maxFormerHosts = 16

func (c *cluster) host() string {
	if c.spec.Host != "" || c.Catalog.BaseDomain == "" {
		return c.spec.Host
	}
	return c.defaultHostPrefix() + c.Catalog.BaseDomain
}

func (c *cluster) defaultHostPrefix() string { return c.Owner.Name + "." + c.Owner.Namespace + "." }

// formerHosts are the default names that the API had under earlier base domains.
// The team did not choose to leave those, and its kubeconfigs still hold them.
func (c *cluster) formerHosts() []infra.Hostname {
	if c.spec.Host != "" {
		return nil
	}
	former := slices.Clone(c.composed.FormerHosts)
	if !c.Observed(KeyControlPlane).Exists() {
		former = slices.Clone(c.previous.FormerHosts)
	}
	if from := c.restoreFrom(); from != nil && from.Mode == infra.RestoreMove && len(c.origin.Hosts) > 0 {
		former = slices.Clone(c.origin.Hosts)
	}
	// A name that was never granted is in no kubeconfig.
	if last := c.composed.Host; strings.HasPrefix(last, c.defaultHostPrefix()) && strings.HasPrefix(c.running.Endpoint, "https://"+last+":") {
		former = append(former, infra.Hostname(last))
	}
	former = slices.DeleteFunc(former, func(name infra.Hostname) bool { return string(name) == c.host() })
	return former[max(0, len(former)-maxFormerHosts):]
}
