package backup

import (
	"bytes"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/must"
)

func stored(t *testing.T, kind string, object runtime.Object) []byte {
	object.GetObjectKind().SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
	value, err := runtime.Encode(protobufCodec, object)
	must.Succeed(t, err)
	return value
}

func (r Rewrite) one(t *testing.T, key string, value []byte) (out []byte) {
	must.Succeed(t, r.Onto(func(_ string, value []byte) error {
		out = value
		return nil
	})(key, value))
	return out
}

func TestWhatDescribesOldMachinesIsLeftOut(t *testing.T) {
	for key, kept := range map[string]bool{
		"minions/a": false, "leases/kube-node-lease/a": false, "volumeattachments/a": false, "secrets/kube-system/bootstrap-token-abcdef": false,
		"configmaps/kube-public/cluster-info": false, "configmaps/kube-public/cluster-info-2": true, "podtemplates/a/b": true, "example.com/pods/a": true,
	} {
		if got := (Rewrite{}).one(t, key, []byte("x")); (got != nil) != kept {
			t.Errorf("%s: got %q", key, got)
		}
	}
}

func TestACloneGetsNoKeyTokenOrVolumeOfTheOriginal(t *testing.T) {
	from, to := &SecretsKey{"a", bytes.Repeat([]byte{1}, 32)}, &SecretsKey{"b", bytes.Repeat([]byte{2}, 32)}
	clone := Rewrite{From: from, To: to, NewTokens: true, NewLoadBalancers: true, RenameVolume: func(string) string { return "pvc-new" }}
	for kind, kept := range map[corev1.SecretType]bool{corev1.SecretTypeServiceAccountToken: false, corev1.SecretTypeOpaque: true} {
		value := clone.one(t, "secrets/a/b", from.encrypt(stored(t, "Secret", &corev1.Secret{Type: kind, Data: map[string][]byte{"token": []byte("hush")}})))
		if _, err := from.decrypt(value); err == nil {
			t.Error("the original's key opens the clone's Secret")
		}
		if plain, err := to.decrypt(value); err != nil || bytes.Contains(plain, []byte("hush")) != kept {
			t.Errorf("%s: got %q, %v", kind, plain, err)
		}
	}
	for driver, renamed := range map[string]bool{names.CSIDriver: true, "nfs.csi.k8s.io": false} {
		volume := &corev1.PersistentVolume{}
		volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: "pvc-old"}
		if got := clone.one(t, "persistentvolumes/a", stored(t, "PersistentVolume", volume)); bytes.Contains(got, []byte("pvc-new")) != renamed {
			t.Errorf("%s: got %q", driver, got)
		}
	}
	for kind, kept := range map[corev1.ServiceType]bool{corev1.ServiceTypeLoadBalancer: false, corev1.ServiceTypeClusterIP: true} {
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{UID: "old"}, Spec: corev1.ServiceSpec{Type: kind}}
		if got := UIDOf(clone.one(t, FolderServices+"a/b", stored(t, "Service", service))); got == "" || (got == "old") != kept {
			t.Errorf("%s: its UID is %q", kind, got)
		}
	}
}
