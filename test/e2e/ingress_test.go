package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// servedBy returns the node behind a URL: a simulated machine answers with its name.
func servedBy(url string) (string, error) {
	response, err := harness.HTTPClient().Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s", url, response.Status)
	}
	return strings.TrimSpace(string(body)), err
}

func TestProxiedHostsReachOnlyTheirOwnIngressNodes(t *testing.T) {
	parallel(t)
	harness.Sandbox(t)
	ns := harness.Namespace(t)
	domain := ns.Name + ".example.com"
	const edge = "edge: {minReplicas: 1, maxReplicas: 1, roles: [ingress-nginx]}"
	shop := ns.Cluster("shop", `{addons: {ingressNginx: {enabled: true, hosts: ["*.shop.`+domain+`"]}}, nodeGroups: {`+edge+`, back: {minReplicas: 1, maxReplicas: 1}}}`)
	blog := ns.Cluster("blog", `{addons: {ingressNginx: {enabled: true, hosts: [blog.`+domain+`]}}, nodeGroups: {`+edge+`}}`)
	ns.WaitReady(shop)
	ns.WaitReady(blog)
	if err := ns.Tenant("shop").Create(t.Context(), &networkingv1.Ingress{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "www"},
		Spec:       networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{Host: "www.shop." + domain}}},
	}); err != nil {
		t.Fatal(err)
	}

	urls := map[string]string{
		"http://any.shop." + domain: "shop", "https://www.shop." + domain: "shop",
		"http://blog." + domain: "blog", "https://blog." + domain: "blog",
	}
	// owners remembers the VMs that have gone, too.
	owners, answered := map[string]string{}, map[string]bool{}
	controlPlanes := map[string]string{"shop": controlPlaneBehind(t, ns, "shop").Name, "blog": controlPlaneBehind(t, ns, "blog").Name}
	askAll := func() error {
		for url, cluster := range urls {
			node, err := servedBy(url)
			if err != nil {
				return err
			}
			for _, vm := range ns.VMs() {
				owners[vm.Name] = vm.Labels[names.LabelControlPlane] + "/" + vm.Labels[names.LabelNodeGroup]
			}
			if answered[node] = true; owners[node] != controlPlanes[cluster]+"/edge" {
				t.Fatalf("%s was served by %q, of %q", url, node, owners[node])
			}
		}
		return nil
	}
	harness.Eventually(t, "every host to be served", askAll)

	ns.Patch(shop, "spec: {nodeGroups: {edge: {instanceType: u1.large}}}")
	harness.Eventually(t, "the rollout", func() error {
		if err := askAll(); err != nil {
			t.Errorf("during the rollout: %v", err)
		}
		if status := ns.Status(shop); status.Phase != v1alpha1.ClusterReady || status.ObservedGeneration != shop.GetGeneration() || len(answered) < 3 {
			return fmt.Errorf("it is %s (%s), and %v have answered", status.Phase, status.Message, answered)
		}
		return nil
	})

	ns.Patch(blog, `spec: {addons: {ingressNginx: {hosts: [blog.`+domain+`, www.shop.`+domain+`]}}}`)
	awaitWords(t, ns, blog, "belongs to the control plane "+ns.Name+"/"+controlPlanes["shop"])
	if err := askAll(); err != nil {
		t.Error(err)
	}

	ns.Patch(shop, "spec: {nodeGroups: {edge: {roles: []}}}")
	harness.Eventually(t, "a warning, and no traffic", func() error {
		if _, err := servedBy("http://any.shop." + domain); err == nil {
			return fmt.Errorf("a node without the role still serves")
		}
		if warnings := ns.Status(shop).Warnings; !strings.Contains(fmt.Sprint(warnings), "no node group has the role") {
			return fmt.Errorf("the warnings are %v", warnings)
		}
		return nil
	})
}

func TestATenantsLoadBalancerCannotClaimExternalIPs(t *testing.T) {
	parallel(t)
	err := harness.Namespace(t).TryApply(`{apiVersion: v1, kind: Service, metadata: {name: lb, labels: {skerry.dev/made-for: demo}},
  spec: {type: LoadBalancer, externalIPs: [192.0.2.1], ports: [{port: 80}]}}`)
	if err == nil || !strings.Contains(err.Error(), "cannot have spec.externalIPs") {
		t.Errorf("error = %v; want a refusal", err)
	}
}
