package cli

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

func TestMLViewShowsAddressesAndEndsAWatchOnlyWhereRetriesCannotHelp(t *testing.T) {
	status := v1alpha1.MLStatus{Phase: v1alpha1.MLError, Warnings: []string{"no logs"}, Components: []v1alpha1.MLComponentStatus{
		{Name: "mlFlow", Reason: "Ready", URL: "https://mlflow.example.com", LoginSecret: "ml-stack/mlflow-login"},
		{Name: "airFlow", Reason: "MissingBackend", Message: "no database"},
	}}
	v := mlView(status)
	v.title = "MLCluster team/ml"
	want := `MLCluster team/ml  Error
├─ mlFlow   Ready           https://mlflow.example.com, login in Secret ml-stack/mlflow-login
└─ airFlow  MissingBackend  no database
Warning: no logs
`
	if diff := cmp.Diff(want, v.String()); diff != "" {
		t.Error(diff)
	}
	if !v.refused {
		t.Error("a watch would wait for a missing backend")
	}
	if status.Components[1].Reason = "Failed"; mlView(status).refused {
		t.Error("a watch would end on a release that is tried again")
	}
}
