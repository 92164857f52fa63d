package controlplane

import (
	"fmt"
	"slices"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/test/must"
)

// The test's API server plays the tenant too. Its kubeconfig names a server that
// does not exist, so each step also shows that the provider takes no address from it.
func TestTheTenantIsReachedAtItsOwnAddress(t *testing.T) {
	t.Parallel()
	f := create(t, func(p *infra.ControlPlaneParameters) {
		p.IngressHosts = []infra.Hostname{"*.tenant.example.com"}
		p.OIDC = &infra.OIDC{IssuerURL: "https://id.example.com", ClientID: "kubectl", Groups: []infra.OIDCGroup{{Name: "devs", ClusterRole: "edit"}}}
	})
	f.issue(pki.Pair{Cert: server.Config.CAData}, pki.Pair{Cert: server.Config.CertData, Key: server.Config.KeyData}, nil)
	f.settle(func(*kamaji.TenantControlPlane) bool { return true })
	f.awaitReady()

	grants := func() (all []string, bindings rbacv1.ClusterRoleBindingList) {
		must.Succeed(t, kube.List(t.Context(), &bindings, client.HasLabels{"skerry.dev/oidc"}))
		for _, b := range bindings.Items {
			all = append(all, b.Subjects[0].Name+"="+b.RoleRef.Name)
		}
		return all, bindings
	}
	awaitGrants := func(want ...string) {
		t.Helper()
		eventually(t, func() error {
			if got, _ := grants(); !slices.Equal(got, want) {
				return fmt.Errorf("bindings = %v; want %v", got, want)
			}
			return nil
		})
	}
	got, bindings := grants()
	if !slices.Equal(got, []string{"oidc:devs=edit"}) {
		t.Fatalf("Ready with the bindings %v", got)
	}
	must.Succeed(t, kube.Delete(t.Context(), &bindings.Items[0]))
	awaitGrants("oidc:devs=edit")
	f.edit(`{"oidc": {"groups": [{"name": "devs", "clusterRole": "view"}]}}`)
	awaitGrants("oidc:devs=view")
	f.edit(`{"oidc": null}`)
	awaitGrants()
	f.settle(func(tcp *kamaji.TenantControlPlane) bool {
		// Without an empty list, Kamaji would keep the flags.
		extra := tcp.Spec.ControlPlane.Deployment.ExtraArgs
		return extra != nil && len(extra.APIServer) == 0
	})
	f.await(xpv2.TypeReady, corev1.ConditionTrue, "")

	// The label keeps it from being taken for one of the host's own.
	f.apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop, labels: {app.kubernetes.io/managed-by: skerry}},
	  spec: {rules: [{host: shop.tenant.example.com}, {host: shop.other.example.com}]}}`)
	f.awaitStatus(func(s *infra.ControlPlaneObservation) bool {
		return slices.Equal(s.RoutedHosts, []string{"*.tenant.example.com", "shop.tenant.example.com"})
	})
}
