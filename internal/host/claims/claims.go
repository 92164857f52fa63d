// Package claims gives each key, such as a host name, one owner across all
// namespaces of a host. The first to claim a key keeps it until it lets go.
//
// A book is one ConfigMap, changed under the API server's optimistic lock, so
// two claimants never both win, whichever process they run in.
package claims

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Namespace holds the books. Every host has it, and no team can write there.
const Namespace = metav1.NamespaceSystem

const ownersKey = "owners.json"

// contention outlasts both a burst of claimants and a cache that lags.
var contention = wait.Backoff{Steps: 10, Duration: 10 * time.Millisecond, Factor: 1.7, Jitter: 1}

// A Book records the owners of one kind of key.
type Book struct {
	// Name is the name of its ConfigMap.
	Name    string
	overlap func(a, b string) bool
}

var (
	// HostNames holds DNS names. As in an Ingress, a wildcard stands for one label.
	HostNames = Book{Name: "skerry-host-names", overlap: hostsOverlap}
	// Targets holds keys that collide only when they are equal.
	Targets = Book{Name: "skerry-targets", overlap: func(a, b string) bool { return a == b }}
)

// Check says what Claim would grant, and writes nothing.
func (b Book) Check(ctx context.Context, c client.Reader, owner string, keys ...string) (Verdict, error) {
	_, held, err := b.read(ctx, c)
	if err != nil {
		return Verdict{}, err
	}
	return b.decide(held, owner, keys), nil
}

// Claim makes keys the whole of what owner asks for: it takes those that are
// free, and lets go of any others that it held. It writes only on a change.
// Owner is shown to those who lose, so it should name something they can look up.
func (b Book) Claim(ctx context.Context, c client.Client, owner string, keys ...string) (Verdict, error) {
	var verdict Verdict
	err := retry.OnError(contention, lostRace, func() error {
		page, held, err := b.read(ctx, c)
		if err != nil {
			return err
		}
		if verdict = b.decide(held, owner, keys); verdict.Recorded {
			return nil
		}
		return write(ctx, c, page, held.after(owner, verdict))
	})
	if err != nil {
		return Verdict{}, fmt.Errorf("cannot record the claims of %s: %w", owner, err)
	}
	verdict.Recorded = true
	return verdict, nil
}

// Release lets go of everything that owner holds.
func (b Book) Release(ctx context.Context, c client.Client, owner string) error {
	_, err := b.Claim(ctx, c, owner)
	return err
}

func (b Book) read(ctx context.Context, c client.Reader) (*corev1.ConfigMap, owners, error) {
	page := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: Namespace,
		Name:      b.Name,
		Labels:    map[string]string{"app.kubernetes.io/managed-by": "skerry"},
	}}
	err := c.Get(ctx, client.ObjectKeyFromObject(page), page)
	if kerrors.IsNotFound(err) {
		return page, nil, nil
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read ConfigMap %s/%s: %w", Namespace, b.Name, err)
	}
	if last := lastRead.Load(); last != nil && last.text == page.Data[ownersKey] {
		return page, last.held, nil
	}
	var held owners
	if err := json.Unmarshal([]byte(page.Data[ownersKey]), &held); err != nil {
		return nil, nil, fmt.Errorf("cannot parse %s in ConfigMap %s/%s, which must be a JSON object of keys and their owners: %w", ownersKey, Namespace, b.Name, err)
	}
	lastRead.Store(&parsed{page.Data[ownersKey], held})
	return page, held, nil
}

// lastRead spares each reconcile of a cluster the parsing of all clusters' claims.
var lastRead atomic.Pointer[parsed]

type parsed struct {
	text string
	held owners
}

func write(ctx context.Context, c client.Client, page *corev1.ConfigMap, held owners) error {
	if len(held) == 0 {
		return c.Delete(ctx, page, client.Preconditions{ResourceVersion: &page.ResourceVersion})
	}
	data, err := json.MarshalIndent(held, "", "")
	if err != nil {
		return err
	}
	page.Data = map[string]string{ownersKey: string(data)}
	if page.ResourceVersion == "" {
		return c.Create(ctx, page)
	}
	return c.Update(ctx, page)
}

func lostRace(err error) bool {
	return kerrors.IsConflict(err) || kerrors.IsAlreadyExists(err) || kerrors.IsNotFound(err)
}
