package upgrade

import (
	"slices"
	"testing"

	"github.com/skerry-dev/skerry/internal/catalog"
)

func TestCiliumSkipsNoLineOnTheWayOverSeveralMinors(t *testing.T) {
	site := catalog.Defaults()
	s := Snapshot{Target: "v1.34", Offered: Offered(site, "v1.34.4"), ControlPlane: "v1.30.14", Nodes: "v1.30.14", Settled: true}
	cilium := Addon{Chart: "cilium", Installed: "cilium-1.18.12", Running: true}
	installed := []string{cilium.Installed}
	// Cilium follows only while the control plane waits for it, which is the slowest that it can be.
	for range 20 {
		s.AddonBehind = AddonBehind(site, s.ControlPlane, []Addon{cilium, {Chart: "coredns", Installed: "coredns-0.1.0"}})
		d := Next(s)
		s.ControlPlane, s.Nodes = d.ControlPlane, d.Nodes
		if d.Stage == WaitingForAddon || d.Stage == Done {
			want := "cilium-" + catalog.ChartVersion(site.Charts["cilium"], catalog.Minor(s.ControlPlane))
			cilium.Installed, cilium.Running = want, cilium.Installed == want
			installed = append(installed, want)
		}
	}
	if want := []string{"cilium-1.18.12", "cilium-1.19.6", "cilium-1.20.0"}; !slices.Equal(slices.Compact(installed), want) || s.ControlPlane != "v1.34.4" {
		t.Errorf("it reached %s through %v, want %v", s.ControlPlane, slices.Compact(installed), want)
	}
}
