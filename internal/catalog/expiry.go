package catalog

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
)

// expiryNotice is how long before a minor's end of life its clusters are warned.
const expiryNotice = 60 * 24 * time.Hour

// DeprecationWarning returns the warning for clusters of a deprecated minor, or "".
// It holds on any date, so a function can give it without a clock.
func (c *Catalog) DeprecationWarning(minor string) string {
	v := c.Versions[minor]
	switch {
	case !ptr.Deref(v.Deprecated, false):
		return ""
	case v.Expires == "":
		return fmt.Sprintf("Kubernetes %s is deprecated: %s", minor, c.upgradeAdvice(minor))
	default:
		return fmt.Sprintf("Kubernetes %s is deprecated (end of life: %s): %s", minor, v.Expires, c.upgradeAdvice(minor))
	}
}

// ExpiryWarning returns the warning for clusters of a minor that is near or past
// its end of life, or "". A deprecated minor already has one.
func (c *Catalog) ExpiryWarning(minor string, now time.Time) string {
	v := c.Versions[minor]
	switch {
	case ptr.Deref(v.Deprecated, false) || !expired(v, now.Add(expiryNotice)):
		return ""
	case expired(v, now):
		return fmt.Sprintf("Kubernetes %s reached its end of life on %s: %s", minor, v.Expires, c.upgradeAdvice(minor))
	default:
		return fmt.Sprintf("Kubernetes %s reaches its end of life on %s: %s", minor, v.Expires, c.upgradeAdvice(minor))
	}
}

// ForcedUpgrade returns the minor that the clusters of an expired one are upgraded
// to, or "". It is the lowest on offer that would not be upgraded in its turn.
func (c *Catalog) ForcedUpgrade(from string, now time.Time) string {
	forced := func(v v1alpha1.Version) bool { return v.OnExpiry == v1alpha1.ExpiryUpgrade && expired(v, now) }
	if !forced(c.Versions[from]) {
		return ""
	}
	return c.firstAfter(from, func(v v1alpha1.Version) bool { return !forced(v) })
}

// expired compares dates as text, which is how those of this form sort.
func expired(v v1alpha1.Version, now time.Time) bool {
	return v.Expires != "" && now.UTC().Format(time.DateOnly) > v.Expires
}

func (c *Catalog) upgradeAdvice(from string) string {
	advice := "ask the platform's admin for a newer version"
	if minor := c.firstAfter(from, func(v v1alpha1.Version) bool { return !ptr.Deref(v.Deprecated, false) }); minor != "" {
		advice = "set spec.version to " + minor + " or later"
	}
	if v := c.Versions[from]; v.OnExpiry == v1alpha1.ExpiryUpgrade && v.Expires != "" {
		advice += ", or the cluster is upgraded for you after that day"
	}
	return advice
}

func (c *Catalog) firstAfter(from string, suits func(v1alpha1.Version) bool) string {
	for _, minor := range slices.Sorted(maps.Keys(c.Versions)) {
		if v, err := c.Version(minor); err == nil && minor > from && suits(v) {
			return minor
		}
	}
	return ""
}
