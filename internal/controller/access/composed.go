package access

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/names"
)

// composed serves clusters on another cloud. They have no ControlPlane, and
// compose their kubeconfig Secret themselves.
type composed struct {
	granter

	// secrets holds their metadata only.
	secrets client.Reader
}

func setupComposed(mgr manager.Manager, o setup.Options) error {
	r := composed{granter{mgr.GetClient()}, mgr.GetCache()}
	b := builder.ControllerManagedBy(mgr).Named("kubeconfig-access-composed").
		For(&corev1.Secret{}, builder.OnlyMetadata, builder.WithPredicates(predicate.NewPredicateFuncs(isComposedKubeconfig)))
	return watchGrants(b, o, r.affected).Complete(r)
}

func isComposedKubeconfig(secret client.Object) bool {
	owner := metav1.GetControllerOfNoCopy(secret)
	return owner != nil && owner.APIVersion == v1alpha1.GroupVersion.String() && owner.Kind == "KubernetesCluster" &&
		secret.GetName() == names.KubeconfigSecret(owner.Name)
}

func (r composed) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	secret := &metav1.PartialObjectMetadata{}
	secret.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	if err := r.secrets.Get(ctx, request.NamespacedName, secret); err != nil || !isComposedKubeconfig(secret) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	meta := metav1.ObjectMeta{Namespace: secret.Namespace, Name: "skerry:secret:" + secret.Name}
	return reconcile.Result{}, r.grant(ctx, secret, meta, []string{secret.Name})
}

func (r composed) affected(ctx context.Context, namespace string) ([]reconcile.Request, error) {
	secrets := &metav1.PartialObjectMetadataList{}
	secrets.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	err := r.secrets.List(ctx, secrets, client.InNamespace(namespace), client.HasLabels{names.LabelCluster})
	var requests []reconcile.Request
	for _, secret := range secrets.Items {
		if isComposedKubeconfig(&secret) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&secret)})
		}
	}
	return requests, err
}
