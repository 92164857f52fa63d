package form

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// maxGPUs is the schema's limit for one node.
const maxGPUs = 16

// Apply returns a request's manifest, with the fields that differ from those of the
// manifest that the form was drawn from. Without any, the text is as it was sent.
func Apply(request url.Values) (string, error) {
	manifest := strings.ReplaceAll(request.Get("manifest"), "\r\n", "\n")
	if !request.Has("fields") || !Readable(manifest) || !Readable(request.Get("shown")) {
		return manifest, nil
	}
	shown, _ := parse(request.Get("shown"))
	d, _ := parse(manifest)
	e := edit{document: d, request: request}
	e.apply(fieldsOf(shown))
	if !e.changed {
		return manifest, e.refusal
	}
	text, err := d.text()
	if err != nil {
		return manifest, err
	}
	return text, e.refusal
}

type edit struct {
	document
	request url.Values
	changed bool
	refusal error
}

// sent returns a field's value in the request, and whether the user has changed it.
func (e *edit) sent(f *Field) (string, bool) {
	value := strings.TrimSpace(e.request.Get(f.ID))
	// A browser sends neither a switch that is off nor a disabled field.
	return value, value != f.Value && !f.ReadOnly && (f.Kind == "switch" || e.request.Has(f.ID))
}

func (e *edit) put(value any, path ...string) {
	e.set(value, path...)
	e.changed = true
}

func (e *edit) apply(f Form) {
	plain := slices.Concat([]*Field{f.Name, f.Namespace, f.Version}, f.Addons, f.Options)
	for _, g := range f.Groups {
		plain = append(plain, g.Size, g.Min, g.Max, g.Disk)
	}
	for _, field := range plain {
		if text, changed := e.sent(field); changed {
			e.put(valueOf(field, text), field.path...)
		}
	}
	// An empty policy would switch the site's off.
	if schedule, changed := e.sent(f.Options[0]); changed && schedule == "" && len(e.keys("spec", "backup")) == 0 {
		e.put(nil, "spec", "backup")
	}
	for i, g := range f.Groups {
		if e.request.Get("remove") == strconv.Itoa(i) {
			e.put(nil, g.Name.path...)
			continue
		}
		e.setGPUs(g)
		e.rename(g)
	}
	if e.request.Has("add") {
		name := "workers"
		for i := 2; slices.Contains(e.keys(groupsPath...), name); i++ {
			name = fmt.Sprint("workers-", i)
		}
		e.put(2, slices.Concat(groupsPath, []string{name, "maxReplicas"})...)
	}
}

// valueOf leaves what is no number as text, for the schema to refuse.
func valueOf(f *Field, text string) any {
	number, err := strconv.Atoi(text)
	switch {
	case f.Kind == "switch":
		return text != ""
	case text == "":
		return nil
	case f.Kind == "number" && err == nil:
		return number
	}
	return text
}

func (e *edit) setGPUs(g Group) {
	model, newModel := e.sent(g.Model)
	text, newCount := e.sent(g.GPUs)
	if !newModel && !newCount {
		return
	}
	count, err := strconv.Atoi(cmp.Or(text, "1"))
	switch {
	case model == "":
		e.put(nil, g.Model.path...)
	case err != nil || count < 1 || count > maxGPUs:
		e.refusal = fmt.Errorf("%s: a node takes 1 to %d GPUs", strings.Join(g.GPUs.path, "."), maxGPUs)
	default:
		e.put(slices.Repeat([]map[string]string{{"name": model}}, count), g.Model.path...)
		if g.Model.Value == "" {
			e.put(true, "spec", "addons", "gpuOperator", "enabled") // Without it, no pod gets the GPUs.
		}
	}
}

func (e *edit) rename(g Group) {
	name, changed := e.sent(g.Name)
	groups := e.get(groupsPath...)
	switch i := indexOf(groups, g.Name.Value); {
	case !changed || i < 0:
	case name == "" || indexOf(groups, name) >= 0:
		e.refusal = errors.New(strings.Join(g.Name.path, ".") + ": each group needs a name of its own")
	default:
		key := nodeOf(name)
		groups.Content[i].Value, groups.Content[i].Style, groups.Content[i].Tag, e.changed = key.Value, key.Style, key.Tag, true
	}
}
