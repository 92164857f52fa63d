package compose

import (
	"testing"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/skerry-dev/skerry/test/must"
)

func TestWhatEarlierStepsWroteToTheCompositeStays(t *testing.T) {
	for earlierJSON, wantJSON := range map[string]string{
		`{}`: `{"composite": {"ready": "READY_TRUE", "resource": {"status": {"phase": "Ready"}}}}`,
		`{"composite": {"ready": "READY_FALSE", "connectionDetails": {"k": "dg=="},
			"resource": {"metadata": {"labels": {"a": "b"}}, "status": {"phase": "theirs", "cost": 3}}}}`: `{"composite": {"ready": "READY_FALSE", "connectionDetails": {"k": "dg=="},
			"resource": {"metadata": {"labels": {"a": "b"}}, "status": {"phase": "Ready", "cost": 3}}}}`,
	} {
		earlier, want := &fnv1.State{}, &fnv1.State{}
		must.Succeed(t, protojson.Unmarshal([]byte(earlierJSON), earlier))
		must.Succeed(t, protojson.Unmarshal([]byte(wantJSON), want))
		got, err := desired(earlier, &Input{}, Outcome{Ready: true, Status: map[string]string{"phase": "Ready"}})
		must.Succeed(t, err)
		if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
			t.Error(diff)
		}
	}
}
