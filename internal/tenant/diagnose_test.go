package tenant

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

func TestDiagnoseTellsTheWaysThatAnAPIFails(t *testing.T) {
	answering := func(code int) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if code == 0 {
				<-r.Context().Done()
				return
			}
			w.WriteHeader(code)
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	closed, untrusted := httptest.NewServer(nil), httptest.NewTLSServer(nil)
	t.Cleanup(untrusted.Close)
	hangs, refuses, fails := answering(0), answering(http.StatusUnauthorized), answering(http.StatusInternalServerError)
	closed.Close()

	for address, want := range map[string]string{
		closed.URL: "ConnectionRefused", untrusted.URL: "CertificateInvalid", hangs: "Timeout", refuses: "Unauthorized", fails: "ServerError",
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		_, err := (&Cluster{Clientset: kubernetes.NewForConfigOrDie(&rest.Config{Host: address})}).UID(ctx)
		if cancel(); Diagnose(err).Reason != want {
			t.Errorf("%v is %s, want %s", err, Diagnose(err).Reason, want)
		}
	}
}
