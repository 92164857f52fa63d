package e2e

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/internal/safeyaml"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/manifests"
)

func TestTheHostAdmitsEveryExample(t *testing.T) {
	parallel(t)
	ns := harness.Namespace(t)
	for _, file := range manifests.Accepted(t) {
		objects, err := safeyaml.ReadObjects(file, nil)
		for _, object := range objects {
			object.SetNamespace(ns.Name)
			apply := client.ApplyConfigurationFromUnstructured(object.Unstructured)
			err = errors.Join(err, harness.Host().Apply(t.Context(), apply, client.DryRunAll, client.FieldOwner("examples"), client.ForceOwnership))
		}
		if err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}

func TestTheHostRefusesInTheWordsOfRender(t *testing.T) {
	parallel(t)
	ns := harness.Namespace(t)
	for _, refusal := range manifests.Refused(t) {
		t.Run(filepath.Base(refusal.Path), func(t *testing.T) {
			objects, err := safeyaml.ReadObjects(refusal.Path, nil)
			if err != nil {
				refusal.Check(t, err.Error()) // Bad YAML never leaves the client.
				return
			}
			object := objects[0].Unstructured
			object.SetNamespace(ns.Name)
			if err := harness.Host().Create(t.Context(), object, client.FieldValidation("Strict")); err != nil {
				refusal.Check(t, err.Error())
				return
			}

			// What needs the Catalog is the function's to refuse.
			var message string
			harness.Eventually(t, "the function's refusal", func() error {
				status := ns.Status(object)
				if message = status.Message; status.Phase != v1alpha1.ClusterRefused {
					return fmt.Errorf("the phase is %q", status.Phase)
				}
				return nil
			})
			ns.Delete(object)
			ns.WaitGone(object)
			if offered := "v1.35"; slices.Contains(refusal.Words, offered) && !strings.Contains(message, offered) {
				// A sandbox offers only the minors that it has programs for.
				refusal.Words[slices.Index(refusal.Words, offered)] = programs.DefaultMinor
			}
			refusal.Check(t, message)
		})
	}
}
