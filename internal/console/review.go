package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/ops"
	"github.com/skerry-dev/skerry/internal/ops/plan"
	"github.com/skerry-dev/skerry/internal/safeyaml"
	"github.com/skerry-dev/skerry/internal/schema"
)

// A review is a change that waits for its user's consent. The browser holds it meanwhile.
type review struct {
	Verb, Name, Team, Back string
	Base, Manifest         string
	Plan                   plan.Plan
	// Installs are the plan's new releases, which share a row, and Changes are the rest.
	Installs []string
	Changes  []plan.Change
	// Theirs is the edit that someone else has made meanwhile.
	Diff, Theirs        []diffLine
	ManagedBy           string
	IsCluster, Restores bool
	Sleeps              bool
}

type diffLine struct{ Kind, Text string }

// review plans a change. Its text is the user's own, if they wrote one.
func (v *visit) review(verb string, change ops.Change, text string) (*page, error) {
	r := review{Verb: verb, Name: change.Next.GetName(), Team: ops.Written{Unstructured: change.Next}.Owner().Namespace, Back: pathOf(change.Next)}
	stored, err := v.host.Stored(v.Context(), change)
	if err != nil {
		return nil, err
	}
	if r.IsCluster = isCluster(change.Next); stored != nil {
		present := ops.Written{Unstructured: stored}.Manifest()
		if r.ManagedBy, r.Theirs = ops.ManagedBy(stored), diff(yamlOf(change.Base), yamlOf(present)); len(r.Theirs) > 0 {
			if change, err = change.Onto(present); err != nil {
				return nil, err
			}
			text = ""
		}
	} else if r.IsCluster {
		r.Back, r.Restores = "/", ops.Written{Unstructured: change.Next}.Text("spec", "restoreFrom", "mode") == "Move"
	}
	if r.Plan, err = v.host.In(r.Team).Preview(v.Context(), change); err != nil {
		return nil, err
	}
	for _, c := range r.Plan.Changes {
		if release, is := strings.CutPrefix(c.Part, "release "); is && c.Action == plan.Create {
			r.Installs = append(r.Installs, release)
		} else {
			r.Changes = append(r.Changes, c)
		}
	}
	r.Base, r.Manifest = yamlOf(change.Base), cmp.Or(text, yamlOf(change.Next))
	r.Diff, r.Sleeps = diff(r.Base, yamlOf(change.Next)), asksForSleep(change.Next) && !asksForSleep(change.Base)
	return &page{template: "review", Title: verb + " " + r.Name, Section: "clusters", Data: r}, nil
}

func applyChange(v *visit) (*page, error) {
	change, err := v.change(v.FormValue("manifest"))
	if err != nil {
		return nil, err
	}
	err = v.host.Commit(v.Context(), change)
	if errors.Is(err, ops.ErrEditedMeanwhile) {
		p, err := v.review("Changes to", change, "")
		if err == nil {
			p.status = http.StatusConflict
		}
		return p, err
	} else if err != nil && isCluster(change.Next) {
		return v.editor(v.FormValue("manifest"), err)
	}
	return &page{redirect: pathOf(change.Next)}, err
}

// change reads a manifest, and the form's base.
func (v *visit) change(manifest string) (change ops.Change, err error) {
	if base := v.FormValue("base"); base != "" {
		if change.Base, err = parseManifest(base); err != nil {
			return change, err
		}
	}
	if change.Next, err = parseManifest(manifest); err != nil {
		return change, err
	}
	variant, known := schema.Find(change.Next.GroupVersionKind().GroupKind())
	if namespaced := variant.Namespaced() || change.Next.GetKind() != variant.Kind; known && namespaced && change.Next.GetNamespace() == "" {
		return change, errors.New("metadata.namespace: name the team's namespace")
	}
	return change, nil
}

func parseManifest(text string) (*unstructured.Unstructured, error) {
	objects, err := safeyaml.ReadObjects(safeyaml.Stdin, strings.NewReader(text))
	if err != nil {
		return nil, errors.New(strings.Replace(err.Error(), "standard input", "the manifest", 1))
	}
	if len(objects) != 1 {
		return nil, fmt.Errorf("the manifest holds %d objects: write exactly one", len(objects))
	}
	return objects[0].Unstructured, nil
}

func yamlOf(object *unstructured.Unstructured) string {
	if object == nil {
		return ""
	}
	text, _ := yaml.Marshal(object.Object) // What was decoded from JSON always encodes.
	return string(text)
}

func isCluster(object *unstructured.Unstructured) bool {
	variant, _ := schema.Find(object.GroupVersionKind().GroupKind())
	return variant.Source == schema.SourceCluster
}

func asksForSleep(object *unstructured.Unstructured) bool {
	if object == nil {
		return false
	}
	asleep, _, _ := unstructured.NestedBool(object.Object, "spec", "hibernation", "enabled")
	return asleep
}

// pathOf is the page that shows a cluster or an ML stack.
func pathOf(object *unstructured.Unstructured) string {
	w := ops.Written{Unstructured: object}
	if isCluster(object) {
		return clusterPath(w.Owner().Namespace, w.GetKind(), w.GetName())
	}
	team, name, kind := targetOf(w)
	if name == "" {
		return "/ml"
	}
	return clusterPath(team, kind, name) + "/ml"
}

// diff returns the lines that differ, with some around them.
func diff(before, after string) (lines []diffLine) {
	if before == after {
		return nil
	}
	split := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }) }
	a, b := split(before), split(after)
	add := func(kind string, texts ...string) {
		for _, text := range texts {
			lines = append(lines, diffLine{kind, text})
		}
	}
	for i, hunk := range difflib.NewMatcher(a, b).GetGroupedOpCodes(4) {
		if i > 0 {
			add("gap", "⋯")
		}
		for _, op := range hunk {
			if op.Tag == 'e' {
				add("same", a[op.I1:op.I2]...)
			} else {
				add("removed", a[op.I1:op.I2]...)
				add("added", b[op.J1:op.J2]...)
			}
		}
	}
	return lines
}
