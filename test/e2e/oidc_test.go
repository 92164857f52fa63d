package e2e

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

var base64URL = base64.RawURLEncoding.EncodeToString

// An issuer is an identity provider inside the sandbox.
type issuer struct {
	url string
	key *rsa.PrivateKey
}

func serveIssuer(t *testing.T) issuer {
	box := harness.Sandbox(t)
	listener := box.Listen()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must.Succeed(t, err)
	ca, err := pki.NewCA("issuer")
	must.Succeed(t, err)
	pair, err := ca.Issue(pki.Subject{Name: "issuer", Hosts: []string{"127.0.0.1"}})
	must.Succeed(t, err)
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	must.Succeed(t, err)
	box.Trust(ca.Cert)

	i, pages := issuer{"https://" + listener.Addr().String(), key}, http.NewServeMux()
	for path, page := range map[string]string{
		"/.well-known/openid-configuration": fmt.Sprintf(`{"issuer": %q, "jwks_uri": "%[1]s/keys"}`, i.url),
		"/keys":                             fmt.Sprintf(`{"keys": [{"kty": "RSA", "alg": "RS256", "e": "AQAB", "n": %q}]}`, base64URL(key.N.Bytes())),
	} {
		pages.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, page) })
	}
	server := &http.Server{Handler: pages, TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}}}
	go func() { _ = server.ServeTLS(listener, "", "") }()
	t.Cleanup(func() { _ = server.Close() })
	return i
}

// login connects with a token for a member of one team, and with nothing else.
func (i issuer) login(t *testing.T, cluster *harness.API, audience, team string) *harness.API {
	claims := fmt.Appendf(nil, `{"iss": %q, "aud": %q, "exp": %d, "sub": "1", "name": "someone", "teams": [%q]}`, i.url, audience, time.Now().Add(time.Hour).Unix(), team)
	signed := base64URL([]byte(`{"alg": "RS256"}`)) + "." + base64URL(claims)
	sum := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, i.key, crypto.SHA256, sum[:])
	must.Succeed(t, err)

	config := rest.AnonymousClientConfig(cluster.Config)
	config.BearerToken = signed + "." + base64URL(signature)
	api, err := harness.NewAPI(config)
	must.Succeed(t, err)
	return api
}

func TestAnOIDCTokenSignsInWithItsGroupsRoleAndNoMore(t *testing.T) {
	parallel(t)
	ctx, id, ns := t.Context(), serveIssuer(t), harness.Namespace(t)
	cluster := ns.Cluster("demo", fmt.Sprintf(`
nodeGroups: {md0: {maxReplicas: 0}}
controlPlane:
  oidc: {issuerURL: %q, clientID: kubectl, usernameClaim: name, groupsClaim: teams, groups: [{name: devs, clusterRole: view}]}`, id.url))
	tenant := ns.Tenant("demo")

	developer, self := id.login(t, tenant, "kubectl", "devs"), &authenticationv1.SelfSubjectReview{}
	harness.Eventually(t, "the group to have its role", func() error { return developer.List(ctx, &corev1.PodList{}) })
	if err := developer.Create(ctx, self); err != nil || self.Status.UserInfo.Username != "oidc:someone" {
		t.Errorf("the user is %+v (%v)", self.Status.UserInfo, err)
	}
	if err := forbidden(developer.List(ctx, &corev1.SecretList{})); err != nil {
		t.Errorf("a read beyond the role: %v", err)
	}
	if err := forbidden(id.login(t, tenant, "kubectl", "system:masters").List(ctx, &corev1.PodList{})); err != nil {
		t.Errorf("a read by a group that is named like Kubernetes' own: %v", err)
	}
	if _, err := id.login(t, tenant, "another-app", "devs").Clientset.Discovery().ServerVersion(); !kerrors.IsUnauthorized(err) {
		t.Errorf("a token for another client: %v", err)
	}

	t.Log("Without controlPlane.oidc, the issuer is no longer trusted.")
	ns.Patch(cluster, "spec: {controlPlane: {oidc: null}}")
	harness.Eventually(t, "the token to be refused", func() error {
		if _, err := id.login(t, tenant, "kubectl", "devs").Clientset.Discovery().ServerVersion(); !kerrors.IsUnauthorized(err) {
			return fmt.Errorf("the API answers with the error %w", err)
		}
		return nil
	})
}
