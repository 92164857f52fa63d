// Package manifest reads, edits and writes the objects of a release. It is pure.
package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/safeyaml"
)

// Limits on one release's manifest.
const (
	MaxBytes   = 12 << 20
	MaxObjects = 2000
	// MaxObjectBytes is the most that an API server accepts.
	MaxObjectBytes = 3 << 20
)

// An Object is one document of a manifest.
type Object = unstructured.Unstructured

// Decode reads YAML documents. It skips empty ones and flattens lists.
func Decode(data []byte) ([]*Object, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("they are larger than the limit of %d MiB", MaxBytes>>20)
	}
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(safeyaml.Text(data))))
	var objects []*Object
	for n, expanded := 1, 0; ; n++ {
		doc, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err == nil {
			doc, err = toJSON(doc)
		}
		if err == nil {
			objects, err = appendObjects(objects, doc)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", n, err)
		}
		if expanded += len(doc); expanded > MaxBytes || len(objects) > MaxObjects {
			return nil, fmt.Errorf("they hold more than the limit of %d objects or %d MiB", MaxObjects, MaxBytes>>20)
		}
	}
}

func toJSON(doc []byte) ([]byte, error) {
	if len(doc) > MaxObjectBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxObjectBytes>>20)
	}
	return safeyaml.ToJSON(doc, MaxObjectBytes)
}

func appendObjects(objects []*Object, doc []byte) ([]*Object, error) {
	if string(doc) == "null" {
		return objects, nil
	}
	add := func(item runtime.Object) error {
		o, ok := item.(*Object)
		if !ok || o.GetAPIVersion() == "" || o.GetKind() == "" || (o.GetName() == "" && !IsHook(o)) {
			return errors.New("it needs apiVersion, kind and metadata.name")
		}
		objects = append(objects, o)
		return nil
	}
	// The decoder's own errors quote the document, which may be a Secret.
	decoded, _, err := unstructured.UnstructuredJSONScheme.Decode(doc, nil, nil)
	if list, ok := decoded.(*unstructured.UnstructuredList); ok && err == nil {
		err = list.EachListItem(add)
	} else {
		err = add(decoded)
	}
	return objects, err
}

// Encode writes objects as YAML documents.
func Encode(objects []*Object) (*bytes.Buffer, error) {
	var out bytes.Buffer
	for _, o := range objects {
		doc, err := yaml.Marshal(o.Object)
		if err != nil {
			return nil, fmt.Errorf("cannot encode %s: %w", Name(o), err)
		}
		out.WriteString("---\n")
		out.Write(doc)
	}
	return &out, nil
}

// Name names an object for a message.
func Name(o *Object) string {
	return o.GetKind() + " " + o.GetName()
}

// IsCRD reports whether o is a CustomResourceDefinition.
func IsCRD(o *Object) bool {
	return o.GroupVersionKind().GroupKind().String() == "CustomResourceDefinition.apiextensions.k8s.io"
}

// IsJob reports whether o is a Job.
func IsJob(o *Object) bool {
	return o.GroupVersionKind().GroupKind().String() == "Job.batch"
}

// IsHook reports whether Helm runs o as a hook.
func IsHook(o *Object) bool {
	return o.GetAnnotations()[HookAnnotation] != ""
}
