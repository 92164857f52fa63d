package kubeconfig_test

import (
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/internal/kubeconfig"
)

const token = "s3cr3t"

func config(cluster, user string) []byte {
	return []byte(`{apiVersion: v1, kind: Config, current-context: c,
  contexts: [{name: c, context: {cluster: c, user: u}}],
  clusters: [{name: c, cluster: {server: "https://127.0.0.1:6443", ` + cluster + `}}],
  users: [{name: u, user: {token: ` + token + `, ` + user + `}}]}`)
}

func TestASelfContainedKubeconfigIsRead(t *testing.T) {
	settings, err := kubeconfig.Parse(append([]byte("\ufeff# saved on Windows\r\n"), config("", "")...))
	if err != nil || settings.Host != "https://127.0.0.1:6443" || settings.BearerToken != token {
		t.Errorf("got %v, %v", settings, err)
	}
}

func TestAKubeconfigThatReachesOutwardIsRefused(t *testing.T) {
	for want, data := range map[string][]byte{
		"exec plugin":           config("", "exec: {command: login, apiVersion: client.authentication.k8s.io/v1}"),
		"auth-provider":         config("", "auth-provider: {name: oidc}"),
		"client-certificate":    config("", "client-certificate: tls.crt"),
		"client-key":            config("", "client-key: tls.key"),
		"tokenFile":             config("", "tokenFile: token"),
		"certificate-authority": config("certificate-authority: ca.crt", ""),
		"not a kubeconfig":      []byte("users: " + token),
		"current-context":       nil,
		"over 256 KiB":          config("", "username: &a "+strings.Repeat("x", 1<<10)+", as-groups: ["+strings.Repeat("*a,", 256)+"]"),
		"KiB":                   make([]byte, kubeconfig.MaxSize+1),
	} {
		if _, err := kubeconfig.Parse(data); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token) {
			t.Errorf("got %v, want an error that holds %q and no token", err, want)
		}
	}
}
