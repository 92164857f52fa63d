//go:build long

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kamaji"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// These tests wait for the real clock, since that is what certificates and
// schedules go by. `make test-long` runs them.

func TestClockCertificatesAreRenewedAwakeAndAsleep(t *testing.T) {
	const lifetime = 80 * time.Second
	t.Parallel()
	harness.Sandbox(t)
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
	box, ns := harness.Sandbox(t), harness.Namespace(t)
	kc := ns.Cluster("demo", singleNode)
	ns.WaitReady(kc)

	sleep := time.Now().UTC().Add(75 * time.Second).Truncate(time.Minute)
	wake := sleep.Add(time.Minute)
	ns.Patch(kc, fmt.Sprintf(`spec: {hibernation: {schedules: [{sleep: %q, wake: %q}]}}`, sleep.Format("4 15 * * *"), wake.Format("4 15 * * *")))
	awaitHibernated(t, ns, kc)
	box.Stop(harness.Provider)
	time.Sleep(time.Until(wake.Add(5 * time.Second)))
	if phase := ns.Status(kc).Phase; phase != v1alpha1.ClusterHibernated {
		t.Fatalf("with no provider the cluster is %s", phase)
	}
	box.Start(harness.Provider)
	ns.Tenant("demo").WaitNodes(t, 1)
}
