package fleet

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	stdlog "log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"github.com/google/go-containerregistry/pkg/registry"
	corev1 "k8s.io/api/core/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/dev/pack"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/crds"
	"github.com/skerry-dev/skerry/internal/schema/admission"
	"github.com/skerry-dev/skerry/test/must"
)

// objects are the lines of one file that hack/record-release wrote.
type objects []*unstructured.Unstructured

// A recording is what a release stored for one cluster, loaded into a rig.
type recording struct {
	*rig
	onHost, inTenant objects
	composite        *unstructured.Unstructured
	// releases are the Helm releases as they were recorded, by name.
	releases map[string]helmRelease
}

// load puts a recording on the rig's servers. A recording holds no key, and
// its addresses are those of a sandbox, so the CA's hash, the API's address and
// the chart registry become the rig's own.
func (r *rig) load(t *testing.T, folder string) *recording {
	rec := &recording{rig: r, onHost: readObjects(t, folder, "host.jsonl"), inTenant: readObjects(t, folder, "tenant.jsonl")}
	rec.composite = rec.onHost.first(t, "KubernetesCluster")
	r.serveComposites(t)
	api := r.openProxy(t, r.tenantServer.Config, "")
	r.proxies.Store(rec.composite.GetNamespace(), api)

	charts := httptest.NewServer(registry.New(registry.Logger(stdlog.New(io.Discard, "", 0))))
	t.Cleanup(charts.Close)
	repository := "oci://" + charts.Listener.Addr().String() + "/charts"
	ca, err := r.ca.Leaf()
	must.Succeed(t, err)
	controlPlane, site := rec.onHost.first(t, "ControlPlane"), rec.onHost.first(t, "Catalog")
	replacements := []string{
		field(controlPlane, "status.atProvider.caCertHash").(string), fmt.Sprintf("sha256:%x", sha256.Sum256(ca.RawSubjectPublicKeyInfo)),
		field(controlPlane, "status.atProvider.internalEndpoint").(string), api.Listener.Addr().String(),
		field(site, "spec.charts.cilium.repository").(string), repository,
	}
	// A chart that the release did not know must not be downloaded from its real repository.
	for name := range catalog.Defaults().Charts {
		if path := "spec.charts[" + name + "]"; field(site, path) == nil {
			must.Succeed(t, fieldpath.Pave(site.Object).SetValue(path, map[string]any{"repository": repository, "name": name, "version": "0.0.0", "placeholder": true}))
		}
		must.Succeed(t, pack.Placeholder(name, field(site, "spec.charts["+name+"].version").(string)).Push(t.Context(), repository, nil))
	}
	rec.onHost.restore(t, r.host, replacements)
	rec.inTenant.restore(t, r.tenants, replacements)

	rec.releases = r.helmReleases(t)
	for _, release := range rec.releases {
		must.Succeed(t, release.chart().Push(t.Context(), repository, nil))
	}
	return rec
}

// serveComposites adds today's KubernetesCluster, whose defaults also apply to a stored one.
func (r *rig) serveComposites(t *testing.T) {
	all, err := admission.Definitions()
	must.Succeed(t, err)
	all = slices.DeleteFunc(all, func(crd *extv1.CustomResourceDefinition) bool { return crd.Name != "kubernetesclusters.skerry.dev" })
	must.Succeed(t, crds.Create(t.Context(), r.hostServer.Config, all...))
}

func readObjects(t *testing.T, path ...string) (all objects) {
	data, err := os.ReadFile(filepath.Join(path...))
	must.Succeed(t, err)
	for line := range bytes.Lines(data) {
		object := &unstructured.Unstructured{}
		must.Succeed(t, object.UnmarshalJSON(line))
		if object.GetKind() == "Namespace" {
			all = slices.Insert(all, 0, object)
		} else {
			all = append(all, object)
		}
	}
	return all
}

