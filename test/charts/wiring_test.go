//go:build realcharts

package charts_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/skerry-dev/skerry/internal/helm/manifest"
	"github.com/skerry-dev/skerry/test/must"
)

// anyKey stands for the keys of an object that a controller or a hook will fill.
const anyKey = "*"

// madeAtRunTime lists the Secrets that a chart's own pods make.
var madeAtRunTime = []string{
	"Secret ingress-nginx/ingress-nginx-admission",
	"Secret kube-system/vpa-tls-certs",
	"Secret external-secrets/external-secrets-webhook",
}

// provided holds the keys of each Secret and ConfigMap, by "Kind namespace/name".
type provided map[string][]string

func id(kind, namespace, name string) string { return kind + " " + namespace + "/" + name }

func (p provided) add(id string, keys ...string) { p[id] = append(p[id], keys...) }

func (p provided) has(id, key string) bool {
	keys, ok := p[id]
	return ok && (key == "" || slices.Contains(keys, key) || slices.Contains(keys, anyKey))
}

func providedBy(releases []release, objects []*manifest.Object) provided {
	p := provided{}
	for _, id := range madeAtRunTime {
		p.add(id, anyKey)
	}
	for _, r := range releases {
		for _, secret := range r.Secrets {
			for _, entry := range secret.Keys {
				p.add(id("Secret", cmp.Or(secret.Namespace, r.Namespace), secret.Name), entry.Key)
			}
		}
		for _, config := range r.ConfigMaps {
			p.add(id("ConfigMap", r.Namespace, config.Name), anyKey)
		}
		if r.TrustBundle != nil {
			p.add(id("ConfigMap", r.Namespace, r.TrustBundle.Name), r.TrustBundle.Key)
		}
	}
	for _, o := range objects {
		switch o.GetKind() {
		case "Secret", "ConfigMap":
			data, _ := o.Object["data"].(map[string]any)
			p.add(id(o.GetKind(), o.GetNamespace(), o.GetName()))
			for key := range data {
				p.add(id(o.GetKind(), o.GetNamespace(), o.GetName()), key)
			}
		case "Certificate":
			p.add(id("Secret", o.GetNamespace(), text(o.Object, "spec", "secretName")), anyKey)
		case "ExternalSecret":
			walk(o.Object, "", func(_ string, node map[string]any) {
				p.add(id("Secret", o.GetNamespace(), text(o.Object, "spec", "target", "name")), text(node, "secretKey"))
			})
		}
	}
	return p
}

// checkReferences finds every Secret, ConfigMap and key that an object names.
func checkReferences(t *testing.T, releases []release, objects []*manifest.Object) {
	p := providedBy(releases, objects)
	for _, o := range slices.DeleteFunc(slices.Clone(objects), manifest.IsCRD) {
		walk(o.Object, "", func(field string, node map[string]any) {
			kind := "Secret"
			switch field {
			case "secretKeyRef", "secretRef", "secret", "passwordSecret", "tokenSecretRef", "secrets", "tls":
			case "configMapKeyRef", "configMapRef", "configMap", "caProvider":
				kind = "ConfigMap"
			default:
				return
			}
			name := cmp.Or(text(node, "secretName"), text(node, "name"))
			// Charts have optional extras. What the ML components borrow must be there.
			if name == "" || (node["optional"] == true && o.GetNamespace() != "ml-stack") {
				return
			}
			walk(node, "", func(_ string, item map[string]any) {
				if key := text(item, "key"); !p.has(id(kind, o.GetNamespace(), name), key) {
					t.Errorf("%s refers to %s %s, key %q, which nothing provides", manifest.Name(o), kind, name, key)
				}
			})
		})
	}
	for _, r := range releases {
		walk(plain(t, r.AddonParameters), "", func(field string, node map[string]any) {
			if field == "targetSecret" && !p.has(id("Secret", r.Namespace, text(node, "name")), text(node, "key")) {
				t.Errorf("the Addon %s reads %v, which nothing provides", r.ReleaseName, node)
			}
		})
	}
}

