package addon

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/helm"
	"github.com/skerry-dev/skerry/internal/helm/values"
)

func TestDecide(t *testing.T) {
	now := time.Unix(1000, 0)
	broken := errors.New("broken")
	in := func(state helm.State) helm.Status { return helm.Status{State: state} }
	degraded := helm.Status{State: helm.InSync, Health: helm.Health{Unready: "Deployment web"}}
	const applying = "applying its release"

	for reason, c := range map[string]struct {
		seen snapshot
		want verdict
	}{
		"inputs come before the release": {
			snapshot{release: in(helm.Absent)},
			verdict{state: infra.AddonApplying, message: applying, action: supply},
		},
		"a dependency holds an upgrade back": {
			snapshot{supplied: true, blocker: "waiting for dns", release: in(helm.OutOfSync)},
			verdict{state: infra.AddonWaiting, message: "waiting for dns"},
		},
		"a dependency holds no repair back": {
			snapshot{supplied: true, wasReady: true, blocker: "waiting for dns", release: in(helm.Drifted)},
			verdict{state: infra.AddonReady, action: repair},
		},
		"a failure waits out its back-off": {
			snapshot{supplied: true, release: in(helm.UpgradeFailed), progress: progress{err: broken, retryAt: now.Add(time.Minute)}},
			verdict{state: infra.AddonFailed, message: "broken", retryIn: time.Minute},
		},
		"a retry keeps showing the failure": {
			snapshot{progress: progress{running: deploy, err: broken}},
			verdict{state: infra.AddonFailed, message: "broken"},
		},
		"a time-out is followed by another install": {
			snapshot{supplied: true, nodes: &nodeSummary{}, release: in(helm.InstallFailed), progress: progress{err: helm.ErrTimeout, retryAt: now}},
			verdict{state: infra.AddonWaiting, message: "waiting for a first node", action: deploy},
		},
		"a new release needs all of its pods": {
			snapshot{supplied: true, release: degraded},
			verdict{state: infra.AddonStarting, message: "Deployment web is not ready", poll: true, atRest: true},
		},
		"a ready release stays so while a node is replaced": {
			snapshot{supplied: true, wasReady: true, release: degraded},
			verdict{state: infra.AddonReady, atRest: true},
		},
	} {
		c.seen.now = now
		if diff := cmp.Diff(c.want, decide(c.seen), cmp.AllowUnexported(verdict{})); diff != "" {
			t.Errorf("%s: -want +got:\n%s", reason, diff)
		}
	}
}

func TestRetriesBackOff(t *testing.T) {
	broken := errors.New("broken")
	for _, c := range []struct {
		after progress
		want  time.Duration
	}{
		{progress{rounds: 1}, 0},
		{progress{rounds: 1, failures: 1, err: broken}, 2 * time.Second},
		{progress{rounds: 4, failures: 4, err: broken}, 16 * time.Second},
		{progress{rounds: 900, failures: 900, err: broken}, 5 * time.Minute},
		{progress{rounds: 900, failures: 900, err: helm.ErrTimeout}, 2 * time.Second},
		// Every repair works, and something undoes each.
		{progress{rounds: 900}, 5 * time.Minute},
	} {
		if got := c.after.pause(); got != c.want {
			t.Errorf("after %+v the pause is %s, want %s", c.after, got, c.want)
		}
	}
}

func TestTeamsNameOnlyTheRepositoriesThatTheSiteAllows(t *testing.T) {
	open := &catalogv1.CatalogSpec{Charts: map[string]catalogv1.Chart{"app": {Repository: "https://site.example"}}}
	strict := open.DeepCopy()
	strict.AllowedRepositories = []string{"https://charts.example/team", "oci://registry.example"}
	strict.Mirror.Charts = "oci://mirror.example/"

	for _, c := range []struct {
		site             *catalogv1.CatalogSpec
		repository, want string
	}{
		{open, "https://anywhere.example", "public"},
		{open, "https://site.example/", "trusted"},
		{strict, "https://site.example", "trusted"},
		{strict, "oci://mirror.example", "trusted"},
		{strict, "https://charts.example/team/stable", "trusted"},
		{strict, "oci://registry.example/any", "trusted"},
		{strict, "https://charts.example/team-b", "refused"},
		{strict, "https://charts.example/team/%2e%2e/other", "refused"},
		{strict, "http://charts.example/team", "refused"},
		{strict, "oci://registry.example.org", "refused"},
	} {
		a := &infra.Addon{}
		a.Namespace, a.Parameters().Chart = "team", &infra.AddonChart{Repository: c.repository, Name: "app"}
		got := "trusted"
		if access, err := permit(a, c.site); err != nil {
			got = "refused"
		} else if access.PublicOnly {
			got = "public"
		}
		if got != c.want {
			t.Errorf("%s is %s, want %s", c.repository, got, c.want)
		}
	}
}

func TestEvenTheCatalogsChartIsRenderedApartOnceATeamTemplatesItsValues(t *testing.T) {
	site := &catalogv1.CatalogSpec{Charts: map[string]catalogv1.Chart{"app": {Repository: "https://site.example"}}}
	for name, c := range map[string]struct {
		namespace string
		release   helm.Release
		want      bool
	}{
		"with Skerry's values": {"team", helm.Release{Values: values.At("a.b", "c")}, false},
		"with an override":     {"team", helm.Release{Override: values.At("replicas", 1e9)}, true},
		"with a template":      {"team", helm.Release{Values: values.At("a.b", "{{ until 1000000000 }}")}, true},
		"an admin's":           {"", helm.Release{Override: values.At("replicas", 3)}, false},
	} {
		a := &infra.Addon{}
		a.Namespace, a.Parameters().Chart = c.namespace, &infra.AddonChart{Repository: "https://site.example", Name: "app"}
		if _, err := new(Controller).content(t.Context(), a, site, &c.release); err != nil || c.release.Untrusted != c.want {
			t.Errorf("%s: apart is %t (%v), want %t", name, c.release.Untrusted, err, c.want)
		}
	}
}
