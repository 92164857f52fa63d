package names_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/skerry-dev/skerry/internal/names"
)

const kind = "KubernetesCluster.skerry.dev"

// Hosts store these names. A release that changed one would orphan what it names.
func TestNamesNeverChange(t *testing.T) {
	owner := names.Owner{Kind: kind, Namespace: "team", Name: "shop"}
	for got, want := range map[string]string{
		owner.ControlPlane():                       "shop-96fcfb279c",
		owner.NodePool("web"):                      "shop-web-823f13be94",
		owner.Addon("cilium"):                      "shop-cilium-bcc1435dba",
		owner.GPUDevice("nvidia.com/AD102GL_L40S"): "shop-ad102gl-l40s-ec247963f7",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEveryAcceptedNameGivesValidAndDistinctChildren(t *testing.T) {
	// Few letters and long runs make equal prefixes and shifted dashes likely.
	labels := rapid.OneOf(rapid.StringMatching(`[a1]([-a.]{0,3}[a1])?`), rapid.StringMatching(`a{58}[-ab]{0,4}[ab]`))
	type identity struct {
		owner names.Owner
		group string
	}
	seen := map[string]identity{}
	for seed := range 3000 {
		id := identity{names.Owner{Kind: kind, Namespace: labels.Example(3 * seed), Name: labels.Example(3*seed + 1)}, labels.Example(3*seed + 2)}
		for name, id := range map[string]identity{id.owner.ControlPlane(): {owner: id.owner}, id.owner.NodePool(id.group): id} {
			if faults := validation.IsDNS1035Label(name); len(faults) > 0 || len(name) > names.MaxLength {
				t.Fatalf("%v gives %q: %s", id, name, strings.Join(faults, "; "))
			}
			if other, taken := seen[name]; taken && other != id {
				t.Fatalf("%v and %v both give %s", id, other, name)
			}
			seen[name] = id
		}
	}
}
