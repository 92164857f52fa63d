package login

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"k8s.io/client-go/rest"

	"github.com/skerry-dev/skerry/internal/ops"
)

// loginTime is how long someone may take at the identity provider.
const loginTime = 15 * time.Minute

// OIDCConfig names an identity provider that the host's API trusts too.
type OIDCConfig struct {
	Issuer, ClientID, ClientSecret string
	Scopes                         []string
	// Client reaches the provider.
	Client *http.Client
}

// OIDC signs people in, and shows their own ID token to the host. The token
// stays in their browser, so replicas share nothing and a restart signs nobody out.
type OIDC struct {
	oauth    oauth2.Config
	verifier *oidc.IDTokenVerifier
	client   *http.Client
	host     *rest.Config
	jar      jar
}

// NewOIDC reads the provider's discovery document. Any credentials for the host are dropped.
func NewOIDC(ctx context.Context, address *url.URL, config OIDCConfig, host *rest.Config) (*OIDC, error) {
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, config.Client), config.Issuer)
	if err != nil {
		return nil, fmt.Errorf("cannot read the identity provider's settings: %w", err)
	}
	return &OIDC{
		oauth: oauth2.Config{
			ClientID: config.ClientID, ClientSecret: config.ClientSecret, Endpoint: provider.Endpoint(),
			RedirectURL: address.String() + "/login/callback", Scopes: append([]string{oidc.ScopeOpenID}, config.Scopes...),
		},
		verifier: provider.Verifier(&oidc.Config{ClientID: config.ClientID}),
		client:   config.Client, host: rest.AnonymousClientConfig(host), jar: jar{secure: address.Scheme == "https"},
	}, nil
}

// Routes serves the authorization code flow, with PKCE.
func (o *OIDC) Routes(mux *http.ServeMux) {
	mux.HandleFunc("GET /login", o.begin)
	mux.HandleFunc("GET /login/callback", func(w http.ResponseWriter, r *http.Request) {
		if err := o.finish(w, r); err != nil {
			http.Error(w, "You could not be signed in: "+err.Error()+".\nOpen the console's address to try again.", http.StatusUnauthorized)
		}
	})
	mux.HandleFunc("POST /logout", func(w http.ResponseWriter, r *http.Request) {
		_ = o.jar.put(w, "session", "", time.Time{}) // Nothing always fits.
		http.Redirect(w, r, "/signed-out", http.StatusSeeOther)
	})
}

// Entry starts a login.
func (o *OIDC) Entry(path string) string { return "/login?next=" + url.QueryEscape(path) }

// User returns the access of the request's ID token.
func (o *OIDC) User(r *http.Request) (*ops.Connection, time.Time, error) {
	raw := o.jar.get(r, "session")
	token, err := o.verifier.Verify(r.Context(), raw)
	if err != nil {
		return nil, time.Time{}, errors.Join(errNoSession, err)
	}
	config := rest.CopyConfig(o.host)
	config.BearerToken = raw
	host, err := ops.Connect(config, "")
	return host, token.Expiry, err
}

func (o *OIDC) begin(w http.ResponseWriter, r *http.Request) {
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	attempt := url.Values{"state": {state}, "nonce": {nonce}, "verifier": {verifier}, "next": {r.FormValue("next")}}
	if err := o.jar.put(w, "login", attempt.Encode(), time.Now().Add(loginTime)); err != nil {
		http.Error(w, "The address is too long.", http.StatusRequestURITooLong)
		return
	}
	http.Redirect(w, r, o.oauth.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)), http.StatusSeeOther)
}

func (o *OIDC) finish(w http.ResponseWriter, r *http.Request) error {
	attempt, _ := url.ParseQuery(o.jar.get(r, "login"))
	if state := attempt.Get("state"); state == "" || !equal(state, r.FormValue("state")) {
		return errors.New("this login was not started in this tab, or took too long")
	}
	if refusal := cmp.Or(r.FormValue("error_description"), r.FormValue("error")); refusal != "" {
		return fmt.Errorf("the identity provider says %.300q", refusal)
	}
	tokens, err := o.oauth.Exchange(oidc.ClientContext(r.Context(), o.client), r.FormValue("code"), oauth2.VerifierOption(attempt.Get("verifier")))
	if refusal, refused := errors.AsType[*oauth2.RetrieveError](err); refused {
		// Its own text may quote the client's secret.
		return fmt.Errorf("the identity provider refuses the code with %q: an admin must check the client's ID and secret", refusal.ErrorCode)
	} else if err != nil {
		return err
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := o.verifier.Verify(r.Context(), raw)
	if err != nil {
		return err
	}
	if !equal(token.Nonce, attempt.Get("nonce")) {
		return errors.New("the ID token is that of another login")
	}
	if err := errors.Join(o.jar.put(w, "session", raw, token.Expiry), o.jar.put(w, "login", "", time.Time{})); err != nil {
		return fmt.Errorf("your ID token is too large, so an admin must have the provider send fewer groups: %w", err)
	}
	http.Redirect(w, r, localPath(attempt.Get("next")), http.StatusSeeOther)
	return nil
}

// localPath keeps a link to the login from leading to another site.
func localPath(next string) string {
	u, err := url.ParseRequestURI(next)
	if err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(u.Path, "//") || strings.Contains(u.Path, `\`) {
		return "/"
	}
	return u.RequestURI()
}
