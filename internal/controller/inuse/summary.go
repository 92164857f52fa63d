package inuse

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/schema"
)

const providerPackage = "provider-skerry"

// A summary names what must not be deleted while some resources exist.
type summary struct {
	// ProtectedNamespaces hold a cluster with deletion protection.
	ProtectedNamespaces []string `json:"protectedNamespaces"`
	// ProtectedControlPlanes are those clusters' TenantControlPlanes, as namespace/name.
	ProtectedControlPlanes []string `json:"protectedControlPlanes"`
	// Packages are named as in their registry.
	Packages []string `json:"packages"`
	// Definitions are XRDs.
	Definitions []string `json:"definitions"`
}

// A user is a managed resource.
type user interface {
	metav1.Object
	HostNamespace() string
}

func summarize(users []user) summary {
	// The policies expect lists, also empty ones.
	s := summary{ProtectedNamespaces: []string{}, ProtectedControlPlanes: []string{}, Packages: []string{}, Definitions: []string{}}
	for _, u := range users {
		add(&s.Packages, providerPackage)
		if u.GetAnnotations()[names.AnnotationDeletionProtection] == "true" && u.GetDeletionTimestamp() == nil {
			add(&s.ProtectedNamespaces, u.HostNamespace())
			add(&s.ProtectedControlPlanes, u.HostNamespace()+"/"+names.OnHost(u))
		}
		owner := metav1.GetControllerOfNoCopy(u)
		if owner == nil {
			continue
		}
		if v, ok := schema.Find(kschema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()); ok {
			add(&s.Definitions, v.Name())
			add(&s.Packages, strings.Replace(v.Package, "configuration", "configuration-skerry", 1))
		}
	}
	return s
}

// add keeps a list sorted and without repeats.
func add(list *[]string, name string) {
	if i, found := slices.BinarySearch(*list, name); !found {
		*list = slices.Insert(*list, i, name)
	}
}
