package safeyaml

import (
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// An Object is a Kubernetes object from a file.
type Object struct {
	*unstructured.Unstructured

	// Position is where its document starts, as FILE:LINE.
	Position string
}

// ReadObjects returns the Kubernetes objects of a file, or of stdin when the
// path is "-". A List, as kubectl get prints it, gives its items.
func ReadObjects(path string, stdin io.Reader) ([]Object, error) {
	raw, err := ReadFile(path, stdin, MaxFileSize)
	if err != nil {
		return nil, err
	}
	path = Name(path)
	documents, err := decode(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var objects []Object
	for _, d := range documents {
		position := fmt.Sprintf("%s:%d", path, d.line)
		var content any
		if err := json.Unmarshal(d.json, &content); err != nil {
			return nil, fmt.Errorf("%s: %w", position, err)
		}
		if objects, err = appendObjects(objects, content, position); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func appendObjects(objects []Object, content any, position string) ([]Object, error) {
	fields, _ := content.(map[string]any)
	object := &unstructured.Unstructured{Object: fields}
	if object.GetAPIVersion() == "" || object.GetKind() == "" {
		return nil, fmt.Errorf("%s: this is not a Kubernetes object: it needs apiVersion and kind", position)
	}
	items, hasItems := fields["items"].([]any)
	if kind := object.GetKind(); kind != "List" && (!hasItems || !strings.HasSuffix(kind, "List")) {
		if len(objects) == MaxDocuments {
			return nil, fmt.Errorf("%s: %w", position, errTooManyDocuments)
		}
		return append(objects, Object{object, position}), nil
	}
	for _, item := range items {
		var err error
		if objects, err = appendObjects(objects, item, position); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// Write prints values as YAML documents.
func Write[T any](w io.Writer, values ...T) error {
	for _, value := range values {
		data, err := yaml.Marshal(value)
		if err != nil {
			return fmt.Errorf("cannot encode a document: %w", err)
		}
		if _, err := fmt.Fprintf(w, "---\n%s", data); err != nil {
			return err
		}
	}
	return nil
}
