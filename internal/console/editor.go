package console

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/console/form"
	"github.com/skerry-dev/skerry/internal/ops"
)

const newManifest = `apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: my-cluster
  namespace: %q
spec:
  nodeGroups:
    general:
      minReplicas: 1
      maxReplicas: 4
      roles: [ingress-nginx]
`

// An editor is a manifest beside the form that is drawn from it.
type editor struct {
	form.Form
	Base, Manifest string
	// Shown is the last manifest that could be read, whose values the form has.
	Shown           string
	Unreadable      bool
	Back, ManagedBy string
}

func newCluster(v *visit) (*page, error) {
	if v.teamless() {
		return askForTeam(), nil
	}
	return v.editor(fmt.Sprintf(newManifest, cmp.Or(v.Team, v.host.Namespace, "default")), nil)
}

func editCluster(v *visit) (*page, error) {
	c, err := v.cluster()
	if err != nil {
		return nil, err
	}
	manifest := yamlOf(c.object.Manifest())
	v.Form.Set("base", manifest)
	return v.editor(manifest, nil)
}

func continueDraft(v *visit) (*page, error) { return v.editor(form.Apply(v.Form)) }

func reviewDraft(v *visit) (*page, error) {
	manifest, err := form.Apply(v.Form)
	var change ops.Change
	if err == nil {
		change, err = v.change(manifest)
	}
	verb := "Changes to"
	if change.Base == nil {
		verb = "Create"
	}
	var p *page
	if err == nil {
		p, err = v.review(verb, change, manifest)
	}
	if err != nil {
		return v.editor(manifest, err)
	}
	return p, nil
}

// editor checks a manifest, unless it has been refused already.
func (v *visit) editor(manifest string, refusal error) (*page, error) {
	e := editor{Base: v.FormValue("base"), Manifest: manifest, Shown: manifest, Back: "/"}
	p := &page{template: "editor", Title: "New cluster", Section: "clusters", Data: &e}
	if refusal != nil {
		p.status = http.StatusUnprocessableEntity
	}
	change, err := v.change(manifest)
	if change.Base != nil {
		p.Title, e.Back = "Edit "+change.Base.GetName(), pathOf(change.Base)
		if stored, _ := v.host.Stored(v.Context(), ops.Change{Base: change.Base, Next: change.Base}); stored != nil {
			e.ManagedBy = ops.ManagedBy(stored)
		}
	}
	team := v.Team
	if change.Next != nil {
		team = ops.Written{Unstructured: change.Next}.Owner().Namespace
	}
	if refusal = cmp.Or(refusal, err); refusal == nil {
		refusal = v.host.In(team).Check(v.Context(), change)
	}
	if e.Unreadable = !form.Readable(manifest); e.Unreadable {
		e.Shown = v.FormValue("shown")
	}
	choices, err := v.choices(team)
	if choices.Existing = change.Base != nil; choices.Existing {
		choices.Lowest = catalog.Minor(ops.Written{Unstructured: change.Base}.Text("spec", "version"))
	}
	e.Form = form.Draw(e.Shown, choices, refusal)
	return p, err
}

func (v *visit) choices(team string) (form.Choices, error) {
	menu, err := v.host.In(team).Menu(v.Context())
	choices := form.Choices{Menu: menu, ModelName: modelName, Counted: map[string]form.Count{}}
	// Someone who may not count them still gets the models, without numbers.
	report, _ := v.host.CountGPUs(v.Context(), v.Team)
	for _, row := range report {
		choices.Counted[row.Model] = form.Count{Free: row.Free, Total: row.Total}
	}
	return choices, err
}
