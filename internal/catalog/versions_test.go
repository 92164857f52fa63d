package catalog_test

import (
	"testing"
	"time"
)

func TestAnOldMinorHasOneWarning(t *testing.T) {
	lastDay := time.Date(2027, time.June, 28, 23, 59, 0, 0, time.UTC)
	for name, tc := range map[string]struct {
		site, minor string
		now         time.Time
		want        string
	}{
		"supported for long": {minor: "v1.36", now: lastDay.AddDate(0, 0, -60)},
		"on its last day": {
			minor: "v1.36", now: lastDay,
			want: "Kubernetes v1.36 reaches its end of life on 2027-06-28: set spec.version to v1.37 or later",
		},
		"to be upgraded": {
			site: "versions: {v1.36: {onExpiry: Upgrade}}", minor: "v1.36", now: lastDay.AddDate(0, 0, -59),
			want: "Kubernetes v1.36 reaches its end of life on 2027-06-28: set spec.version to v1.37 or later, or the cluster is upgraded for you after that day",
		},
		"expired": {
			minor: "v1.36", now: lastDay.Add(time.Minute),
			want: "Kubernetes v1.36 reached its end of life on 2027-06-28: set spec.version to v1.37 or later",
		},
		"deprecated and expired": {
			minor: "v1.33", now: lastDay,
			want: "Kubernetes v1.33 is deprecated (end of life: 2026-06-28): set spec.version to v1.36 or later",
		},
		"extended by the admin": {site: "versions: {v1.35: {deprecated: false, expires: '2028-01-01'}}", minor: "v1.35", now: lastDay},
		"nothing newer": {
			site: "versions: {v1.29: {deprecated: true}, v1.36: {deprecated: true}, v1.37: {disabled: true}}", minor: "v1.29", now: lastDay,
			want: "Kubernetes v1.29 is deprecated: ask the platform's admin for a newer version",
		},
		"unknown": {minor: "v1.99", now: lastDay},
	} {
		t.Run(name, func(t *testing.T) {
			c := overlay(t, tc.site)
			if got := c.DeprecationWarning(tc.minor) + c.ExpiryWarning(tc.minor, tc.now); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestAnExpiredMinorIsLeftOnlyIfTheAdminChoseThat(t *testing.T) {
	c := overlay(t, "versions: {v1.32: {onExpiry: Upgrade}, v1.33: {onExpiry: Upgrade}, v1.35: {onExpiry: Upgrade}}")
	for from, want := range map[string]string{"v1.31": "", "v1.32": "v1.34", "v1.33": "v1.34", "v1.35": ""} {
		if got := c.ForcedUpgrade(from, time.Date(2027, time.February, 28, 12, 0, 0, 0, time.UTC)); got != want {
			t.Errorf("%s is upgraded to %q, want %q", from, got, want)
		}
	}
}