func (all objects) ofKind(kind string) objects {
	return slices.DeleteFunc(slices.Clone(all), func(o *unstructured.Unstructured) bool { return o.GetKind() != kind })
}

func (all objects) first(t *testing.T, kind string) *unstructured.Unstructured {
	found := all.ofKind(kind)
	if len(found) == 0 {
		t.Fatalf("the recording has no %s", kind)
	}
	return found[0]
}

// field returns the value at a path, or nil.
func field(object *unstructured.Unstructured, path string) any {
	value, _ := fieldpath.Pave(object.Object).GetValue(path)
	return value
}

// restore creates the objects with their status and field managers, and leaves
// each as the server then has it. They name each other by UID, which the server
// assigns, so each is written again once all exist.
func (all objects) restore(t *testing.T, c client.Client, replacements []string) {
	for _, object := range all {
		unstructured.RemoveNestedField(object.Object, "spec", "clusterIPs")
		unstructured.RemoveNestedField(object.Object, "spec", "clusterIP")
		created := replace(t, object, replacements)
		err := c.Create(t.Context(), created)
		if apierrors.IsAlreadyExists(err) {
			err = c.Get(t.Context(), client.ObjectKeyFromObject(created), created)
		}
		must.Succeed(t, err)
		replacements = append(replacements, string(object.GetUID()), string(created.GetUID()))
		object.SetResourceVersion(created.GetResourceVersion())
	}
	for _, object := range all {
		recorded := replace(t, object, replacements)
		recorded.DeepCopyInto(object)
		must.Succeed(t, c.Update(t.Context(), object))
		if status, ok := recorded.Object["status"].(map[string]any); ok {
			if status["observedGeneration"] != nil {
				status["observedGeneration"] = object.GetGeneration()
			}
			object.Object["status"] = status
			if object.GetKind() == "CertificateSigningRequest" {
				must.Succeed(t, c.SubResource("approval").Update(t.Context(), object))
				object.Object["status"] = status
			}
			// Some kinds have no status subresource, and took theirs above.
			must.Succeed(t, client.IgnoreNotFound(c.Status().Update(t.Context(), object)))
		}
		if managers := recorded.GetManagedFields(); len(managers) > 0 {
			object.SetManagedFields(managers)
			must.Succeed(t, c.Update(t.Context(), object))
		}
	}
}

func replace(t *testing.T, object *unstructured.Unstructured, replacements []string) *unstructured.Unstructured {
	data, err := object.MarshalJSON()
	must.Succeed(t, err)
	replaced := &unstructured.Unstructured{}
	must.Succeed(t, replaced.UnmarshalJSON([]byte(strings.NewReplacer(replacements...).Replace(string(data)))))
	return replaced
}

// A helmRelease is the part of Helm's record that the tests read.
type helmRelease struct {
	Name, Namespace string
	Version         int
	Config          map[string]any
	Chart           struct {
		Metadata  struct{ Name, Version string }
		Templates []struct {
			Name string
			Data []byte
		}
	}
}

// helmReleases returns the newest revision of each release in the tenant.
func (r *rig) helmReleases(t *testing.T) map[string]helmRelease {
	records, releases := &corev1.SecretList{}, map[string]helmRelease{}
	must.Succeed(t, r.tenants.List(t.Context(), records, client.MatchingLabels{"owner": "helm"}))
	for _, record := range records.Items {
		unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(record.Data["release"])))
		must.Succeed(t, err)
		var release helmRelease
		must.Succeed(t, json.NewDecoder(unzipped).Decode(&release))
		if release.Version > releases[release.Name].Version {
			releases[release.Name] = release
		}
	}
	return releases
}

func (h helmRelease) chart() pack.Chart {
	chart := pack.Chart{Name: h.Chart.Metadata.Name, Version: h.Chart.Metadata.Version, Files: map[string]string{}}
	for _, template := range h.Chart.Templates {
		chart.Files[template.Name] = string(template.Data)
	}
	return chart
}
