// Package login holds the console's two ways in: a one-time link on the user's
// own machine, and OIDC on the host.
package login

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/skerry-dev/skerry/internal/ops"
)

var errNoSession = errors.New("not signed in")

// A Link lets one browser act with the kubeconfig of whoever started the console.
type Link struct {
	host           *ops.Connection
	address        *url.URL
	token, session string
	used           atomic.Bool
}

// NewLink returns a link to the console at an address.
func NewLink(address *url.URL, host *ops.Connection) *Link {
	return &Link{host: host, address: address, token: rand.Text(), session: rand.Text()}
}

// URL works once, so that a copy in a terminal or in the browser's history lets nobody in.
func (l *Link) URL() string { return l.address.String() + "/login?token=" + l.token }

// cookieName has the port, since a browser shares cookies among all ports of a host.
func (l *Link) cookieName() string { return "skerry-session-" + l.address.Port() }

// Routes serves the link.
func (l *Link) Routes(mux *http.ServeMux) {
	mux.HandleFunc("GET /login", func(w http.ResponseWriter, r *http.Request) {
		if equal(r.FormValue("token"), l.token) && l.used.CompareAndSwap(false, true) {
			http.SetCookie(w, &http.Cookie{Name: l.cookieName(), Value: l.session, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
		}
		http.Redirect(w, r, "/", http.StatusSeeOther)
	})
}

// User returns the kubeconfig's access for the browser that opened the link.
func (l *Link) User(r *http.Request) (*ops.Connection, time.Time, error) {
	if cookie, err := r.Cookie(l.cookieName()); err != nil || !equal(cookie.Value, l.session) {
		return nil, time.Time{}, errNoSession
	}
	return l.host, time.Time{}, nil
}

// Entry is "", as there is no page to sign in on.
func (l *Link) Entry(string) string { return "" }

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
