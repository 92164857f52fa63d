package pack

const placeholderNote = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-placeholder
data:
  note: This release only stands in for the real chart.
  checksum: {{ toJson .Values | sha256sum | quote }}
`

// Placeholder returns a chart that accepts any values and installs a ConfigMap.
func Placeholder(name, version string) Chart {
	return Chart{Name: name, Version: version, Files: map[string]string{"templates/note.yaml": placeholderNote}}
}
