package juju

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// constraints returns an application's constraints over those of the machines
// on which it is placed.
func (c *converter) constraints(app application) section {
	var placed []string
	for _, target := range c.list(app.section, "to") {
		if machine, ok := c.machines.fields[target].(map[string]any); ok {
			text, _ := machine["constraints"].(string)
			placed = append(placed, text)
		} else if target != "new" {
			c.note(NotCarried, app.pathOf("to"), "the placement %.100q: each worker is a VM of its own; choose its hosts with hostSelector", target)
		}
	}
	limits := section{path: app.pathOf("constraints"), fields: map[string]any{}}
	if len(placed) > 0 {
		c.parseConstraints(limits, placed[0])
	}
	if len(slices.Compact(placed)) > 1 {
		c.note(Changed, app.pathOf("to"), "its machines differ, and the first one's constraints were used: add a node group for each other size")
	}
	if _, isMapping := app.fields["constraints"].(map[string]any); isMapping {
		maps.Copy(limits.fields, c.section(app.section, "constraints").fields)
	} else {
		c.parseConstraints(limits, c.text(app.section, "constraints"))
	}
	// To Juju, an empty value lifts a constraint.
	maps.DeleteFunc(limits.fields, func(_ string, value any) bool { return value == "" })
	return limits
}

// maxConstraints bounds a text that every worker on one machine reads again.
const maxConstraints = 16 << 10

// A backslash keeps a space within a value.
var constraintWord = regexp.MustCompile(`(\\ |\S)+`)

func (c *converter) parseConstraints(into section, text string) {
	if len(text) > maxConstraints {
		c.fail(into.path, "they are over %d KiB: keep those that size and place the machines", maxConstraints>>10)
		return
	}
	for _, word := range constraintWord.FindAllString(text, -1) {
		key, value, ok := strings.Cut(word, "=")
		if !ok {
			c.fail(into.path, "%q is not of the form name=value, such as mem=4G", word)
		}
		into.fields[key] = strings.ReplaceAll(value, `\ `, " ")
	}
}

func (c *converter) resources(limits section) infra.Resources {
	r := infra.Resources{Memory: c.megabytes(limits, "mem")}
	if text := cmp.Or(c.text(limits, "cores"), c.text(limits, "cpu-cores")); text != "" {
		cores, err := strconv.ParseUint(text, 10, 16)
		if err != nil {
			c.fail(limits.pathOf("cores"), "%q is not a number of cores, such as 4", text)
		} else if cores > 0 {
			r.CPU = resource.NewQuantity(int64(cores), resource.DecimalSI)
		}
	}
	return r
}

// defaultInstanceType is what the schema gives a group that names none.
const defaultInstanceType = "u1.medium"

// unknownSize says so where a worker's size, or its GPUs, are known only to its cloud.
func (c *converter) unknownSize(app application, group string, limits section, known infra.Resources) {
	size, _ := c.catalog.Size(defaultInstanceType, known) // The built-in Catalog has it.
	gets := fmt.Sprintf("so each node gets %s CPU, %s of memory and no GPU: set instanceType and gpus in nodeGroups.%s (\"skerry catalog\" lists the choices)",
		&size.CPU, &size.Memory, group)
	if name := c.text(limits, "instance-type"); name != "" {
		c.note(Changed, limits.pathOf("instance-type"), "the size of a cloud's %.100q cannot be translated, %s", name, gets)
	} else if known.CPU == nil || known.Memory == nil {
		c.note(Changed, app.path, "its constraints leave the cores or the memory to its cloud, %s", gets)
	}
}

var jujuSize = regexp.MustCompile(`^([0-9]{1,7}(?:\.[0-9]+)?)([MGT]?)$`)

// megabytes reads a size as Juju does: in binary units, by default MiB. To Juju,
// zero means no constraint.
func (c *converter) megabytes(limits section, key string) *resource.Quantity {
	text := c.text(limits, key)
	parts := jujuSize.FindStringSubmatch(text)
	if parts == nil {
		if text != "" {
			c.fail(limits.pathOf(key), "%q is not a size, such as 4096M or 4G", text)
		}
		return nil
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // The pattern admits only numbers.
	mebibytes := math.Ceil(number * map[string]float64{"": 1, "M": 1, "G": 1 << 10, "T": 1 << 20}[parts[2]])
	if mebibytes == 0 {
		return nil
	}
	if mebibytes > 1<<30 {
		c.fail(limits.pathOf(key), "%s is above 1024T: check its unit", text)
		return nil
	}
	return resource.NewQuantity(int64(mebibytes)<<20, resource.BinarySI)
}
