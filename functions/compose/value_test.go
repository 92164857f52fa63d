package compose

import (
	"encoding/json"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
)

func FuzzParseValueAgreesWithProtojson(f *testing.F) {
	for _, seed := range []string{
		`{}`, `[]`, `null`, `{"a": {"b": [1, -2.5e3, true, false, null, "", {"c": []}]}, "": "\"\n\u00e9\ud83d\ude00"}`,
		`{"a": 1`, `[1, }`, `{"a": 1, "a": 2}`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := parseValue(data)
		want := &structpb.Value{}
		if json.Valid(data) && want.UnmarshalJSON(data) == nil && (err != nil || !proto.Equal(got, want)) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	})
}
