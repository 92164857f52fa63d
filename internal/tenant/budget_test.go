package tenant

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

func TestTenantsTogetherHoldNoMoreThanTheBudgetAndASmallOneIsStillSeen(t *testing.T) {
	const flooders, padding = 4, 64 << 10
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var held int64
	for range flooders {
		c, err := open(ctx, serve(t, paged(400, padding)), func(Subject) {})
		if err != nil {
			t.Fatal(err)
		}
		await(t, "a view", func() bool { _, err := c.UnscheduledPods(); return err == nil && !c.ReachableSince().IsZero() })
		pods, _ := c.UnscheduledPods()
		nodes, _, _ := c.nodes.snapshot()
		held += int64(len(pods)+len(nodes)) * padding
	}
	if most := int64(sharedMirrorBytes + 2*flooders*mirrorAllowance); held > most || held < sharedMirrorBytes/2 {
		t.Errorf("they hold %d MiB, want nearly %d", held>>20, most>>20)
	}

	small := connect(t, serve(t, paged(200, 1<<10)))
	await(t, "all 200 Nodes of a small cluster", func() bool { nodes, _ := small.Nodes(); return len(nodes) == 200 })

	stop()
	await(t, "the budget to be given back", func() bool { return mirrorBudget.TryAcquire(sharedMirrorBytes / 2) })
	mirrorBudget.Release(sharedMirrorBytes / 2)
}

func TestWithTheBudgetSpentListsAreReadInSmallPagesAndOnlyLargeAnswersFail(t *testing.T) {
	await(t, "earlier answers to be given back", func() bool { return responseBudget.TryAcquire(sharedResponseBytes) })
	defer responseBudget.Release(sharedResponseBytes)

	if seen, err := listPods(t.Context(), serve(t, paged(600, 5<<10))); err != nil || seen != 600 {
		t.Errorf("saw %d of 600 pods: %v", seen, err)
	}
	for padding, fails := range map[int]bool{3 << 19: false, 3 << 20: true} {
		_, err := kubernetes.NewForConfigOrDie(Bound(serve(t, paged(1, padding)))).CoreV1().Pods("").List(t.Context(), metav1.ListOptions{Limit: 1})
		if tooLarge(err) != fails {
			t.Errorf("an answer of %d KiB gives %v", padding>>10, err)
		}
	}
}
