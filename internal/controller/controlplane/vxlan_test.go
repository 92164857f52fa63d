package controlplane

import (
	"testing"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

func TestOnlyANewControlPlaneGetsAVXLANPort(t *testing.T) {
	s := converged(t, unchanged)
	// Each call starts from an empty status, and changes the spec so that the host is written to.
	expect := func(annotation string, port int32) {
		t.Helper()
		s.spec.Replicas++
		cp := &infra.ControlPlane{}
		report(cp, s, run(t, s))
		if got := s.tcp.Annotations["skerry.dev/vxlan-port"]; got != annotation || cp.Observation().VXLANPort != port {
			t.Errorf("the host has %q and the status %d, want %q and %d", got, cp.Observation().VXLANPort, annotation, port)
		}
	}
	expect("18472", 18472)

	delete(s.tcp.Annotations, "skerry.dev/vxlan-port")
	s.record = recordOf(s.tcp)
	expect("", 0)
}
