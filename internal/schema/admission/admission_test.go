package admission_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/skerry-dev/skerry/internal/safeyaml"
	"github.com/skerry-dev/skerry/internal/schema/admission"
	"github.com/skerry-dev/skerry/test/apiserver"
	"github.com/skerry-dev/skerry/test/manifests"
)

func TestOfflineAdmissionAgreesWithAnAPIServer(t *testing.T) {
	server := apiserver.Start(t, apiserver.Bare)
	crds, err := admission.Definitions()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := envtest.InstallCRDs(server.Config, envtest.CRDInstallOptions{CRDs: crds, MaxTime: 2 * time.Minute}); err != nil {
		t.Fatalf("the API server refuses the definitions: %v", err)
	}
	kube, err := client.New(server.Config, client.Options{FieldValidation: "Strict"})
	if err != nil {
		t.Fatal(err)
	}

	files := manifests.Accepted(t)
	for _, refusal := range manifests.Refused(t) {
		files = append(files, refusal.Path)
	}
	for _, file := range files {
		objects, err := safeyaml.ReadObjects(file, nil)
		if err != nil {
			continue // Bad YAML reaches neither.
		}
		t.Run(filepath.Base(file), func(t *testing.T) {
			for _, object := range objects {
				object.SetNamespace("default")
				compare(t, kube, object.Unstructured, nil)
			}
		})
	}

	t.Run("a version cannot go below the running one", func(t *testing.T) {
		stored := cluster("v1.34")
		if err := kube.Create(t.Context(), stored); err != nil {
			t.Fatal(err)
		}
		stored.Object["status"] = map[string]any{"version": "v1.33.4"}
		if err := kube.Status().Update(t.Context(), stored); err != nil {
			t.Fatal(err)
		}
		for version, want := range map[string]bool{"v1.32": false, "v1.33": true, "v1.34": true, "v1.35": true} {
			next := cluster(version)
			next.SetResourceVersion(stored.GetResourceVersion())
			if got := compare(t, kube, next, stored); got != want {
				t.Errorf("%s over a running v1.33.4: accepted is %t, want %t", version, got, want)
			}
		}
	})
}

func cluster(version string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "skerry.dev/v1alpha1", "kind": "KubernetesCluster",
		"metadata": map[string]any{"name": "running", "namespace": "default"},
		"spec":     map[string]any{"version": version},
	}}
}

// compare requires the same verdict, words and defaults of both, and returns the verdict.
func compare(t *testing.T, kube client.Client, object, stored *unstructured.Unstructured) (accepted bool) {
	t.Helper()
	kind, err := admission.For(object.GroupVersionKind())
	if errors.Is(err, admission.ErrOtherKind) {
		return false
	} else if err != nil {
		t.Fatal(err)
	}
	offline, offlineErr := kind.Admit(t.Context(), object, stored)

	online := object.DeepCopy()
	if stored == nil {
		err = kube.Create(t.Context(), online, client.DryRunAll)
	} else {
		err = kube.Update(t.Context(), online, client.DryRunAll)
	}
	if (err == nil) != (offlineErr == nil) {
		t.Fatalf("the API server says %v\noffline it is %v", err, offlineErr)
	}
	if err == nil {
		if diff := cmp.Diff(online.Object["spec"], offline.Object["spec"]); diff != "" {
			t.Errorf("the defaults differ (-server +offline):\n%s", diff)
		}
		return true
	}
	for _, words := range causes(err) {
		if !strings.Contains(offlineErr.Error(), words) {
			t.Errorf("the API server says %s\noffline it is %v", words, offlineErr)
		}
	}
	return false
}

// causes leaves out the rejected values, whose format depends on the server's version.
func causes(err error) []string {
	if _, unknown, ok := strings.Cut(err.Error(), "strict decoding error: "); ok {
		return strings.Split(unknown, ", ")
	}
	status, ok := errors.AsType[*kerrors.StatusError](err)
	if !ok || status.ErrStatus.Details == nil {
		return []string{err.Error()}
	}
	var all []string
	for _, cause := range status.ErrStatus.Details.Causes {
		if strings.Contains(cause.Message, "some validation rules were not checked") || strings.HasSuffix(cause.Message, "(allOf)") {
			continue
		}
		parts := strings.Split(cause.Message, ": ")
		all = append(all, strings.TrimPrefix(cause.Field, "<nil>"), parts[0], parts[len(parts)-1])
	}
	return all
}

func TestEveryKindHasAnExample(t *testing.T) {
	shown := map[string]bool{}
	for _, file := range manifests.Examples(t) {
		objects, err := safeyaml.ReadObjects(file, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, object := range objects {
			shown[object.GroupVersionKind().GroupKind().String()] = true
		}
	}
	crds, err := admission.Definitions()
	if err != nil {
		t.Fatal(err)
	}
	writtenByPrograms := []string{"ProviderConfigUsage", "CatalogRevision", "HostCapacity", "ClusterAccess"}
	for _, crd := range crds {
		if kind := crd.Spec.Names.Kind; !shown[kind+"."+crd.Spec.Group] && !slices.Contains(writtenByPrograms, kind) {
			t.Errorf("examples/ has no %s of %s", kind, crd.Spec.Group)
		}
	}
}
