package console_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/skerry-dev/skerry/internal/console"
	"github.com/skerry-dev/skerry/internal/dev/hostchart"
	"github.com/skerry-dev/skerry/test/must"
)

func TestTheChartRunsTheCommandWithNoRights(t *testing.T) {
	oidc := map[string]any{"issuer": "https://sso.example.com", "clientID": "skerry", "secretName": "client"}
	values := map[string]any{"version": "v1.2.3", "console": map[string]any{"enabled": true, "host": "skerry.example.com", "oidc": oidc}}
	objects, err := hostchart.Render("../..", "crossplane-system", values)
	must.Succeed(t, err)
	deployment, kubeconfig := &appsv1.Deployment{}, filepath.Join(t.TempDir(), "kubeconfig")
	for _, object := range objects {
		switch object.GetKind() + "/" + object.GetName() {
		case "Deployment/skerry-console":
			must.Succeed(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, deployment, true))
		case "ConfigMap/skerry-console":
			text := object.Object["data"].(map[string]any)["kubeconfig"].(string)
			must.Succeed(t, os.WriteFile(kubeconfig, []byte(text), 0o600))
		}
	}
	pod := deployment.Spec.Template.Spec
	if token := pod.AutomountServiceAccountToken; token == nil || *token || pod.ServiceAccountName != "" {
		t.Error("the pod has credentials of its own")
	}

	var commands struct {
		Console console.Command `cmd:""`
	}
	_, err = kong.Must(&commands).Parse(pod.Containers[0].Args)
	must.Succeed(t, err)
	c := commands.Console
	if c.URL != "https://skerry.example.com" || c.OIDCClientID != "skerry" || len(c.OIDCScopes) != 3 || c.Port != int(pod.Containers[0].Ports[0].ContainerPort) {
		t.Errorf("the command is %+v", c)
	}

	// It reads the chart's kubeconfig, and checks its address before it connects anywhere.
	must.Succeed(t, os.WriteFile(filepath.Join(filepath.Dir(kubeconfig), "ca.crt"), nil, 0o600))
	for address, want := range map[string]string{"http://skerry.example.com": "must start with https://", "https://example.com/skerry": "with no path"} {
		c.Kubeconfig, c.URL = kubeconfig, address
		if err := c.Run(t.Context(), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", address, err, want)
		}
	}

	delete(oidc, "issuer")
	if _, err := hostchart.Render("../..", "crossplane-system", values); err == nil || !strings.Contains(err.Error(), "console.oidc.issuer") {
		t.Errorf("without an issuer: %v", err)
	}
}
