package network

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// IngressClass is the class that the ingress stand-in serves, and the default.
const IngressClass = "nginx"

// A route is one path of an Ingress, read as ingress-nginx reads it.
type route struct {
	ingress *networkingv1.Ingress
	host    string
	path    networkingv1.HTTPIngressPath
}

// routesFor lists the routes of a name, longest path first and then oldest
// first. A wildcard serves only the names that no rule spells out.
func routesFor(ctx context.Context, reader client.Reader, host string) []route {
	var all networkingv1.IngressList
	_ = reader.List(ctx, &all)
	byHost := map[string][]route{}
	for i := range all.Items {
		ingress := &all.Items[i]
		for _, rule := range ingress.Spec.Rules {
			if rule.HTTP == nil || ptr.Deref(ingress.Spec.IngressClassName, IngressClass) != IngressClass {
				continue
			}
			for _, path := range rule.HTTP.Paths {
				byHost[rule.Host] = append(byHost[rule.Host], route{ingress, rule.Host, path})
			}
		}
	}
	routes := byHost[host]
	if _, domain, _ := strings.Cut(host, "."); len(routes) == 0 {
		routes = byHost["*."+domain]
	}
	slices.SortStableFunc(routes, func(a, b route) int {
		return cmp.Or(len(b.path.Path)-len(a.path.Path), a.ingress.CreationTimestamp.Compare(b.ingress.CreationTimestamp.Time))
	})
	return routes
}

func (r route) setting(name string) string {
	return r.ingress.Annotations["nginx.ingress.kubernetes.io/"+name]
}

// passesThrough is true only for an exact name and the path "/".
func (r route) passesThrough(host string) bool {
	return r.setting("ssl-passthrough") == "true" && r.host == host && r.path.Path == "/"
}

func (r route) matches(path string) bool {
	switch {
	case r.setting("use-regex") == "true":
		matched, _ := regexp.MatchString("(?i)^"+r.path.Path, path)
		return matched
	case ptr.Deref(r.path.PathType, "") == networkingv1.PathTypeExact:
		return path == r.path.Path
	default:
		return strings.HasPrefix(path, r.path.Path)
	}
}

// backend has no endpoints if the Service or its port does not exist.
func (r route) backend(ctx context.Context, reader client.Reader) backend {
	wanted, service := ptr.Deref(r.path.Backend.Service, networkingv1.IngressServiceBackend{}), &corev1.Service{}
	key := client.ObjectKey{Namespace: r.ingress.Namespace, Name: wanted.Name}
	_ = reader.Get(ctx, key, service)
	for _, port := range service.Spec.Ports {
		if port.Port == wanted.Port.Number || port.Name != "" && port.Name == wanted.Port.Name {
			return backend{reader, key, port.Name}
		}
	}
	return backend{reader: reader}
}