// placed gives the pool of each release of the scenario ml-built-in, in which
// every pool has a label and a taint. The other scenarios name no pools.
var placed = map[string]string{
	"jupyterhub": "hub", "airflow": "common", "mlflow": "tracking", "kuberay-operator": "common",
	"kserve-resources": "serving", "cloudnative-pg": "database", "minio": "store",
}

// checkPlacement looks at every pod template of a release.
func checkPlacement(t *testing.T, r release, objects []*manifest.Object) {
	pool, ok := placed[r.ReleaseName]
	if !ok || !strings.Contains(t.Name(), "/ml-built-in/") {
		return
	}
	want := map[string]any{"nodeSelector": map[string]any{"pool": pool}, "tolerations": []any{map[string]any{"key": pool}}}
	pods := 0
	for _, o := range slices.DeleteFunc(slices.Clone(objects), manifest.IsCRD) {
		walk(o.Object, "", func(_ string, node map[string]any) {
			if node["containers"] == nil {
				return
			}
			if pods++; !holds(node, want) {
				t.Errorf("%s has selector %v and tolerations %v, not those of %s", manifest.Name(o), node["nodeSelector"], node["tolerations"], pool)
			}
		})
	}
	if pods == 0 {
		t.Errorf("%s has no pods", r.ReleaseName)
	}
}

// checkRequests looks at every container of the ML stack, but not at those of hooks,
// which are gone in a moment. Kubernetes takes a limit for a request that is left out.
func checkRequests(t *testing.T, r release, objects []*manifest.Object) {
	if r.Claim == nil || r.Claim.Name != "MLCluster" {
		return
	}
	for _, o := range objects {
		if manifest.IsCRD(o) || manifest.IsHook(o) || text(o.Object, "spec", "replicas") == "0" {
			continue
		}
		walk(o.Object["spec"], "", func(field string, container map[string]any) {
			for _, resource := range []string{"cpu", "memory"} {
				if field == "containers" && text(container, "resources", "requests", resource)+text(container, "resources", "limits", resource) == "" {
					t.Errorf("the container %s of %s requests no %s", container["name"], manifest.Name(o), resource)
				}
			}
		})
	}
}

// withdrawn matches images that are no longer published.
var withdrawn = regexp.MustCompile(`(^|/)(bitnami|bitnamilegacy|minio|kubebuilder)/|^k8s\.gcr\.io/|/postgresql:[\d.]+$`)

func checkImages(t *testing.T, objects []*manifest.Object) {
	for _, o := range slices.DeleteFunc(slices.Clone(objects), manifest.IsCRD) {
		walk(o.Object, "", func(_ string, node map[string]any) {
			if image := text(node, "image") + text(node, "imageName"); withdrawn.MatchString(image) {
				t.Errorf("%s uses %s", manifest.Name(o), image)
			}
		})
	}
}

// checkPasswords looks for the charts' own logins, and for ours outside a Secret.
func checkPasswords(t *testing.T, objects []*manifest.Object) {
	for _, o := range slices.DeleteFunc(slices.Clone(objects), manifest.IsCRD) {
		encoded, err := json.Marshal(o.Object)
		must.Succeed(t, err)
		forbidden := []string{"console123", `"-p","admin"`, "postgres:postgres@", `"authenticator_class":"dummy"`}
		if o.GetKind() != "Secret" {
			forbidden = append(forbidden, "from-a-secret")
		}
		for _, word := range forbidden {
			if strings.Contains(string(encoded), word) {
				t.Errorf("%s holds %s", manifest.Name(o), word)
			}
		}
	}
}

// walk visits every map in a tree, with the field that holds it or its list.
func walk(node any, field string, visit func(field string, node map[string]any)) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			walk(item, field, visit)
		}
	case map[string]any:
		visit(field, node)
		for key, child := range node {
			walk(child, key, visit)
		}
	}
}

func text(node map[string]any, path ...string) string {
	if value, ok, _ := unstructured.NestedFieldNoCopy(node, path...); ok && value != nil {
		return fmt.Sprint(value)
	}
	return ""
}
