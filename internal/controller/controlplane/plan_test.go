package controlplane

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/claims"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/host/network"
	"github.com/skerry-dev/skerry/internal/tenant/poller"
	"github.com/skerry-dev/skerry/test/must"
)

// monday is noon in UTC.
var monday = time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC)

// converged is a running cluster with one VM.
func converged(t *testing.T, change func(*infra.ControlPlaneParameters)) *snapshot {
	s := &snapshot{
		place: place{"team", "demo"}, now: monday, spec: new(parameters()), site: catalog.Defaults(), record: recordOf(nil),
		claims: claims.Verdict{Recorded: true}, pki: kamaji.PKI{Fault: errors.New("not issued")}, polled: &poller.Answer{},
	}
	change(s.spec)
	run(t, s)
	s.kubelets = []string{s.spec.Version}
	return s
}

// run plans against a Kamaji that finishes at once, until nothing changes. Only
// the TenantControlPlane carries over from one round to the next, as after a restart.
func run(t *testing.T, s *snapshot) *plan {
	t.Helper()
	for range 20 {
		p, err := decide(s)
		must.Succeed(t, err)
		if len(p.onHost.apply) == 0 || p.onHost.apply[0].GetKind() != "TenantControlPlane" {
			return p
		}
		s.tcp = &kamaji.TenantControlPlane{}
		must.Succeed(t, runtime.DefaultUnstructuredConverter.FromUnstructured(p.onHost.apply[0].Object, s.tcp))
		s.tcp.Status.Kubernetes.Version = kamaji.VersionStatus{Version: s.tcp.Spec.Kubernetes.Version, Status: kamaji.StateReady}
		if *s.tcp.Spec.ControlPlane.Deployment.Replicas == 0 {
			s.tcp.Status.Kubernetes.Version.Status = kamaji.StateSleeping
		}
		s.record = recordOf(s.tcp)
	}
	t.Fatal("the plan never comes to rest")
	return nil
}

func TestAPatchWaitsForAWindowOrARefresh(t *testing.T) {
	s := converged(t, func(p *infra.ControlPlaneParameters) {
		p.Maintenance.Windows = []infra.Window{{Cron: "0 2 * * SAT", Duration: metav1.Duration{Duration: time.Hour}}}
	})
	saturday := monday.Add((4*24 + 14) * time.Hour)
	s.spec.Version = "v1.32.13"
	if p := run(t, s); s.record.version != "v1.32.12" || len(p.pending) != 1 || !p.requeue.Equal(saturday) {
		t.Fatalf("outside the window: runs %s, pending %v, looks again at %v", s.record.version, p.pending, p.requeue)
	}
	s.now = saturday
	if run(t, s); s.record.version != "v1.32.13" || s.record.nodeVersion != "v1.32.13" {
		t.Fatalf("inside the window: %+v", s.record)
	}

	s.now, s.spec.Version, s.spec.Maintenance.Refresh = saturday.Add(2*time.Hour), "v1.32.14", "now"
	if run(t, s); s.record.version != "v1.32.14" {
		t.Fatalf("after a refresh: %+v", s.record)
	}
	s.spec.Version = "v1.32.15"
	if run(t, s); s.record.version != "v1.32.14" {
		t.Errorf("one refresh took two patches: %+v", s.record)
	}
}

func TestAScheduleSleepsAfterTheLastVMAndMakesUpForAMissedWake(t *testing.T) {
	s := converged(t, func(p *infra.ControlPlaneParameters) {
		p.Hibernation.Schedules = []infra.HibernationSchedule{{Sleep: "0 20 * * *", Wake: "0 7 * * *"}}
	})
	expect := func(when string, power infra.PowerState, replicas int32) {
		t.Helper()
		if run(t, s); s.record.power != power || *s.tcp.Spec.ControlPlane.Deployment.Replicas != replicas {
			t.Fatalf("%s: %s with %d replicas", when, s.record.power, *s.tcp.Spec.ControlPlane.Deployment.Replicas)
		}
	}
	s.now = monday.Add(8 * time.Hour)
	expect("at the sleep time", infra.PowerFallingAsleep, 2)
	s.kubelets = nil
	expect("after the last VM", infra.PowerAsleep, 0)
	s.now = monday.Add(24 * time.Hour)
	expect("five hours after the wake time", infra.PowerAwake, 2)
	s.spec.Hibernation.Enabled, s.now = true, monday.Add(48*time.Hour)
	expect("with the schedule overridden", infra.PowerAsleep, 0)
}

