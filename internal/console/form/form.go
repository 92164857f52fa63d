// Package form draws a short form from a cluster's manifest, and writes what was
// changed in it back. The manifest is the only state, so fields that the form
// does not know are never lost. It does no I/O.
package form

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Form is a manifest's fields.
type Form struct {
	Name, Namespace, Version *Field
	Groups                   []Group
	Addons, Options          []*Field
	// Faults are the refusals that belong to no field.
	Faults []string
	Valid  bool
}

// A Group is the fields of one node group.
type Group struct {
	Name, Size, Min, Max, Disk, Model, GPUs *Field
}

// A Field is one input.
type Field struct {
	// ID is its name in the request.
	ID, Label, Hint, Value, Placeholder string
	// Kind is text, number, select or switch.
	Kind     string
	Options  []Option
	ReadOnly bool
	Faults   []string

	path []string
}

// An Option is one choice of a field.
type Option struct{ Value, Text string }

var groupsPath = []string{"spec", "nodeGroups"}

var addons = []struct{ key, label, hint string }{
	{"gpuOperator", "GPU Operator", "Gives pods their GPUs"},
	{"kueue", "Kueue", "Queues jobs, and starts gangs whole"},
	{"certManager", "cert-manager", "Issues certificates"},
	{"ingressNginx", "Ingress", "Serves your web applications"},
	{"fluxcd", "Flux", "Applies what Git holds"},
	{"monitoringAgents", "Monitoring", "Collects metrics and logs"},
}

// Draw returns the form of a manifest, with each line of a refusal at its field.
func Draw(manifest string, choices Choices, refusal error) Form {
	d, _ := parse(manifest) // One that cannot be read has empty fields.
	f := fieldsOf(d)
	f.offer(choices)
	if f.Valid = refusal == nil; !f.Valid {
		f.blame(refusal.Error())
	}
	return f
}

func fieldsOf(d document) (f Form) {
	field := func(id, kind, label, hint string, path ...string) *Field {
		value := d.get(path...).Value
		if kind == "switch" && !strings.EqualFold(value, "true") {
			value = ""
		} else if kind == "switch" {
			value = "true"
		}
		return &Field{ID: id, Kind: kind, Label: label, Hint: hint, Value: value, path: path}
	}
	f.Name = field("name", "text", "Name", "", "metadata", "name")
	f.Namespace = field("namespace", "text", "Team", "", "metadata", "namespace")
	f.Version = field("version", "select", "Kubernetes", "", "spec", "version")
	for i, name := range d.keys(groupsPath...) {
		at := func(id, kind, label, placeholder string, key ...string) *Field {
			made := field(fmt.Sprintf("group-%d-%s", i, id), kind, label, "", slices.Concat(groupsPath, []string{name}, key)...)
			made.Placeholder = placeholder
			return made
		}
		g := Group{
			Name: at("name", "text", "Group", ""), Size: at("size", "select", "Size", "", "instanceType"),
			Min: at("min", "number", "Min. nodes", "0", "minReplicas"), Max: at("max", "number", "Max. nodes", "10", "maxReplicas"),
			Disk:  at("disk", "text", "Disk", "20Gi", "ephemeralStorage"),
			Model: at("model", "select", "GPU", "", "gpus"), GPUs: at("gpus", "number", "GPUs per node", "1", "gpus"),
		}
		if disk := at("disk", "text", "Disk", "20Gi", "diskSize"); disk.Value != "" {
			g.Disk = disk // In Cozystack's kind, it wins over ephemeralStorage.
		}
		g.Name.Value = name
		gpus := d.get(g.Model.path...).Content
		for _, gpu := range gpus {
			if at := indexOf(gpu, "name"); at >= 0 {
				model := gpu.Content[at+1].Value
				g.Model.ReadOnly = g.Model.ReadOnly || g.Model.Value != "" && g.Model.Value != model
				g.Model.Value, g.GPUs.Value = model, fmt.Sprint(len(gpus))
			}
		}
		if g.GPUs.ReadOnly = g.Model.ReadOnly || len(gpus) == 0; g.Model.ReadOnly {
			g.Model.Hint = "Its nodes have several models. Change those in the manifest."
		}
		f.Groups = append(f.Groups, g)
	}
	for _, addon := range addons {
		f.Addons = append(f.Addons, field(addon.key, "switch", addon.label, addon.hint, "spec", "addons", addon.key, "enabled"))
	}
	f.Options = []*Field{
		field("backup", "select", "Backups", "", "spec", "backup", "schedule"),
		field("protection", "switch", "Deletion protection", "Refuses deletion while it is on", "spec", "deletionProtection"),
	}
	return f
}

func (f Form) fields() []*Field {
	all := slices.Concat([]*Field{f.Name, f.Namespace, f.Version}, f.Addons, f.Options)
	for _, g := range f.Groups {
		all = append(all, g.Size, g.Min, g.Max, g.Disk, g.Model, g.GPUs, g.Name)
	}
	return all
}

var (
	namedPath = regexp.MustCompile(`\b(spec|metadata)\.[-\w.\[\]]*[\w\]]`)
	// quotedValue is how the API server repeats what was typed.
	quotedValue = regexp.MustCompile(`^Invalid value: ("(\\.|[^"\\])*": |-?\d+: |\{.*\}: )?`)
	brackets    = strings.NewReplacer("[", ".", "]", "")
)

// blame gives each line to the field that it names. A group's own lines stand at its name.
func (f *Form) blame(refusal string) {
	lines := strings.Split(refusal, "\n* ")
	if len(lines) > 1 {
		lines = lines[1:] // The first only says that there are faults.
	}
	for _, line := range lines {
		written := namedPath.FindString(line)
		path, fields := brackets.Replace(written)+".", f.fields()
		if strings.Contains(line, "minReplicas is above") {
			path += "minReplicas." // The rule is the whole group's.
		}
		i := slices.IndexFunc(fields, func(field *Field) bool {
			own := strings.Join(field.path, ".") + "."
			return path == own || strings.HasPrefix(path, own) && strings.HasSuffix(own, ".gpus.")
		})
		if i < 0 || strings.HasPrefix(line, "unknown field") {
			f.Faults = append(f.Faults, line)
			continue
		}
		text := quotedValue.ReplaceAllString(strings.TrimPrefix(line, written+": "), "")
		if strings.Contains(text, "RFC 1123") {
			text = "use lower-case letters, digits and dashes"
		}
		fields[i].Faults = append(fields[i].Faults, cmp.Or(strings.TrimPrefix(text, written+" in body "), line))
	}
}
