// Package kamaji stands in for Kamaji. It refuses, defaults and reports as
// Kamaji does, and makes the same Secrets, Service and Deployment.
//
// It also plays the kubelet of that Deployment's pods, with a real API server,
// controller manager and scheduler. The pods of one revision share a process.
// API servers reach their clusters through a stand-in for Konnectivity, unless
// AnnotationKonnectivity is set.
package kamaji

import (
	"context"
	_ "embed"
	"fmt"
	"path"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/hooks"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	api "github.com/skerry-dev/skerry/internal/host/kamaji"
)

// AnnotationLifetime, a duration on a TenantControlPlane or its namespace,
// shortens the life of its leaf certificates. It exists only in the sandbox.
const AnnotationLifetime = "sandbox.skerry.dev/certificate-lifetime"

const (
	defaultDataStore = "default"
	systemNode       = "sandbox-system"
	annotationPaused = "kamaji.clastix.io/paused"
	finalizer        = "finalizer.kamaji.clastix.io"
	secretFinalizer  = finalizer + "/datastore-secret"
)

//go:embed objects.yaml
var objects string

// Options are what the stand-in needs of the sandbox.
type Options struct {
	// Dir holds each control plane's files.
	Dir string
	// Trusted is a folder of further authorities for the API servers.
	Trusted   string
	Processes *process.Table
	// Releases play the image registry, which has a version's programs or not.
	Releases programs.Releases
}

// Setup creates the default DataStore, registers the webhooks and adds the
// controllers to mgr. The client must read past the cache.
func Setup(ctx context.Context, mgr ctrl.Manager, c client.Client, o Options) error {
	storeCA, err := pki.NewCA("datastore")
	if err != nil {
		return err
	}
	endpoint, err := serveDataStore(ctx, storeCA)
	if err != nil {
		return fmt.Errorf("cannot serve the DataStore: %w", err)
	}
	if err := kube.ApplyYAML(ctx, c, fmt.Sprintf(objects, endpoint)); err != nil {
		return err
	}
	store := &api.DataStore{ObjectMeta: metav1.ObjectMeta{Name: defaultDataStore}}
	if err := c.Status().Patch(ctx, store, client.RawPatch(types.MergePatchType, []byte(`{"status":{"ready":true}}`))); err != nil {
		return fmt.Errorf("cannot mark the DataStore ready: %w", err)
	}
	const resource = "tenantcontrolplanes"
	group := api.GroupVersion.Group
	if err := hooks.Serve(ctx, mgr.GetConfig(),
		hooks.Hook{Name: "mtenantcontrolplane.kb.io", Group: group, Resource: resource, Mutating: true, Handler: defaulter{}},
		hooks.Hook{Name: "vtenantcontrolplane.kb.io", Group: group, Resource: resource, Handler: validator{c}},
	); err != nil {
		return err
	}
	if err := setupKubelet(mgr, c, o); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).Named("kamaji").
		For(&api.TenantControlPlane{}).
		Owns(&corev1.Secret{}).Owns(&corev1.Service{}).Owns(&appsv1.Deployment{}).
		WithOptions(controllerOptions()).
		Complete(&reconciler{Options: o, client: c, storeCA: storeCA})
}

func controllerOptions() controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: 8,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](50*time.Millisecond, 3*time.Second),
	}
}

// processes selects the processes of one control plane.
func processes(key types.NamespacedName, below ...string) string {
	return path.Join(append([]string{"tenant", key.Namespace, key.Name}, below...)...)
}

func labels(tcp *api.TenantControlPlane, component string) map[string]string {
	return map[string]string{"kamaji.clastix.io/project": "kamaji", api.LabelName: tcp.Name, api.LabelComponent: component}
}