func TestAnUpgradeWaitsWhileTheClusterSleeps(t *testing.T) {
	s := converged(t, unchanged)
	s.spec.Hibernation.Enabled, s.spec.Version, s.kubelets = true, "v1.34.4", nil
	if p := run(t, s); s.record.version != "v1.32.12" || len(p.pending) != 1 {
		t.Fatalf("asleep: %+v, pending %v", s.record, p.pending)
	}
	s.spec.Hibernation.Enabled = false
	if run(t, s); s.record.version != "v1.34.4" {
		t.Errorf("awake: %+v", s.record)
	}
}

func TestSleepIsRefusedUntilWakingIsKnownToWork(t *testing.T) {
	for words, answer := range map[string]*poller.Answer{"waits for the tenant's API": nil, "webhook guard": {Blocker: "webhook guard"}} {
		s := converged(t, unchanged)
		s.spec.Hibernation.Enabled, s.polled = true, answer
		if p := run(t, s); s.record.power != infra.PowerAwake || !strings.Contains(fmt.Sprint(p.obstacles), words) {
			t.Errorf("%s, with the obstacles %v; want Awake and %q", s.record.power, p.obstacles, words)
		}
	}
}

func TestACatalogEditMovesNeitherDataNorAddress(t *testing.T) {
	s := converged(t, unchanged)
	s.site.ControlPlanes.DataStore, s.site.ControlPlanes.ServiceType = "other", corev1.ServiceTypeLoadBalancer
	if run(t, s); s.tcp.Spec.DataStore != "" || s.tcp.Spec.ControlPlane.Service.ServiceType != corev1.ServiceTypeClusterIP {
		t.Errorf("spec = %+v", s.tcp.Spec)
	}
}

func TestBackendsOutlastAnOutageOfTheAPIButNotTheirVMs(t *testing.T) {
	kept, gone := netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("10.0.0.2")
	s := converged(t, unchanged)
	s.parts = []client.Object{network.ProxiedEndpoints(s.meta(partIngress), []netip.Addr{kept, gone})}
	s.addresses = map[string]netip.Addr{"a": kept}
	if got := s.backends(); !slices.Equal(got, []netip.Addr{kept}) {
		t.Errorf("backends = %v", got)
	}
}

func TestAnIdleControlPlaneRequestsUnderOneCPUAndAnOldOneKeepsItsPods(t *testing.T) {
	size := func(cpu string) *infra.Size {
		return &infra.Size{CPU: resource.MustParse(cpu), Memory: resource.MustParse("1Gi")}
	}
	s := converged(t, func(p *infra.ControlPlaneParameters) {
		p.Components = infra.ComponentSizes{APIServer: size("2"), ControllerManager: size("500m"), Scheduler: size("500m"), Konnectivity: size("500m")}
	})
	expect := func(milliCPU int64, kine bool) {
		t.Helper()
		run(t, s)
		all := s.tcp.Spec.ControlPlane.Deployment.Resources
		var sum int64
		for _, r := range []*corev1.ResourceRequirements{all.APIServer, all.ControllerManager, all.Scheduler, s.tcp.Spec.Addons.Konnectivity.Server.Resources} {
			sum += int64(s.spec.Replicas) * r.Requests.Cpu().MilliValue()
		}
		if sum != milliCPU || (all.Kine != nil) != kine {
			t.Errorf("it requests %dm, want %dm; kine has %v", sum, milliCPU, all.Kine)
		}
	}
	expect(700, true)

	delete(s.tcp.Annotations, annotationCPUOvercommit)
	s.record, s.spec.Host = recordOf(s.tcp), "forces.a.write"
	s.claims.Granted = []string{s.spec.Host}
	expect(7000, false)
	s.spec.Maintenance.Refresh = "now"
	expect(700, true)
}
