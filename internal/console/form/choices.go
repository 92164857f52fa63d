package form

import (
	"fmt"
	"slices"

	"github.com/skerry-dev/skerry/internal/ops"
)

// Choices are what a form offers.
type Choices struct {
	ops.Menu
	// Counted holds the GPU models that the user knows the numbers of.
	Counted   map[string]Count
	ModelName func(string) string
	// Existing clusters keep their names, and go below no Lowest version.
	Existing bool
	Lowest   string
}

// A Count is the GPUs of one model.
type Count struct{ Free, Total int64 }

func (f *Form) offer(c Choices) {
	f.Name.ReadOnly, f.Namespace.ReadOnly = c.Existing, c.Existing
	unset := "As it runs now"
	for _, v := range slices.Backward(c.Versions) {
		if v.Default && !c.Existing {
			unset = "Default (" + v.Name + ")"
		}
		if text := v.Patch; v.Name >= c.Lowest {
			if v.Deprecated {
				text += ", deprecated"
			}
			f.Version.Options = append(f.Version.Options, Option{v.Name, text})
		}
	}
	f.Version.Options = slices.Insert(f.Version.Options, 0, Option{"", unset})

	sizes, models := []Option{{"", "Default (u1.medium)"}}, []Option{{"", "None"}}
	for _, s := range c.InstanceTypes {
		sizes = append(sizes, Option{s.Name, fmt.Sprintf("%s · %s CPU, %s", s.Name, &s.CPU, &s.Memory)})
	}
	for _, gpu := range c.GPUs {
		models = append(models, Option{gpu.Name, c.describe(gpu)})
	}
	for _, g := range f.Groups {
		g.Size.Options, g.Model.Options = sizes, models
	}
	f.Options[0].Options = []Option{{"", "As the site decides"}, {"0 3 * * *", "Every night"}, {"0 3 * * SUN", "Every Sunday"}}

	// A value that was typed in the manifest is shown, though it is not on offer.
	for _, field := range f.fields() {
		if field.Kind == "select" && !slices.ContainsFunc(field.Options, func(o Option) bool { return o.Value == field.Value }) {
			field.Options = append(slices.Clone(field.Options), Option{field.Value, field.Value})
		}
	}
}

func (c Choices) describe(gpu ops.MenuGPU) string {
	text := c.ModelName(gpu.Name)
	count, counted := c.Counted[gpu.Name]
	if !counted {
		for _, host := range c.Hosts {
			for name, total := range host.Total {
				if free := host.Free[name]; string(name) == gpu.Name {
					count, counted = Count{count.Free + free.Value(), count.Total + total.Value()}, true
				}
			}
		}
	}
	if counted {
		text += fmt.Sprintf(" · %d of %d free", count.Free, count.Total)
	} else {
		text += " · not counted yet"
	}
	if gpu.Guarantee > 0 {
		text += fmt.Sprintf(", %d guaranteed", gpu.Guarantee)
	}
	if gpu.Cap != nil {
		text += fmt.Sprintf(", at most %d", *gpu.Cap)
	}
	return text
}
