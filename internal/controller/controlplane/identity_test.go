package controlplane

import (
	"fmt"
	"strings"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/host/network"
	"github.com/skerry-dev/skerry/internal/tenant/poller"
	"github.com/skerry-dev/skerry/test/must"
)

func (f *fixture) awaitLost(words string) (status infra.ControlPlaneObservation) {
	f.Helper()
	return *f.await(xpv2.TypeReady, corev1.ConditionFalse, words)
}

func (f *fixture) accept(loss string) {
	f.Helper()
	_, token, _ := strings.Cut(loss, infra.AnnotationStartAnew+"=")
	f.patch(f.cp, fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, infra.AnnotationStartAnew, token))
}

func TestADeletedTenantControlPlaneIsMadeAgainOnlyOnRequest(t *testing.T) {
	t.Parallel()
	f := create(t, unchanged)
	tcp := &kamaji.TenantControlPlane{ObjectMeta: f.named(f.name)}
	// The second time, the first loss's token is still there.
	for range 2 {
		f.boot()
		f.awaitReady()
		must.Succeed(t, kube.Delete(t.Context(), tcp))
		status := f.awaitLost("TenantControlPlane was deleted")
		if time.Sleep(recheck); f.get(f.name, tcp) == nil || status.Serving {
			t.Fatal("an empty control plane took its place")
		}
		f.accept(status.Lost)
		f.await(xpv2.TypeReady, corev1.ConditionFalse, firstStart)
	}
}

func TestAReplacedCAIsNotPassedOnUntilItIsAccepted(t *testing.T) {
	t.Parallel()
	f := create(t, unchanged)
	settle := func() { f.settle(func(*kamaji.TenantControlPlane) bool { return true }) }
	oldCA, oldAdmin := newPKI(t, time.Hour)
	f.issue(oldCA, oldAdmin, nil)
	settle()
	pinned := f.awaitReady().CACertHash

	ca, admin := newPKI(t, time.Hour)
	f.issue(ca, admin, nil)
	settle()
	if f.awaitLost("was deleted or replaced").CACertHash != pinned {
		t.Error("pools were told of the new CA, and would replace their nodes")
	}
	f.awaitPublished("https://"+address(), oldCA.Cert)

	f.issue(oldCA, oldAdmin, nil)
	settle()
	f.awaitReady()

	f.issue(ca, admin, nil)
	settle()
	f.accept(f.awaitLost("was deleted or replaced").Lost)
	f.awaitPublished("https://"+address(), ca.Cert)
}

func TestAnEmptiedDataStoreStaysALossWhileTheTenantIsSilent(t *testing.T) {
	id := identity{}
	for _, step := range []struct {
		answer types.UID
		lost   bool
	}{{"first", false}, {"", false}, {"other", true}, {"", true}, {"first", false}} {
		s := &snapshot{tcp: &kamaji.TenantControlPlane{}}
		if step.answer != "" {
			s.polled = &poller.Answer{ClusterUID: step.answer}
		}
		var loss string
		if id, loss = id.compare(s); (loss != "") != step.lost {
			t.Fatalf("after the answer %q the loss is %q", step.answer, loss)
		}
	}
}

func TestAFormerHostKeepsItsRouteAndItsPlaceInTheCertificate(t *testing.T) {
	t.Parallel()
	f := create(t, func(p *infra.ControlPlaneParameters) {
		p.Host, p.FormerHosts = "new.former.example.com", []infra.Hostname{"old.former.example.com"}
	})
	f.boot()
	f.settle(func(tcp *kamaji.TenantControlPlane) bool { return len(tcp.Spec.NetworkProfile.CertSANs) == 2 })
	f.awaitPublished("https://new.former.example.com:443", nil)
	route := &networkingv1.Ingress{}
	if must.Succeed(t, f.get(f.name+"-api", route)); len(network.Hosts(*route)) != 2 {
		t.Errorf("the route serves %v", network.Hosts(*route))
	}
}
