package doctor

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const passthroughFlag = "--enable-ssl-passthrough"

func checkIngress(ctx context.Context, e *exam) (string, error) {
	if gateway := e.site.Ingress.Gateway; gateway != nil {
		return checkGateway(ctx, e, *gateway)
	}
	var classes networkingv1.IngressClassList
	if err := e.List(ctx, &classes); err != nil {
		return "", err
	}
	name := e.site.Ingress.ClassName
	i := slices.IndexFunc(classes.Items, func(c networkingv1.IngressClass) bool {
		return c.Name == name || (name == "" && c.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true")
	})
	if i < 0 {
		missing := "there is no default IngressClass"
		if name != "" {
			missing = "there is no IngressClass " + name
		}
		e.note(Warning, missing+", so no public name reaches a tenant",
			"name a Gateway in the Catalog's spec.ingress.gateway, or the class of an ingress-nginx with "+passthroughFlag+" in spec.ingress.className")
		return "", nil
	}

	var controllers corev1.PodList
	if err := e.List(ctx, &controllers, client.MatchingLabels{"app.kubernetes.io/name": "ingress-nginx", "app.kubernetes.io/component": "controller"}); err != nil {
		return "", err
	}
	if len(controllers.Items) > 0 && !slices.ContainsFunc(controllers.Items, passesTLSThrough) {
		e.note(Warning, "ingress-nginx does not pass TLS through, so kubeconfigs with a public name fail", "start it with "+passthroughFlag)
	}
	if e.site.BaseDomain == "" && e.site.ControlPlanes.ServiceType != corev1.ServiceTypeLoadBalancer {
		e.note(Warning, "a cluster without spec.host is reached only from inside the host", "set the Catalog's spec.baseDomain, and point its names at the ingress")
	}
	return "the class " + classes.Items[i].Name + " exists", nil
}

func passesTLSThrough(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Args, func(arg string) bool { return strings.TrimSuffix(arg, "=true") == passthroughFlag })
	})
}

// A span is a range of addresses, and what uses it.
type span struct {
	netip.Prefix

	user string
}

func checkAddresses(ctx context.Context, e *exam) (string, error) {
	taken, err := hostSpans(ctx, e)
	if err != nil {
		return "", err
	}
	checkIsolation(e, taken)
	network := e.site.Network
	for _, field := range []struct{ name, value string }{{"podCIDR", network.PodCIDR}, {"serviceCIDR", network.ServiceCIDR}} {
		remedy := "choose another spec.network." + field.name + " in the Catalog; existing clusters keep theirs"
		tenant, err := netip.ParsePrefix(field.value)
		if err != nil {
			e.note(Failed, "tenants' "+field.name+" "+field.value+" is not a range", remedy)
			continue
		}
		if i := slices.IndexFunc(taken, func(s span) bool { return s.Overlaps(tenant) }); i >= 0 {
			e.note(Failed, fmt.Sprintf("tenants' %s %s overlaps %s, %s", field.name, tenant, taken[i].user, taken[i].Prefix), remedy)
		}
		taken = append(taken, span{tenant, "tenants' " + field.name})
	}
	return network.PodCIDR + " and " + network.ServiceCIDR + " overlap none of the host's", nil
}

func checkIsolation(e *exam, host []span) {
	i := slices.IndexFunc(host, func(s span) bool {
		return !slices.ContainsFunc(e.site.Isolation.BlockedCIDRs, func(cidr string) bool {
			blocked, err := netip.ParsePrefix(cidr)
			return err == nil && blocked.Contains(s.Addr()) && blocked.Bits() <= s.Bits()
		})
	})
	if i >= 0 && !e.site.Isolation.Disabled {
		e.note(Warning, fmt.Sprintf("tenants' VMs can reach %s, %s", host[i].user, host[i].Prefix), "cover it in the Catalog's spec.isolation.blockedCIDRs")
	}
}

// hostSpans includes pods' addresses, since many pod networks leave Nodes without ranges.
func hostSpans(ctx context.Context, e *exam) ([]span, error) {
	var ranges networkingv1.ServiceCIDRList
	if err := e.List(ctx, &ranges); err != nil && !absent(err) {
		return nil, err
	}
	var nodes corev1.NodeList
	var services corev1.ServiceList
	var pods corev1.PodList
	const sample = 500
	for _, list := range []client.ObjectList{&nodes, &services, &pods} {
		if err := e.List(ctx, list, client.Limit(sample)); err != nil {
			return nil, err
		}
	}

	var spans []span
	add := func(user string, values ...string) {
		for _, value := range values {
			if prefix, err := netip.ParsePrefix(value); err == nil {
				spans = append(spans, span{prefix, user})
			} else if address, err := netip.ParseAddr(value); err == nil && !address.IsLoopback() {
				spans = append(spans, span{netip.PrefixFrom(address, address.BitLen()), user})
			}
		}
	}
	for _, r := range ranges.Items {
		add("the host's Services", r.Spec.CIDRs...)
	}
	for _, node := range nodes.Items {
		add("the pods of node "+node.Name, node.Spec.PodCIDRs...)
		for _, address := range node.Status.Addresses {
			add("the node "+node.Name, address.Address)
		}
	}
	for _, service := range services.Items {
		add("the Service "+service.Namespace+"/"+service.Name, service.Spec.ClusterIPs...)
	}
	for _, pod := range pods.Items {
		add("the pod "+pod.Namespace+"/"+pod.Name, pod.Status.PodIP)
	}
	return spans, nil
}
