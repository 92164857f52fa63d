//go:build ml

package ml

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
	"github.com/skerry-dev/skerry/test/s3"
)

var vault = programs.Environment{"vault=1.21.4"}

// The servers are a pod of the same cluster, outside the stack's namespace.
const servers = "servers.default.svc"

func TestARunIsLoggedOnExternalBackendsWithLoginsFromVault(t *testing.T) {
	box := harness.Sandbox(t)
	useIngress(t)
	useMLflow(t)
	image{programs: map[string]string{"external-secrets": box.Tool(programs.ExternalSecrets)}, entrypoint: []string{"/external-secrets"}}.
		publish(t, useRealChart(t, "external-secrets").image("image"))
	image{conda: postgreSQL}.publish(t, "sandbox.skerry.dev/postgres:built")
	image{programs: map[string]string{"usr/bin/minio": s3.Program(t, programs.MinIO)}}.publish(t, "sandbox.skerry.dev/minio:built")
	image{programs: map[string]string{"usr/bin/vault": filepath.Join(environment(t, vault), "bin", "vault")}}.publish(t, "sandbox.skerry.dev/vault:built")
	box.PatchCatalog("spec: {ml: {vault: {server: 'https://" + servers + ":8443'}}}")

	authority, err := pki.NewCA("private")
	must.Succeed(t, err)
	site := catalog.Defaults()
	label, value, _ := strings.Cut(site.TrustBundle.Selector, "=")
	harness.NamespaceNamed(t, site.TrustBundle.Namespace).Apply(fmt.Sprintf(
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: private, labels: {%s: %s}}, data: {ca.crt: %q}}", label, value, authority.Cert))

	r, token := newRig(t), rand.Text()
	r.startServers(authority, token)
	r.Apply("{apiVersion: v1, kind: Secret, metadata: {name: vault-token}, stringData: {token: " + token + "}}")
	r.install(fmt.Sprintf(`mlFlow: {enabled: true, %[3]s,
  externalDatabase: {enabled: true, host: %[1]s, database: runs, userDatabase: people,
    starVaultUserSecretPath: "%[2]s/database#username", starVaultPassSecretPath: "%[2]s/database#password"},
  externalS3: {enabled: true, host: %[1]s, port: 9000, bucket: experiments,
    starVaultUserSecretPath: "%[2]s/s3#access", starVaultPassSecretPath: "%[2]s/s3#secret"}}`, servers, site.ML.Vault.Prefix+"/"+r.Name, oneProcess))
	r.skerry("status", "mlcluster/research", "--watch")

	r.step("A client logs a run, though it neither reaches the store nor trusts its authority.")
	c := r.mlflowClient()
	c.logRun()
	c.expectRuns(1)
}

func (r *rig) startServers(authority pki.Pair, teamToken string) {
	server, err := authority.Issue(pki.Subject{Name: "servers", Hosts: []string{servers}})
	must.Succeed(r.t, err)
	pod, err := os.ReadFile("testdata/outside.yaml")
	must.Succeed(r.t, err)
	r.create(
		fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: servers}, stringData: {public.crt: %q, private.key: %q}}", server.Cert, server.Key),
		fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: logins}, stringData: {TEAM: %s, TEAM_TOKEN: %s,
  DATABASE_PASSWORD: "a/b@c:d#e%%f&g h", MINIO_ROOT_USER: tracker, MINIO_ROOT_PASSWORD: "%s/+"}}`, r.Name, teamToken, rand.Text()),
	)
	r.create(strings.Split(string(pod), "\n---\n")...)
}
