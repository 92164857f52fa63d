package network

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func TestTheDoorOpensOnlyForItsPassword(t *testing.T) {
	door := httptest.NewServer(Door(url.UserPassword("sandbox", "right")))
	defer door.Close()
	for _, inside := range []*httptest.Server{httptest.NewServer(http.NotFoundHandler()), httptest.NewTLSServer(http.NotFoundHandler())} {
		defer inside.Close()
		for password, opens := range map[string]bool{"right": true, "wrong": false, "": false} {
			transport := inside.Client().Transport.(*http.Transport).Clone()
			transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: door.Listener.Addr().String(), User: url.UserPassword("sandbox", password)})
			resp, err := (&http.Client{Transport: transport}).Get(inside.URL)
			if err == nil {
				resp.Body.Close()
			}
			if reached := err == nil && resp.StatusCode == http.StatusNotFound; reached != opens {
				t.Errorf("%s with password %q: reached=%t (%v)", inside.URL, password, reached, err)
			}
		}
	}
}

func TestAWildcardCoversOneLabelAndPassesNoTLSThrough(t *testing.T) {
	ingress := &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{
		Name: "web", Annotations: map[string]string{"nginx.ingress.kubernetes.io/ssl-passthrough": "true"},
	}}
	for _, host := range []string{"*.apps.test", "shop.apps.test"} {
		rule := networkingv1.IngressRule{Host: host}
		rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{Path: "/"}}}
		ingress.Spec.Rules = append(ingress.Spec.Rules, rule)
	}
	reader := fake.NewFakeClient(ingress)
	for host, want := range map[string]struct{ routed, passed bool }{
		"shop.apps.test": {true, true},
		"blog.apps.test": {true, false},
		"a.b.apps.test":  {},
		"apps.test":      {},
	} {
		routes := routesFor(t.Context(), reader, host)
		routed := resolve(t.Context(), reader, host) == IngressAddress
		if passed := len(routes) > 0 && routes[0].passesThrough(host); routed != want.routed || passed != want.passed {
			t.Errorf("%s: routed=%t passed=%t, want %+v", host, routed, passed, want)
		}
	}
}
