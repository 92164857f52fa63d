package compose

import (
	"bytes"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/types/known/structpb"
)

type fields = map[string]*structpb.Value

func toValue(v any) (*structpb.Value, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return parseValue(data)
}

// parseValue builds the response's form of JSON in one pass. By protojson, or
// by way of plain maps, this step would take most of a call's time.
func parseValue(data []byte) (*structpb.Value, error) {
	return readValue(jsontext.NewDecoder(bytes.NewBuffer(data)))
}

func readValue(d *jsontext.Decoder) (*structpb.Value, error) {
	token, err := d.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return readStruct(d)
	case '[':
		return readList(d)
	case '"':
		return structpb.NewStringValue(token.String()), nil
	case '0':
		return structpb.NewNumberValue(token.Float()), nil
	case 't', 'f':
		return structpb.NewBoolValue(token.Bool()), nil
	default:
		return structpb.NewNullValue(), nil
	}
}

func readStruct(d *jsontext.Decoder) (*structpb.Value, error) {
	members := fields{}
	for {
		token, err := d.ReadToken()
		if err != nil || token.Kind() == '}' {
			return structValue(members), err
		}
		name := token.String()
		if members[name], err = readValue(d); err != nil {
			return nil, err
		}
	}
}

func readList(d *jsontext.Decoder) (*structpb.Value, error) {
	list := &structpb.ListValue{}
	for d.PeekKind() != ']' {
		item, err := readValue(d)
		if err != nil {
			return nil, err
		}
		list.Values = append(list.Values, item)
	}
	_, err := d.ReadToken()
	return structpb.NewListValue(list), err
}

func structValue(members fields) *structpb.Value {
	return structpb.NewStructValue(&structpb.Struct{Fields: members})
}

func textsValue(texts map[string]string) *structpb.Value {
	members := make(fields, len(texts))
	for name, text := range texts {
		members[name] = structpb.NewStringValue(text)
	}
	return structValue(members)
}
