package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/crds"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/internal/ops/doctor"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

const traefikGateway = `
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: traefik}, spec: {controllerName: traefik.io/gateway-controller}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: traefik
  listeners:
    - {name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}
    - {name: tls, port: 443, protocol: TLS, tls: {mode: Passthrough}, allowedRoutes: {namespaces: {from: All}}}`

// startTraefik installs Gateway API from its Go module, and runs the real Traefik.
func startTraefik(t *testing.T, box *harness.Box) {
	store, err := programs.Open(os.Stderr)
	must.Succeed(t, err)
	traefik, err := store.Package(t.Context(), programs.Traefik)
	if err != nil {
		harness.Unavailable(t, err.Error())
	}
	module, err := programs.Go(t.Context(), harness.Source(), "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api")
	must.Succeed(t, err)
	files, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(module)), "config/crd/standard/*s.yaml"))
	must.Succeed(t, err)
	var definitions []*extv1.CustomResourceDefinition
	for _, file := range files {
		if !strings.Contains(file, "_vap_") {
			crd, err := crds.Read(file)
			must.Succeed(t, err)
			definitions = append(definitions, crd)
		}
	}
	if harness.Host().List(t.Context(), &gatewayv1.GatewayList{}) != nil {
		must.Succeed(t, crds.Create(t.Context(), harness.Host().Config, definitions...))
	}
	box.Run(traefik, "--global.checkNewVersion=false", "--global.sendAnonymousUsage=false", "--providers.kubernetesGateway",
		"--providers.providersThrottleDuration=100ms", "--entryPoints.http.address="+control.Gateway+":80", "--entryPoints.tls.address="+control.Gateway+":443")
}

// The Catalog's Gateway is every cluster's, so this test is not parallel.
func TestAHostMovesFromIngressesToTraefiksGateway(t *testing.T) {
	harness.Long(t)
	box := harness.Sandbox(t)
	startTraefik(t, box)
	ns, edge := harness.Namespace(t), harness.Namespace(t)
	domain := ns.Name + "." + control.GatewayDomain
	shop := ns.Cluster("shop", fmt.Sprintf(`{host: api.%[1]s, addons: {ingressNginx: {enabled: true, hosts: [www.%[1]s, "*.apps.%[1]s"]}},
  nodeGroups: {edge: {minReplicas: 1, maxReplicas: 1, roles: [ingress-nginx]}}}`, domain))
	ns.WaitReady(shop)
	awaitIngresses := func(want int) {
		t.Helper()
		harness.Eventually(t, fmt.Sprint(want, " Ingresses"), func() error {
			var routes networkingv1.IngressList
			if ns.List(&routes); len(routes.Items) != want {
				return fmt.Errorf("there are %d", len(routes.Items))
			}
			return nil
		})
	}

	t.Log("While the Gateway is missing, the Ingresses stay and the cluster says why.")
	box.PatchCatalog(fmt.Sprintf("spec: {ingress: {gateway: {name: edge, namespace: %s, tlsListener: tls, httpListener: http}}}", edge.Name))
	harness.Eventually(t, "a warning", func() error {
		return holds("the warnings", fmt.Sprint(ns.Status(shop).Warnings), "the Gateway "+edge.Name+"/edge does not exist")
	})
	awaitIngresses(2)

	t.Log("Once it serves they go, and Traefik routes the API and both kinds of host.")
	edge.Apply(traefikGateway)
	awaitIngresses(0)
	node := ns.Tenant("shop").WaitNodes(t, 1)[0].Name
	for _, url := range []string{"http://www.", "https://www.", "http://any.apps.", "https://any.apps."} {
		harness.Eventually(t, url+domain, func() error {
			if got, err := servedBy(url + domain); err != nil || got != node {
				return fmt.Errorf("it is served by %q: %w", got, err)
			}
			return nil
		})
	}
	if got, err := servedBy("http://other." + domain); err == nil {
		t.Errorf("a name that nobody claimed is served by %s", got)
	}
	ns.WaitReady(shop)
	for _, finding := range doctor.Examine(t.Context(), harness.Host()) {
		if finding.Subject == "Ingress" && finding.Level != doctor.OK {
			t.Errorf("doctor finds %+v", finding)
		}
	}

	ns.Delete(shop)
	ns.WaitEmpty()
}
