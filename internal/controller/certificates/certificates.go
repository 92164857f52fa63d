// Package certificates serves ClusterAccesses: it grants each, signs its
// certificate, and deletes it when it expires. The ControlPlane's controller
// keeps the binding that gives the certificate its rights.
package certificates

import (
	"context"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/controlplane"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant"
	"github.com/skerry-dev/skerry/internal/tenant/oidc"
)

const (
	// userPrefix keeps a user of the host from being taken for one of the cluster's own, such as a node.
	userPrefix = "host:"
	retry      = 500 * time.Millisecond
	// patience is how long a request waits for a cluster that does not answer.
	patience = 2 * time.Minute
)

type controller struct {
	setup.Options
	kube client.Client
}

// Setup adds the controller. Accesses are of the namespaced scope only.
func Setup(mgr manager.Manager, o setup.Options, s scope.Scope) error {
	if s.ClusterScoped {
		return nil
	}
	requeue, options := &setup.Requeuer{}, o.ControllerOptions()
	options.ReconciliationTimeout = tenant.RequestTimeout
	// A team's clusters that hang delay only that team's requests.
	byTeam := func(_ context.Context, r reconcile.Request) client.ObjectKey {
		return client.ObjectKey{Namespace: r.Namespace}
	}
	return builder.ControllerManagedBy(mgr).Named("cluster-access").WithOptions(options).
		For(&v1alpha1.ClusterAccess{}).WatchesRawSource(requeue.Source(s)).
		Complete(o.LimitPerTenant(controller{o, mgr.GetClient()}, requeue, byTeam))
}

// A refusal is an error that waiting will not change.
type refusal struct{ error }

func (c controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	access := &v1alpha1.ClusterAccess{}
	if err := c.kube.Get(ctx, request.NamespacedName, access); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	left := oidc.AccessExpires(access).Sub(c.Clock.Now())
	if left <= 0 {
		return reconcile.Result{}, client.IgnoreNotFound(c.kube.Delete(ctx, access, client.Preconditions{UID: &access.UID}))
	}
	if access.Status.Certificate != "" || access.Status.Refused {
		return reconcile.Result{RequeueAfter: left}, nil
	}

	before := access.Status
	access.Status.Message = ""
	if err := c.issue(ctx, access); err != nil {
		_, refused := errors.AsType[refusal](err)
		access.Status.Message, access.Status.Refused = err.Error(), refused || c.Clock.Since(access.CreationTimestamp.Time) > patience
	}
	if access.Status.Refused {
		access.Status.ControlPlaneUID = ""
	}
	if access.Status != before {
		if err := c.kube.Status().Update(context.WithoutCancel(ctx), access); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
	}
	return reconcile.Result{RequeueAfter: retry}, nil
}

// issue signs only once the binding is there, so that a new kubeconfig works at once.
func (c controller) issue(ctx context.Context, access *v1alpha1.ClusterAccess) error {
	keys, err := keyutil.ParsePublicKeysPEM([]byte(access.Spec.PublicKey))
	if err != nil {
		return refusal{errors.New("spec.publicKey must be an ECDSA or RSA public key in PEM")}
	}
	cp, err := c.controlPlaneOf(ctx, access)
	if err != nil {
		return err
	}
	if access.Status.ControlPlaneUID == "" {
		return c.grant(ctx, access, cp)
	}
	h, err := c.Hosts.Connect(ctx, cp)
	if err != nil {
		return err
	}
	cluster, err := c.Tenants.Connect(ctx, h, cp)
	if err != nil {
		return err
	}
	if _, err := cluster.Clientset.RbacV1().ClusterRoleBindings().Get(ctx, oidc.AccessGroup(access), metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return errors.New("its role has yet to be bound in the cluster")
	} else if err != nil {
		return fmt.Errorf("%w: %s", tenant.ErrUnavailable, tenant.Diagnose(err).Message)
	}

	secrets, err := kamaji.ReadSecrets(ctx, h.Live, &kamaji.TenantControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: cp.HostNamespace(), Name: names.OnHost(cp)}})
	if err != nil {
		return err
	}
	subject, expires := pkix.Name{CommonName: userPrefix + access.Spec.User, Organization: []string{oidc.AccessGroup(access)}}, oidc.AccessExpires(access)
	certificate, ca, err := secrets.Sign(keys[0], subject, c.Clock.Now(), expires)
	if err == nil {
		access.Status.Certificate, access.Status.CA, access.Status.Expires = string(certificate), string(ca), &metav1.Time{Time: expires}
	}
	return err
}

func (c controller) grant(ctx context.Context, access *v1alpha1.ClusterAccess, cp scope.ControlPlane) error {
	others := &v1alpha1.ClusterAccessList{}
	if err := c.kube.List(ctx, others, client.InNamespace(access.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	if len(oidc.AccessBindings(others.Items, cp.GetUID(), c.Clock.Now())) >= oidc.MaxAccesses {
		return refusal{fmt.Errorf("the cluster has %d ClusterAccesses, which is the limit: delete some", oidc.MaxAccesses)}
	}
	access.Status.ControlPlaneUID = string(cp.GetUID())
	return nil
}

func (c controller) controlPlaneOf(ctx context.Context, access *v1alpha1.ClusterAccess) (scope.ControlPlane, error) {
	ref, granted := access.Spec.ClusterRef, access.Status.ControlPlaneUID
	found, err := controlplane.Named(ctx, c.kube, access.Namespace, ref)
	switch {
	case err != nil:
		return nil, err
	case len(found) > 1:
		return nil, refusal{fmt.Errorf("spec.clusterRef: clusters of several kinds are named %s: set kind", ref.Name)}
	case len(found) == 0 || granted != "" && granted != string(found[0].GetUID()):
		return nil, refusal{fmt.Errorf("spec.clusterRef: this namespace has no cluster %s whose control plane runs on Kamaji", ref.Name)}
	case found[0].Observation().Power.Hibernating():
		return nil, refusal{errors.New("the cluster is hibernating: wake it first")}
	}
	return found[0], nil
}
