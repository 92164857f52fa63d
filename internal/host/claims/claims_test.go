package claims_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/skerry-dev/skerry/internal/host/claims"
)

func claim(t *testing.T, c client.Client, owner string, keys ...string) claims.Verdict {
	t.Helper()
	verdict, err := claims.HostNames.Claim(t.Context(), c, owner, keys...)
	if err != nil {
		t.Error(err)
	}
	return verdict
}

func books(t *testing.T, c client.Client) []corev1.ConfigMap {
	t.Helper()
	var list corev1.ConfigMapList
	if err := c.List(t.Context(), &list); err != nil {
		t.Fatal(err)
	}
	return list.Items
}

func TestALaterClaimLosesWhereNamesOverlap(t *testing.T) {
	for _, tc := range []struct {
		first, second string
		refused       bool
	}{
		{"a.example.com", "a.example.com", true},
		{"a.example.com", "A.Example.com", true},
		{"*.example.com", "a.example.com", true},
		{"a.example.com", "*.example.com", true},
		{"*.example.com", "*.example.com", true},
		{"a.example.com", "b.example.com", false},
		{"*.example.com", "example.com", false},
		{"*.example.com", "a.b.example.com", false},
		{"*.example.com", "a.myexample.com", false},
	} {
		t.Run(tc.first+" then "+tc.second, func(t *testing.T) {
			c := fake.NewClientBuilder().Build()
			claim(t, c, "first", tc.first)

			want := claims.Verdict{Granted: []string{tc.second}, Recorded: true}
			if tc.refused {
				want = claims.Verdict{Conflicts: []claims.Conflict{{Key: tc.second, Held: tc.first, Owner: "first"}}, Recorded: true}
			}
			if diff := cmp.Diff(want, claim(t, c, "second", tc.second)); diff != "" {
				t.Errorf("verdict (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAKeyIsFreeOnceItsOwnerStopsAskingForIt(t *testing.T) {
	c := fake.NewClientBuilder().Build()
	claim(t, c, "first", "*.example.com", "a.example.com", "kept.example.org")
	claim(t, c, "first", "kept.example.org")

	got := claim(t, c, "second", "a.example.com", "kept.example.org")
	if diff := cmp.Diff([]string{"a.example.com"}, got.Granted); diff != "" {
		t.Errorf("granted (-want +got):\n%s", diff)
	}
	for _, owner := range []string{"first", "second", "second"} {
		if err := claims.HostNames.Release(t.Context(), c, owner); err != nil {
			t.Fatal(err)
		}
	}
	if left := books(t, c); len(left) != 0 {
		t.Errorf("an empty book stayed on the host: %v", left)
	}
}

func TestChecksAndRepeatedClaimsWriteNothing(t *testing.T) {
	c := fake.NewClientBuilder().Build()
	claim(t, c, "first", "a.example.com")
	before := books(t, c)

	claim(t, c, "first", "a.example.com")
	claim(t, c, "second", "a.example.com")
	verdict, err := claims.HostNames.Check(t.Context(), c, "second", "b.example.com")
	if err != nil || verdict.Recorded || len(verdict.Granted) != 1 {
		t.Errorf("Check = %+v, %v; want a grant that is not yet recorded", verdict, err)
	}
	if diff := cmp.Diff(before, books(t, c)); diff != "" {
		t.Errorf("the book changed (-before +after):\n%s", diff)
	}
}

func TestOnlyOneOfManyWhoReadTheSameBookWins(t *testing.T) {
	const rivals = 6
	for _, holders := range [][]string{nil, {"bystander"}} {
		store := fake.NewClientBuilder().Build()
		for _, holder := range holders {
			claim(t, store, holder, "other.example.org")
		}
		var allRead, done sync.WaitGroup
		allRead.Add(rivals)
		wins := make(chan string, rivals)
		for i := range rivals {
			waitForAll := sync.OnceFunc(func() { allRead.Done(); allRead.Wait() })
			c := interceptor.NewClient(store, interceptor.Funcs{
				Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
					defer waitForAll()
					return c.Get(ctx, key, o)
				},
			})
			done.Go(func() {
				if owner := fmt.Sprint("rival-", i); len(claim(t, c, owner, "a.example.com").Granted) > 0 {
					wins <- owner
				}
			})
		}
		done.Wait()
		if len(wins) != 1 {
			t.Errorf("with %d other holders, %d rivals won; want 1", len(holders), len(wins))
		}
	}
}

func TestADamagedBookGrantsNothingAndIsLeftAlone(t *testing.T) {
	c := fake.NewClientBuilder().WithObjects(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: claims.Namespace, Name: claims.Targets.Name},
		Data:       map[string]string{"owners.json": `{"cut short`},
	}).Build()
	before := books(t, c)

	if verdict, err := claims.Targets.Claim(t.Context(), c, "first", "key"); err == nil {
		t.Errorf("Claim = %+v; want an error", verdict)
	}
	if diff := cmp.Diff(before, books(t, c)); diff != "" {
		t.Errorf("the book changed (-before +after):\n%s", diff)
	}
}
