package console

import (
	"net/http"
	"net/url"
	"strings"
)

const (
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

	// maxBody holds the three manifests of the editor's form, each as large as the host stores.
	maxBody = 8 << 20
)

// guard keeps other sites from using the console through its user's browser.
func guard(address *url.URL, next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(next, maxBody))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy":      contentPolicy,
			"X-Content-Type-Options":       "nosniff",
			"Referrer-Policy":              "same-origin",
			"Cross-Origin-Opener-Policy":   "same-origin",
			"Cross-Origin-Resource-Policy": "same-origin",
			"Cache-Control":                "no-store",
		} {
			w.Header().Set(name, value)
		}
		switch {
		case r.URL.Path == "/healthz": // The kubelet asks by the pod's address.
			w.WriteHeader(http.StatusNoContent)
		case !strings.EqualFold(r.Host, address.Host):
			// With DNS rebinding, another site's name leads to this address.
			http.Error(w, "The console answers only at "+address.String(), http.StatusMisdirectedRequest)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
