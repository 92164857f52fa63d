package controlplane

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/claims"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/host/volumes"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/must"
)

func (f *fixture) volume(name, madeFor string) client.Object {
	return f.apply(fmt.Sprintf(`{apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {name: %s, labels: {%s: %s}}, spec: {}}`, name, names.LabelMadeFor, madeFor))
}

func TestDeletionWaitsForPoolsAndThenLeavesNothing(t *testing.T) {
	t.Parallel()
	f := create(t, func(p *infra.ControlPlaneParameters) {
		p.Host, p.IngressHosts = "api.deleted.example.com", []infra.Hostname{"app.deleted.example.com"}
	})
	f.boot()
	f.awaitReady()
	pool := f.apply(`{apiVersion: infra.m.skerry.dev/v1alpha1, kind: NodePool, metadata: {name: md0},
	  spec: {forProvider: {controlPlane: demo, version: v1.32.12, image: node, size: {cpu: 1, memory: 1Gi}}}}`)
	volume, neighbours := f.volume("ours", f.name), f.volume("theirs", f.name+"2")
	balancer := f.apply(fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: lb, labels: {%s: %s}}, spec: {ports: [{port: 80}]}}`, names.LabelMadeFor, f.name))
	datastore := &corev1.Secret{ObjectMeta: f.named(kamaji.DataStoreSecret(f.name))}
	datastore.Finalizers = []string{kamaji.FinalizerDataStoreSecret}
	must.Succeed(t, kube.Create(t.Context(), datastore))
	must.Succeed(t, kube.Delete(t.Context(), datastore))

	must.Succeed(t, kube.Delete(t.Context(), f.cp))
	f.awaitStatus(func(s *infra.ControlPlaneObservation) bool {
		return strings.Contains(fmt.Sprint(s.Warnings), "NodePools md0")
	})
	must.Succeed(t, f.get(f.name, &kamaji.TenantControlPlane{}))
	must.Succeed(t, kube.Delete(t.Context(), pool))
	f.awaitGone(f.cp)

	for _, object := range []client.Object{&kamaji.TenantControlPlane{ObjectMeta: f.named(f.name)}, volume, balancer, datastore} {
		if f.get(object.GetName(), object) == nil {
			t.Errorf("%s is left", object.GetName())
		}
	}
	if left, err := listParts(t.Context(), kube, f.place, append([]partKind{secretKind}, partKinds...)...); err != nil || len(left) > 0 {
		t.Errorf("left: %v, %v", left, err)
	}
	if verdict, err := claims.HostNames.Check(t.Context(), kube, "another", "*.deleted.example.com"); err != nil || len(verdict.Conflicts) > 0 {
		t.Errorf("its names are still held: %v, %v", verdict.Conflicts, err)
	}
	must.Succeed(t, f.get("theirs", neighbours))
}

func TestRetainedVolumesAreLabelledAndOutliveANamesake(t *testing.T) {
	t.Parallel()
	f := create(t, func(p *infra.ControlPlaneParameters) { p.VolumeRetention = infra.VolumeRetentionRetain })
	volume := f.volume("data", f.name)
	for range 2 {
		f.awaitStatus(func(s *infra.ControlPlaneObservation) bool { return s.Power == infra.PowerAwake })
		must.Succeed(t, kube.Delete(t.Context(), f.cp))
		f.awaitGone(f.cp)
		if must.Succeed(t, f.get("data", volume)); volume.GetLabels()[volumes.LabelRetainedFrom] != f.name {
			t.Fatalf("labels = %v", volume.GetLabels())
		}
		// The namesake deletes its volumes.
		f.cp = &infra.ControlPlane{ObjectMeta: f.named("demo"), Spec: infra.ControlPlaneSpec{ForProvider: parameters()}}
		must.Succeed(t, kube.Create(t.Context(), f.cp))
	}
}
