package compose

import (
	"encoding/json"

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

func parseValue(data []byte) (*structpb.Value, error) {
	value := &structpb.Value{}
	return value, value.UnmarshalJSON(data)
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
