package nodepool

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	tokenapi "k8s.io/cluster-bootstrap/token/api"
	tokenutil "k8s.io/cluster-bootstrap/token/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/host/kubevirt"
)

const (
	// joinGroup is the group that Kamaji lets ask for a kubelet's certificate.
	joinGroup = "system:bootstrappers:kubeadm:default-node-token"
	// labelMachine, on a token, names its VM. The token is revoked by it, so
	// that a lost or edited cloud-init Secret cannot keep one alive.
	labelMachine = "skerry.dev/machine"
)

// putToken makes a token valid until the given time. One that has lapsed and
// been cleaned away comes back, because its VM knows no other.
func (e *external) putToken(ctx context.Context, machine, token string, expires time.Time) error {
	id, secret, _ := strings.Cut(token, ".")
	stored := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: tokenutil.BootstrapTokenSecretName(id), Labels: map[string]string{labelMachine: machine}},
		Type:       tokenapi.SecretTypeBootstrapToken,
		StringData: map[string]string{
			tokenapi.BootstrapTokenIDKey:               id,
			tokenapi.BootstrapTokenSecretKey:           secret,
			tokenapi.BootstrapTokenExpirationKey:       expires.UTC().Format(time.RFC3339),
			tokenapi.BootstrapTokenUsageAuthentication: "true",
			tokenapi.BootstrapTokenUsageSigningKey:     "true",
			tokenapi.BootstrapTokenExtraGroupsKey:      joinGroup,
		},
	}
	secrets := e.tenant.Clientset.CoreV1().Secrets(metav1.NamespaceSystem)
	_, err := secrets.Create(ctx, stored, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		_, err = secrets.Update(ctx, stored, metav1.UpdateOptions{})
	}
	if err != nil {
		// The tenant's own words could quote the token.
		return fmt.Errorf("cannot store the join token of VM %s in the tenant: %s", machine, failureOf(err))
	}
	return nil
}

func failureOf(err error) string {
	if reason := apierrors.ReasonForError(err); reason != metav1.StatusReasonUnknown {
		return fmt.Sprintf("its API answered %.40s", reason)
	}
	return "the request failed"
}

func (e *external) extendToken(ctx context.Context, machine string, expires time.Time) error {
	secret := &corev1.Secret{}
	err := e.host.Live.Get(ctx, client.ObjectKey{Namespace: e.pool.Namespace, Name: machine}, secret)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot read Secret %s: %w", machine, err)
	}
	token := string(secret.Data[kubevirt.KeyToken])
	if !tokenutil.IsValidBootstrapToken(token) {
		// The VM cannot join any more, and is repaired when its time is up.
		return nil
	}
	return e.putToken(ctx, machine, token, expires)
}

func (e *external) revokeToken(ctx context.Context, machine string) error {
	secrets := e.tenant.Clientset.CoreV1().Secrets(metav1.NamespaceSystem)
	if err := secrets.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: labelMachine + "=" + machine}); err != nil {
		return fmt.Errorf("cannot revoke the join token of VM %s: %s", machine, failureOf(err))
	}
	return nil
}
