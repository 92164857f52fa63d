package network

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func TestTheProxyRequiresItsPassword(t *testing.T) {
	proxy := httptest.NewServer(Proxy(url.UserPassword("sandbox", "right")))
	defer proxy.Close()
	for _, inside := range []*httptest.Server{httptest.NewServer(http.NotFoundHandler()), httptest.NewTLSServer(http.NotFoundHandler())} {
		defer inside.Close()
		for password, opens := range map[string]bool{"right": true, "wrong": false, "": false} {
			transport := inside.Client().Transport.(*http.Transport).Clone()
			transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: proxy.Listener.Addr().String(), User: url.UserPassword("sandbox", password)})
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

func TestTheEgressProxyReachesServicesOnlyThroughARealNode(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	node := corev1.Node{Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "10.200.0.2"}}}}
	_, err := dialFromCluster(t.Context(), nodeList{node: node}, server.Listener.Addr().String())
	if err == nil || !strings.Contains(err.Error(), "10.200.0.2 is not a real machine") {
		t.Errorf("a cluster with a simulated node dials with the error %v", err)
	}
}

type nodeList struct {
	corev1client.NodeInterface
	node corev1.Node
}

func (l nodeList) List(context.Context, metav1.ListOptions) (*corev1.NodeList, error) {
	return &corev1.NodeList{Items: []corev1.Node{l.node}}, nil
}
