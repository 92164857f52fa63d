package addon

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// Hosts store these values, so a change to one needs a migration.
func TestClaimsAreAsReleased(t *testing.T) {
	for want, target := range map[string]func(*infra.AddonParameters){
		"MLCluster of control plane team-a/research": func(p *infra.AddonParameters) { p.ControlPlane = "research" },
		"MLCluster of host team-a/default":           func(p *infra.AddonParameters) { p.Host = true },
		"MLCluster of kubeconfig team-a/remote#config": func(p *infra.AddonParameters) {
			p.KubeconfigSecretRef = &infra.AddonSecretKey{Name: "remote", Key: "config"}
		},
	} {
		a := &infra.Addon{ObjectMeta: metav1.ObjectMeta{Namespace: "team-a", Name: "mlflow"}}
		a.Parameters().Claim = &infra.AddonClaim{Name: "MLCluster", Holder: "MLCluster team-a/stack"}
		target(a.Parameters())
		if owner, key := claimOf(a); key != want || owner != "MLCluster team-a/stack as "+want {
			t.Errorf("%q claims %q, want the key %q", owner, key, want)
		}
	}
}
