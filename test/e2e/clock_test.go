package e2e

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kamaji"
	hostkamaji "github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// These tests wait for the real clock, since that is what certificates and schedules go by.

func TestClockCertificatesAreRenewedAwakeAndAsleep(t *testing.T) {
	harness.Long(t)
	// Half of it is all that a renewal has to reach the status, beside the other tests.
	const lifetime = 2 * time.Minute
	parallelFirst(t)
	harness.Sandbox(t).NeedStandIn(control.Kamaji, "its certificates last a year")
	ns := harness.Namespace(t)
	ns.Annotate(kamaji.AnnotationLifetime, lifetime.String())
	kc := ns.Cluster("demo", singleNode)
	ns.WaitReady(kc)

	harness.Consistently(t, 3*lifetime, "an expiry that is ahead, and within one lifetime", func() error {
		if left := time.Until(ns.Status(kc).CertificatesExpire.Time); left < 0 || left > lifetime {
			return fmt.Errorf("it is in %s", left)
		}
		return nil
	})
	ns.Patch(kc, "spec: {addons: {certManager: {enabled: true}}, nodeGroups: {md0: {minReplicas: 2, maxReplicas: 2}}}")
	ns.WaitReady(kc)
	ns.Tenant("demo").WaitNodes(t, 2)

	ns.Patch(kc, "spec: {hibernation: {enabled: true}}")
	awaitHibernated(t, ns, kc)
	time.Sleep(time.Until(ns.Status(kc).CertificatesExpire.Time))
	ns.Patch(kc, "spec: {hibernation: {enabled: false}}")
	ns.WaitReady(kc)
	ns.Tenant("demo").WaitNodes(t, 2)
}

func TestClockAWakeThatTheProviderMissedIsMadeUpFor(t *testing.T) {
	harness.Long(t)
	box, ns := harness.Sandbox(t), harness.Namespace(t)
	kc := ns.Cluster("demo", singleNode)
	ns.WaitReady(kc)

	// A schedule counts from when it was set. With that time moved back, the sleep is already due.
	now := time.Now().UTC()
	sleep, wake := now.Add(-10*time.Minute), now.Add(90*time.Second).Truncate(time.Minute)
	ns.Patch(kc, fmt.Sprintf(`spec: {hibernation: {schedules: [{sleep: %q, wake: %q}]}}`, sleep.Format("4 15 * * *"), wake.Format("4 15 * * *")))
	ns.WaitReady(kc)
	tcp := &hostkamaji.TenantControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: controlPlaneBehind(t, ns, "demo").Name}}
	ns.Patch(tcp, fmt.Sprintf("metadata: {annotations: {skerry.dev/hibernation-since: %q}}", now.Add(-time.Hour).Format(time.RFC3339)))
	awaitHibernated(t, ns, kc)
	box.Stop(harness.Provider)
	time.Sleep(time.Until(wake.Add(5 * time.Second)))
	if phase := ns.Status(kc).Phase; phase != v1alpha1.ClusterHibernated {
		t.Fatalf("with no provider the cluster is %s", phase)
	}
	box.Start(harness.Provider)
	ns.Tenant("demo").WaitNodes(t, 1)
}
