package controlplane

import (
	"testing"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// Hosts store these values, so a change to one needs a migration.

func TestTheOwnerOfHostNamesIsAsReleased(t *testing.T) {
	if got, want := (place{"team-a", "research"}).owner(), "the control plane team-a/research"; got != want {
		t.Errorf("owner = %q, want %q", got, want)
	}
}

func TestTheHibernationHashIsAsReleased(t *testing.T) {
	for want, spec := range map[string]infra.Hibernation{
		"44136fa355b3678a": {},
		"23f5055b8f16412c": {Enabled: true, Schedules: []infra.HibernationSchedule{{Sleep: "0 20 * * 1-5", Wake: "0 7 * * 1-5", TimeZone: "Europe/Paris"}}},
	} {
		if got := hashOf(spec); got != want {
			t.Errorf("hash of %+v = %s, want %s", spec, got, want)
		}
	}
}
