package usage

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/skerry-dev/skerry/internal/host/accounting"
)

func TestWhatANamespaceBorrowsIsSplitBetweenItsClusters(t *testing.T) {
	got := map[accounting.Item]accounting.Amounts{}
	nodes := []node{{"train", map[string]int64{"a": 4}}, {"train", map[string]int64{"a": 2, "b": 1}}, {"serve", map[string]int64{"a": 2}}, {"serve", nil}}
	charge(got, nodes, func(model string) (int, bool) { return map[string]int{"a": 4}[model], model == "a" })
	want := map[accounting.Item]accounting.Amounts{
		{Cluster: "train", Model: "a"}: {Nodes: 2, Own: 3, Borrowed: 3},
		{Cluster: "train", Model: "b"}: {Own: 1},
		{Cluster: "serve", Model: "a"}: {Nodes: 1, Own: 1, Borrowed: 1},
		{Cluster: "serve"}:             {Nodes: 1},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
