package network

import (
	"crypto/subtle"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
)

// Door is an HTTP proxy for those who know the password. Given a listener from
// outside the sandbox, it lets them in: it dials from the caller's namespace.
func Door(user *url.Userinfo) http.Handler {
	expected := []byte("Basic " + base64.StdEncoding.EncodeToString([]byte(user.String())))
	relay := &httputil.ReverseProxy{
		Rewrite:       func(*httputil.ProxyRequest) {},
		Transport:     &http.Transport{DisableKeepAlives: true, DialContext: dialer.DialContext},
		FlushInterval: -1,
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch {
		case subtle.ConstantTimeCompare([]byte(req.Header.Get("Proxy-Authorization")), expected) != 1:
			w.Header().Set("Proxy-Authenticate", `Basic realm="sandbox"`)
			http.Error(w, "`skerry-sandbox env` has the password", http.StatusProxyAuthRequired)
		case req.Method == http.MethodConnect:
			tunnel(w, req)
		default:
			relay.ServeHTTP(w, req)
		}
	})
}

func tunnel(w http.ResponseWriter, req *http.Request) {
	target, err := dialer.DialContext(req.Context(), "tcp", req.Host)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer target.Close()
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
	splice(rewired{conn, buffered, conn}, target)
}
