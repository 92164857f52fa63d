package safeyaml

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Charts, their output and their values are written for Helm, which lets a key
// repeat. So these are read by the decoder that Helm uses, once they are measured.

// Unmarshal decodes one document by the JSON tags of into.
func Unmarshal(data []byte, limit int, into any) error {
	err := Check(data, limit)
	if err == nil {
		err = explain(yaml.Unmarshal(data, into), data)
	}
	return err
}

// ToJSON converts one document.
func ToJSON(data []byte, limit int) ([]byte, error) {
	if err := Check(data, limit); err != nil {
		return nil, err
	}
	converted, err := yaml.YAMLToJSON(data)
	return converted, explain(err, data)
}

// AllToJSON converts each document. An empty one gives no bytes.
func AllToJSON(data []byte, limit int) ([]json.RawMessage, error) {
	if err := Check(data, limit); err != nil {
		return nil, err
	}
	var documents []json.RawMessage
	for decoder := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(data)); ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, explain(err, data)
		}
		documents = append(documents, raw)
	}
}
