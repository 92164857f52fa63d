package pack

import "fmt"

const placeholderNote = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-placeholder
data:
  note: This release only stands in for the real chart.
  checksum: {{ toJson .Values | sha256sum | quote }}
`

const placeholderWorkload = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-placeholder
spec:
  selector:
    matchLabels: {placeholder: {{ quote .Release.Name }}}
  template:
    metadata:
      labels: {placeholder: {{ quote .Release.Name }}}
    spec:
      terminationGracePeriodSeconds: 0
      automountServiceAccountToken: false
      containers:
        - name: placeholder
          image: %q
`

// Placeholder returns a chart that accepts any values and installs a ConfigMap.
// With an image, whose own command must keep running, it also runs one pod.
func Placeholder(name, version, image string) Chart {
	files := map[string]string{"templates/note.yaml": placeholderNote}
	if image != "" {
		files["templates/workload.yaml"] = fmt.Sprintf(placeholderWorkload, image)
	}
	return Chart{Name: name, Version: version, Files: files}
}
