package rollout

import (
	"strings"

	"github.com/skerry-dev/skerry/internal/catalog"
)

// A Revision is everything about a machine that only a new VM can change.
type Revision struct {
	// Template is "<scheme>:<hash>" of what the user chose.
	Template string
	// Version, Image, CPU and Memory are what the Catalog made of that.
	Version, Image string
	CPU, Memory    string
	// CA is the hash of the certificate authority that the machine joins under.
	CA string
}

// A Cause is why a machine is out of date.
type Cause string

// The causes, the most pressing first.
const (
	CauseCA       Cause = "CertificateAuthority"
	CauseVersion  Cause = "Version"
	CauseTemplate Cause = "Template"
	CauseCatalog  Cause = "Catalog"
)

// Explain puts a cause in a user's words.
func (c Cause) Explain() string {
	switch c {
	case CauseCA:
		return "the cluster's certificate authority changed"
	case CauseVersion:
		return "the Kubernetes version changed"
	case CauseTemplate:
		return "the group's size, disk, GPUs, hostSelector or cloudInit changed"
	default:
		return "the Catalog offers another patch, image or size"
	}
}

// A Change is the replacement of a machine that is out of date.
type Change struct {
	Machine string
	Cause   Cause
	// Due is false while it waits for a window, a refresh or an upgrade.
	Due bool
}

// differsFrom returns the most pressing difference, or "" if there is none.
func (r Revision) differsFrom(want Revision) Cause {
	switch {
	case r.CA != want.CA:
		return CauseCA
	case !r.sameMinor(want):
		return CauseVersion
	case !r.sameTemplate(want):
		return CauseTemplate
	case !r.sameImage(want) || r.CPU != want.CPU || r.Memory != want.Memory:
		return CauseCatalog
	}
	return ""
}

// sameTemplate gives the benefit of the doubt to a hash of another scheme, so
// that upgrading the provider, or rolling it back, replaces nothing.
func (r Revision) sameTemplate(other Revision) bool {
	return r.Template == other.Template || !r.sameScheme(other)
}

func (r Revision) sameScheme(other Revision) bool {
	a, _, _ := strings.Cut(r.Template, ":")
	b, _, _ := strings.Cut(other.Template, ":")
	return a == b
}

func (r Revision) sameImage(other Revision) bool {
	return r.Version == other.Version && r.Image == other.Image
}

func (r Revision) sameMinor(other Revision) bool {
	return catalog.Minor(r.Version) == catalog.Minor(other.Version)
}

// target is the revision of new machines. Outside a window a pool stays with
// what its newest proven machine runs, whatever the Catalog offers now. A pool
// with no such machine has nothing to stay with.
func (p *planner) target() Revision {
	offer := p.pool.Offer
	if p.pool.Maintenance.Open {
		return offer
	}
	var newest *Machine
	for _, m := range p.machines {
		if m.Proven && m.Revision.sameMinor(offer) && m.Revision.sameTemplate(offer) {
			newest = m
		}
	}
	if newest == nil || p.refreshed(newest) {
		return offer
	}
	applied := newest.Revision
	applied.Template, applied.CA = offer.Template, offer.CA
	return applied
}

func (p *planner) refreshed(m *Machine) bool {
	return p.pool.Maintenance.Refresh != "" && p.pool.Maintenance.Refresh != m.Refresh
}

func (p *planner) outdated(m *Machine) bool {
	return m.Revision.differsFrom(p.want) != ""
}

// behindCatalog is true if the Catalog, and not only an edit, has moved on from m.
func (p *planner) behindCatalog(m *Machine) bool {
	return m.Revision.differsFrom(p.want) == CauseCatalog ||
		m.Revision.sameMinor(p.want) && !m.Revision.sameImage(p.want)
}

// due is true if m is out of date and may be replaced now.
func (p *planner) due(m *Machine) bool {
	cause, window := m.Revision.differsFrom(p.want), p.pool.Maintenance
	switch {
	case cause == "":
		return false
	case cause == CauseCA:
		return true
	case p.pool.Upgrading && cause != CauseVersion:
		return false
	case window.Open, p.refreshed(m) && p.behindCatalog(m):
		return true
	}
	return !window.Windowed && cause != CauseCatalog
}

// changes lists the replacements still to come.
func (p *planner) changes() []Change {
	var changes []Change
	for _, m := range p.active() {
		cause := m.Revision.differsFrom(p.want)
		if cause == "" {
			cause = m.Revision.differsFrom(p.pool.Offer)
		}
		if cause != "" {
			changes = append(changes, Change{Machine: m.Name, Cause: cause, Due: p.due(m)})
		}
	}
	return changes
}
