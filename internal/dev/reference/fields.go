package reference

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// machinery lists the fields that Crossplane documents.
var machinery = []string{
	"spec.deletionPolicy", "spec.managementPolicies", "spec.providerConfigRef", "spec.writeConnectionSecretToRef",
	"status.conditions", "status.lastHandledReconcileAt",
}

func writeFields(page *strings.Builder, root *extv1.JSONSchemaProps) {
	for _, part := range []string{"spec", "status"} {
		if rows := rowsBelow(part, root.Properties[part]); len(rows) > 0 {
			fmt.Fprintf(page, "\n| Field of `%s` | Type | Default | Meaning |\n|---|---|---|---|\n%s", part, strings.Join(rows, ""))
		}
	}
}

// rowsBelow returns a table row for every field under s, depth first.
func rowsBelow(path string, s extv1.JSONSchemaProps) []string {
	if item, suffix := element(s); item != nil {
		return rowsBelow(path+suffix, *item)
	}
	var rows []string
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		field, fieldPath := s.Properties[name], path+"."+name
		if slices.Contains(machinery, fieldPath) {
			continue
		}
		_, shown, _ := strings.Cut(fieldPath, ".")
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s | %s |\n",
			shown, typeName(field), defaultOf(field, slices.Contains(s.Required, name)), meaning(field)))
		rows = append(rows, rowsBelow(fieldPath, field)...)
	}
	return rows
}

// element returns the schema of a list's items or a map's values, and what a
// path writes for one.
func element(s extv1.JSONSchemaProps) (*extv1.JSONSchemaProps, string) {
	switch {
	case s.Items != nil:
		return s.Items.Schema, "[]"
	case s.AdditionalProperties != nil:
		return s.AdditionalProperties.Schema, ".*"
	}
	return nil, ""
}

func typeName(s extv1.JSONSchemaProps) string {
	item, _ := element(s)
	switch {
	case s.XIntOrString:
		return "integer or string"
	case item != nil && s.Type == "array":
		return "list of " + typeName(*item)
	case item != nil:
		return "map of " + typeName(*item)
	case s.Type == "":
		return "any"
	}
	return s.Type
}

func defaultOf(s extv1.JSONSchemaProps, required bool) string {
	switch {
	case s.Default != nil && string(s.Default.Raw) != "{}":
		return code(s.Default.Raw)
	case s.Default == nil && required:
		return "required"
	}
	return ""
}

func meaning(s extv1.JSONSchemaProps) string {
	notes := []string{oneLine(s.Description)}
	if len(s.Enum) > 0 {
		var values []string
		for _, value := range s.Enum {
			values = append(values, code(value.Raw))
		}
		notes = append(notes, "One of "+strings.Join(values, ", ")+".")
	}
	if s.Minimum != nil && s.Maximum != nil {
		notes = append(notes, fmt.Sprintf("From %.0f to %.0f.", *s.Minimum, *s.Maximum))
	}
	for _, limit := range []*int64{s.MaxItems, s.MaxProperties} {
		if limit != nil {
			notes = append(notes, fmt.Sprintf("At most %d.", *limit))
		}
	}
	return strings.TrimSpace(strings.Join(notes, " "))
}

func code(json []byte) string { return "`" + strings.Trim(string(json), `"`) + "`" }

var markdownEscaper = strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`)

// oneLine fits a Go comment into a table cell.
func oneLine(text string) string {
	return markdownEscaper.Replace(strings.Join(strings.Fields(text), " "))
}
