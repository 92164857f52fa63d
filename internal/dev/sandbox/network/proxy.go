package network

import (
	"context"
	"crypto/subtle"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
)

// Proxy is an HTTP proxy that asks for a password. It dials from the caller's
// network namespace, so on a listener from outside it leads into the sandbox.
func Proxy(user *url.Userinfo) http.Handler {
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
			connectHandler(dialer.DialContext).ServeHTTP(w, req)
		default:
			relay.ServeHTTP(w, req)
		}
	})
}

// connectHandler serves CONNECT requests with the connections that dial makes.
func connectHandler(dial func(ctx context.Context, network, address string) (net.Conn, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		target, err := dial(req.Context(), "tcp", req.Host)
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
	})
}
