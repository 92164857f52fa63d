package faults

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

const volume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi},
  claimRef: {namespace: default, name: data}, csi: {driver: csi.kubevirt.io, volumeHandle: data}}}`

const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: default, name: data},
  spec: {storageClassName: "", volumeName: data, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`

// lossOf is what the status must say when an object that holds data or keys is deleted.
func lossOf(object unstructured.Unstructured) string {
	switch kind := object.GetKind(); {
	case kind == "DataVolume":
		return "no longer has the volume of the claim default/data"
	case kind == "Secret" && strings.HasSuffix(object.GetName(), "-ca"):
		return "was deleted or replaced"
	case kind == "Secret" && strings.HasSuffix(object.GetName(), "-encryption"):
		return "none of the cluster's Secrets can be read"
	case kind == "TenantControlPlane":
		return "TenantControlPlane was deleted"
	}
	return ""
}

// With 200 faults, every object in the namespace has its turn.
func TestNoDeletionLeavesAClusterReadyWithoutItsData(t *testing.T) {
	harness.Sandbox(t).NeedMinors(oldMinor)
	l := &life{T: t}
	l.create()
	l.audit()
	l.ns.Apply("{apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {name: data}, spec: {source: {blank: {}}, storage: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}")
	for _, manifest := range []string{volume, claim} {
		object := &unstructured.Unstructured{}
		must.Succeed(t, yaml.Unmarshal([]byte(manifest), object))
		must.Succeed(t, l.ns.Tenant("faults").Create(t.Context(), object))
	}

	var harmless, fatal []unstructured.Unstructured
	for _, object := range l.ns.Objects() {
		switch kind := object.GetKind(); {
		case lossOf(object) != "":
			fatal = append(fatal, object)
		case kind != "KubernetesCluster" && kind != "PersistentVolumeClaim": // The claim goes with its DataVolume.
			harmless = append(harmless, object)
		}
	}
	rand.New(rand.NewPCG(*seed, 2)).Shuffle(len(harmless), func(i, j int) { harmless[i], harmless[j] = harmless[j], harmless[i] })
	for _, object := range harmless[:min(len(harmless), *total/2)] {
		l.deleteAndWait(&object)
		harness.Eventually(t, "the cluster's objects", func() error {
			return l.ns.Tenant("faults").Get(t.Context(), client.ObjectKeyFromObject(dataClaim()), dataClaim())
		})
		l.ns.WaitReady(l.cluster)
	}

	// In this order, each loss is reported in place of the last.
	if len(fatal) != 4 {
		t.Fatalf("found %d of the volume, the CA, the key and the TenantControlPlane", len(fatal))
	}
	for _, object := range fatal {
		l.deleteAndWait(&object)
		harness.Eventually(t, "the loss to be reported", func() error {
			if status := l.ns.Status(l.cluster); status.Phase == v1alpha1.ClusterReady || !strings.Contains(status.Message, lossOf(object)) {
				return fmt.Errorf("it is %s: %s", status.Phase, status.Message)
			}
			return nil
		})
	}
	var pools infra.NodePoolList
	if l.ns.List(&pools); len(l.ns.VMs()) != l.nodes {
		t.Errorf("%d of %d VMs are left: %+v", len(l.ns.VMs()), l.nodes, pools.Items)
	}
}

func dataClaim() *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "data"}}
}

// deleteAndWait waits until an object is gone or made again, unless only its cluster's end would release it.
func (l *life) deleteAndWait(object *unstructured.Unstructured) {
	l.Helper()
	l.Logf("deleting %s %s", object.GetKind(), object.GetName())
	must.Succeed(l, client.IgnoreNotFound(l.ns.AsGarbageCollector().TryDelete(object)))
	deleted, now := object.GetUID(), object.DeepCopy()
	harness.Eventually(l, "the deletion", func() error {
		if err := l.ns.Refresh(now); err != nil || now.GetUID() != deleted || strings.HasSuffix(now.GetName(), "-datastore-config") {
			return client.IgnoreNotFound(err)
		}
		return errors.New("it has the finalizers " + strings.Join(now.GetFinalizers(), ", "))
	})
}
