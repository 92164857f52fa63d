package values

import (
	"slices"
	"strings"
)

// openSuffixes end the names of maps that charts pass on whole, so that their
// defaults are examples and not a list of what is understood.
var openSuffixes = []string{
	"labels", "annotations", "selector", "resources", "securitycontext", "affinity",
	"strategy", "probe", "config", "env", "envvars", "args",
}

// Unknown returns, sorted, the dotted keys of override that known lacks. It errs
// on the quiet side: it does not look into lists, global, or a map that is empty
// in known or takes free-form keys.
func Unknown(override, known Values) []string {
	found := slices.DeleteFunc(unknown("", override, known), func(path string) bool {
		return path == "global" || strings.HasPrefix(path, "global.")
	})
	slices.Sort(found)
	return found
}

func unknown(prefix string, override, known Values) []string {
	var found []string
	for key, value := range override {
		model, ok := known[key]
		if !ok {
			found = append(found, prefix+key)
			continue
		}
		child, _ := value.(Values)
		if fields, _ := model.(Values); len(fields) > 0 && !open(key) {
			found = append(found, unknown(prefix+key+".", child, fields)...)
		}
	}
	return found
}

func open(key string) bool {
	key = strings.ToLower(key)
	return slices.ContainsFunc(openSuffixes, func(suffix string) bool { return strings.HasSuffix(key, suffix) })
}
