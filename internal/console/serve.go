package console

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"net/url"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/skerry-dev/skerry/internal/ops"
)

type server struct {
	login  Login
	secure bool
}

// A visit is one request of a user who has signed in.
type visit struct {
	*http.Request
	viewer
	host *ops.Connection
	// streaming is true while a page is drawn for a browser that already shows it.
	streaming bool
}

// A handler does what a request asks for, and returns the answer.
type handler func(*visit) (*page, error)

// A page is a template with its data, or else a redirect or a download.
type page struct {
	template string
	status   int

	Title, Section string
	Data           any
	// Problem is why the form that was sent has been refused.
	Problem string
	// Live pages are drawn again when something that they read changes, and after refresh.
	Live    bool
	refresh time.Duration

	redirect string
	cookie   *http.Cookie
	download *download
}

type download struct {
	name, kind string
	content    []byte
}

func (s *server) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Request: r, streaming: r.Method == http.MethodGet && r.Header.Get("Accept") == eventStream}
		host, expires, err := s.login.User(r)
		if err != nil {
			s.askToSignIn(w, v)
			return
		}
		if !expires.IsZero() {
			ctx, cancel := context.WithDeadline(r.Context(), expires)
			defer cancel()
			v.Request = r.WithContext(ctx)
		}
		v.host, v.SignsOut = host, s.login.Entry("/") != ""
		if err := v.ParseForm(); err != nil {
			s.write(w, v, notice(http.StatusBadRequest, "The form cannot be read", "Go back, and send less.", err))
		} else if v.streaming {
			stream(w, v, handle)
		} else {
			s.write(w, v, answer(v, handle))
		}
	}
}

// answer turns an error into a page that says what to do.
func answer(v *visit, handle handler) *page {
	var p *page
	err := v.identify()
	if err == nil {
		p, err = handle(v)
	}
	if err == nil {
		return p
	}
	_, missing := errors.AsType[ops.NotFoundError](err)
	_, unreachable := errors.AsType[*url.Error](err)
	switch {
	case kerrors.IsForbidden(err):
		p = notice(http.StatusForbidden, "You have no access to this", "The console acts with your own rights. Ask an admin for the role skerry:team in this namespace.", err)
	case kerrors.IsUnauthorized(err):
		p = notice(http.StatusForbidden, "The host does not accept your login",
			"Your credentials may have expired. If signing in again does not help, an admin must have the host's API trust this identity provider and client.", err)
	case missing || kerrors.IsNotFound(err):
		p, _ = notFound(v)
	case unreachable:
		p = notice(http.StatusBadGateway, "The host does not answer", "Check your network or VPN. This page tries again by itself.", err)
		p.refresh = 3 * time.Second
	default:
		p = notice(http.StatusInternalServerError, "That did not work", "", err)
	}
	p.Live = true
	return p
}

// orShow reports a form's refusal on the page that has the form.
func orShow(act, show handler) handler {
	return func(v *visit) (*page, error) {
		p, refusal := act(v)
		if refusal == nil {
			return p, nil
		}
		p, err := show(v)
		if err == nil {
			p.Problem, p.status = refusal.Error(), http.StatusUnprocessableEntity
		}
		return p, err
	}
}

func forAdmins(handle handler) handler {
	return func(v *visit) (*page, error) {
		if !v.Admin {
			return notice(http.StatusForbidden, "The fleet is for admins", "It takes the right to read the clusters of every namespace. Yours are under Clusters.", nil), nil
		}
		return handle(v)
	}
}

type noticeData struct{ Advice, Detail, Link, LinkText string }

func notice(status int, title, advice string, cause error) *page {
	data := noticeData{Advice: advice, Link: "/", LinkText: "All clusters"}
	if cause != nil {
		data.Detail = cause.Error()
	}
	return &page{template: "notice", status: status, Title: title, Data: data}
}

func notFound(*visit) (*page, error) {
	return notice(http.StatusNotFound, "There is nothing here", "It has been deleted, or the address is misspelt.", nil), nil
}

func (s *server) askToSignIn(w http.ResponseWriter, v *visit) {
	data := noticeData{Advice: `Open the link that "skerry console" printed. Each link works once, so start the command again for another browser.`}
	if entry := s.login.Entry("/"); entry != "" {
		if v.Method == http.MethodGet && !v.streaming {
			http.Redirect(w, v.Request, s.login.Entry(v.URL.RequestURI()), http.StatusSeeOther)
			return
		}
		data = noticeData{Advice: "Your session has ended. To keep what you typed, sign in from another tab, and then reload this one.", Link: entry, LinkText: "Sign in"}
	}
	s.write(w, v, &page{template: "notice", status: http.StatusUnauthorized, Title: "You are not signed in", Data: data})
}

// signedOut does not lead on to the identity provider, which would sign its user in again at once.
func (s *server) signedOut(w http.ResponseWriter, r *http.Request) {
	data := noticeData{Advice: "Your session at the identity provider goes on until you end it there.", Link: "/", LinkText: "Sign in"}
	s.write(w, &visit{Request: r}, &page{template: "notice", Title: "You have signed out", Data: data})
}

func (s *server) write(w http.ResponseWriter, v *visit, p *page) {
	if p.cookie != nil {
		p.cookie.Secure = s.secure
		http.SetCookie(w, p.cookie)
	}
	switch {
	case p.redirect != "":
		http.Redirect(w, v.Request, p.redirect, http.StatusSeeOther)
	case p.download != nil:
		w.Header().Set("Content-Type", p.download.kind)
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": p.download.name}))
		_, _ = w.Write(p.download.content)
	default:
		p.Live = p.Live && v.Method == http.MethodGet
		html, err := draw("layout", v, p)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(max(p.status, http.StatusOK))
		_, _ = w.Write(html)
	}
}
