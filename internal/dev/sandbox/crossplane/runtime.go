package crossplane

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	pkgv1 "github.com/crossplane/crossplane/apis/v2/pkg/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1alpha1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/dev/hostchart"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
	"github.com/skerry-dev/skerry/internal/dev/xpkg"
)

// The first ports of the providers' metrics and of the functions, on loopback.
const (
	metricsPort  = 9100
	functionPort = 9400
)

// providerDeployment has no pod. The RBAC manager learns the provider's
// ServiceAccount from it.
const providerDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: %s
  name: %s
  ownerReferences: [{apiVersion: pkg.crossplane.io/v1, kind: ProviderRevision, name: %[2]s, uid: %q, controller: true}]
spec:
  replicas: 0
  selector: {matchLabels: {pkg.crossplane.io/revision: %[2]s}}
  template:
    metadata: {labels: {pkg.crossplane.io/revision: %[2]s}}
    spec:
      serviceAccountName: %[4]s
      containers: [{name: package-runtime, image: none}]
`

func (i Installation) runProvider(ctx context.Context, s Skerry, p xpkg.Package) error {
	revision, err := i.adopt(ctx, p, &pkgv1.ProviderRevisionList{}, "")
	if err != nil {
		return err
	}
	if err := kube.ApplyYAML(ctx, i.Client, fmt.Sprintf(providerDeployment, Namespace, revision.GetName(), revision.GetUID(), hostchart.ProviderAccount)); err != nil {
		return err
	}
	if err := kube.Retry(ctx, "the provider's role", func() error { return i.providerBound(ctx) }); err != nil {
		return err
	}
	env, err := i.environment(hostchart.ProviderAccount)
	if err != nil {
		return err
	}
	for n := range s.Providers {
		i.Processes.Ensure(process.Spec{
			Name: fmt.Sprint("skerry/provider/", n), Path: filepath.Join(s.Bin, p.Folder), Env: env,
			Args: append([]string{
				fmt.Sprint("--metrics-address=127.0.0.1:", metricsPort+n), "--health-address=0", "--survey-interval=2s",
				// Alone, a provider that was killed need not outwait its own lease.
				fmt.Sprint("--leader-election=", s.Providers > 1), "--lease-duration=15s",
			}, s.ProviderFlags...),
		})
	}
	return nil
}

func (i Installation) providerBound(ctx context.Context) error {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               serviceAccount(hostchart.ProviderAccount).Name,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "update", Group: catalogv1alpha1.GroupVersion.Group, Resource: "controlplanes"},
	}}
	if err := i.Client.Create(ctx, review); err != nil || review.Status.Allowed {
		return err
	}
	return errors.New("the RBAC manager has not bound it")
}

func (i Installation) runFunction(ctx context.Context, s Skerry, p xpkg.Package, n int) error {
	certs, err := i.certificates(p.Folder)
	if err != nil {
		return err
	}
	address := fmt.Sprint("127.0.0.1:", functionPort+n)
	i.Processes.Ensure(process.Spec{
		Name: "skerry/function/" + p.Folder, Path: filepath.Join(s.Bin, p.Folder),
		Args: []string{"--address=" + address, "--tls-certs-dir=" + certs, "--metrics-address=0"},
	})
	_, err = i.adopt(ctx, p, &pkgv1.FunctionRevisionList{}, address)
	return err
}

// adopt reports on a package's revision as Crossplane's own runtime would,
// without which the package manager goes no further.
func (i Installation) adopt(ctx context.Context, p xpkg.Package, list pkgv1.PackageRevisionList, endpoint string) (pkgv1.PackageRevision, error) {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: p.Name + "-tls-server"},
		Data:       map[string][]byte{corev1.TLSCertKey: i.Host.Credentials.CA.Cert},
	}
	if err := i.Client.Create(ctx, secret); err != nil {
		return nil, fmt.Errorf("cannot create the certificate of %s: %w", p.Name, err)
	}
	if _, err := i.waitRevision(ctx, p, list, func(revision pkgv1.PackageRevision) error {
		before, _ := revision.DeepCopyObject().(client.Object)
		if withRuntime, ok := revision.(pkgv1.PackageRevisionWithRuntime); ok {
			withRuntime.SetObservedTLSServerSecretName(&secret.Name)
		}
		if function, ok := revision.(*pkgv1.FunctionRevision); ok {
			function.Status.Endpoint = endpoint
		}
		revision.SetConditions(pkgv1.RuntimeHealthy())
		return i.Client.Status().Patch(ctx, revision, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}); err != nil {
		return nil, err
	}
	return i.waitHealthy(ctx, p, list)
}
