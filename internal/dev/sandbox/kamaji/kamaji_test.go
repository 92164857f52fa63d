package kamaji

import (
	"encoding/json"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/skerry-dev/skerry/internal/host/kamaji"
)

func valid() *api.TenantControlPlane {
	tcp := &api.TenantControlPlane{ObjectMeta: metav1.ObjectMeta{Name: "demo"}}
	tcp.Spec.ControlPlane.Service.ServiceType = corev1.ServiceTypeClusterIP
	tcp.Spec.Kubernetes.Version, tcp.Spec.DataStoreSchema = "v1.33.4", "demo"
	setDefaults(&tcp.Spec)
	return tcp
}

func TestItRefusesWhatKamajiRefuses(t *testing.T) {
	type tcp = api.TenantControlPlane
	for name, c := range map[string]struct {
		edit    func(*tcp)
		refused bool
	}{
		"the next minor":         {func(t *tcp) { t.Spec.Kubernetes.Version = "v1.34.0" }, false},
		"an older patch":         {func(t *tcp) { t.Spec.Kubernetes.Version = "v1.33.1" }, false},
		"a skipped minor":        {func(t *tcp) { t.Spec.Kubernetes.Version = "v1.35.0" }, true},
		"an older minor":         {func(t *tcp) { t.Spec.Kubernetes.Version = "v1.32.9" }, true},
		"a version of two parts": {func(t *tcp) { t.Spec.Kubernetes.Version = "v1.33" }, true},
		"a leading digit":        {func(t *tcp) { t.Name = "1st" }, true},
		"a malformed name":       {func(t *tcp) { t.Spec.NetworkProfile.CertSANs = []string{"a b"} }, true},
		"DNS out of range":       {func(t *tcp) { t.Spec.NetworkProfile.DNSServiceIPs = []string{"10.1.0.10"} }, true},
		"another schema":         {func(t *tcp) { t.Spec.DataStoreSchema = "other" }, true},
	} {
		edited := valid()
		c.edit(edited)
		err := check(edited)
		if err == nil {
			err = checkChange(valid().Spec, edited.Spec)
		}
		if (err != nil) != c.refused {
			t.Errorf("%s: got %v, want refused=%t", name, err, c.refused)
		}
	}
}

func TestDefaultsKeepTheFieldsThatSkerryDoesNotKnow(t *testing.T) {
	raw, err := withDefaults([]byte(`{"spec": {"foreign": true, "networkProfile": {"serviceCidr": "10.95.0.0/16"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	var got struct {
		Spec struct {
			Foreign        bool
			NetworkProfile api.NetworkProfile
		}
	}
	if err := json.Unmarshal(raw, &got); err != nil {
		t.Fatal(err)
	}
	if dns := got.Spec.NetworkProfile.DNSServiceIPs; !got.Spec.Foreign || len(dns) != 1 || dns[0] != "10.95.0.10" {
		t.Errorf("got %s, want the foreign field and DNS at 10.95.0.10", raw)
	}
}

func TestTheVersionAdvancesOnlyWhenARolloutEnds(t *testing.T) {
	tcp := valid()
	for _, step := range []struct {
		spec                     string
		want, all, ready, latest int32
		state                    api.State
		version                  string
	}{
		{"v1.33.4", 2, 2, 0, 2, api.StateNotReady, ""},
		{"v1.33.4", 2, 2, 1, 2, api.StateProvisioning, ""},
		{"v1.33.4", 2, 2, 2, 2, api.StateReady, "v1.33.4"},
		{"v1.33.4", 2, 2, 1, 2, api.StateUnknown, "v1.33.4"},
		{"v1.34.3", 2, 4, 2, 2, api.StateUpgrading, "v1.33.4"},
		{"v1.34.3", 0, 4, 2, 2, api.StateSleeping, "v1.34.3"},
	} {
		tcp.Spec.Kubernetes.Version = step.spec
		reportDeployment(tcp, &appsv1.Deployment{
			Spec:   appsv1.DeploymentSpec{Replicas: &step.want},
			Status: appsv1.DeploymentStatus{Replicas: step.all, ReadyReplicas: step.ready, UpdatedReplicas: step.latest},
		})
		if got := tcp.Status.Kubernetes.Version; got.Status != step.state || got.Version != step.version {
			t.Errorf("at %+v: got %+v", step, got)
		}
	}
}
