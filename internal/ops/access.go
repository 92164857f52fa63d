package ops

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

// accessTimeout is a little more than the provider waits for a cluster.
const accessTimeout = 150 * time.Second

// A Credential is a ClusterAccess that was granted, and its private key in PEM.
type Credential struct {
	v1alpha1.ClusterAccess
	Key []byte `json:"key"`
}

// RequestAccess makes a key, and waits until the provider has signed it.
func (c *Connection) RequestAccess(ctx context.Context, cluster Written, role string, ttl time.Duration) (*Credential, error) {
	review := &authenticationv1.SelfSubjectReview{}
	if err := c.Create(ctx, review); err != nil {
		return nil, fmt.Errorf("cannot tell your name on the host: %w", err)
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	public, publicErr := x509.MarshalPKIXPublicKey(key.Public())
	private, privateErr := keyutil.MarshalPrivateKeyToPEM(key)
	if err := errors.Join(publicErr, privateErr); err != nil {
		return nil, err
	}

	role = cmp.Or(role, "view")
	access := &v1alpha1.ClusterAccess{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Owner().Namespace, GenerateName: fmt.Sprintf("%.40s-%s-", cluster.GetName(), role)},
		Spec: v1alpha1.ClusterAccessSpec{
			ClusterRef: cluster.Reference(), User: review.Status.UserInfo.Username, Role: role, TTL: metav1.Duration{Duration: ttl},
			PublicKey: string(pem.EncodeToMemory(&pem.Block{Type: keyutil.PublicKeyBlockType, Bytes: public})),
		},
	}
	if err := c.Create(ctx, access); err != nil {
		return nil, err
	}
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, accessTimeout, false, func(ctx context.Context) (bool, error) {
		err := c.Get(ctx, client.ObjectKeyFromObject(access), access)
		return access.Status.Certificate != "" || access.Status.Refused, err
	})
	if access.Status.Certificate == "" {
		_ = c.Delete(context.WithoutCancel(ctx), access) // Otherwise it goes when it expires.
		return nil, errors.Join(fmt.Errorf("no access was granted: %s", cmp.Or(Printable(access.Status.Message), "the provider does not answer")), err)
	}
	return &Credential{*access, private}, nil
}
