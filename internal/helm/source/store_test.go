package source

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// repository serves the chart app, to one user, over TLS.
func repository(t *testing.T, archive, location string) (chart Chart, access Access, requests *atomic.Int32) {
	requests = &atomic.Int32{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if user, password, _ := r.BasicAuth(); user != "team" || password != "secret" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.URL.Path == "/index.yaml" {
			_, _ = fmt.Fprintf(w, "entries:\n  app:\n  - version: 1.0.0\n    digest: %s\n    urls: [%q]\n  other:\n  - version: 2.0.0\n", sum([]byte("chart")), location)
		} else {
			_, _ = io.WriteString(w, archive)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return Chart{Repository: server.URL, Name: "app", Version: "1.0.0"}, Access{Username: "team", Password: "secret", CA: string(authority)}, requests
}

func TestAChartIsDownloadedOnceAndOnlyForItsOwners(t *testing.T) {
	chart, access, requests := repository(t, "chart", "app.tgz")
	var store Store
	for range 3 {
		if got, err := store.Chart(t.Context(), chart, access); err != nil || string(got) != "chart" {
			t.Fatalf("got %q, %v", got, err)
		}
	}
	if got := requests.Load(); got != 2 {
		t.Errorf("the repository got %d requests, want one for the index and one for the chart", got)
	}
	if _, err := store.Chart(t.Context(), chart, Access{CA: access.CA}); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("without credentials: %v, want the repository's refusal", err)
	}
}

func TestCredentialsStayWithTheirRepository(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("another server got the credentials")
		}
		_, _ = io.WriteString(w, "chart")
	}))
	defer elsewhere.Close()
	chart, access, _ := repository(t, "", elsewhere.URL+"/app.tgz")
	if _, err := new(Store).Chart(t.Context(), chart, access); err != nil {
		t.Error(err)
	}
}

func TestABadDownloadSaysWhatIsWrong(t *testing.T) {
	for want, c := range map[string]struct{ archive, name, version string }{
		"checksum":        {"tampered", "app", "1.0.0"},
		"limit of 8 MiB":  {strings.Repeat("x", MaxChartBytes+1), "app", "1.0.0"},
		"no such version": {"chart", "app", "2.0.0"},
		"no such chart":   {"chart", "absent", "1.0.0"},
	} {
		chart, access, _ := repository(t, c.archive, "app.tgz")
		chart.Name, chart.Version = c.name, c.version
		if _, err := new(Store).Chart(t.Context(), chart, access); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnUnlistedSourceMustBePublic(t *testing.T) {
	chart, access, requests := repository(t, "chart", "app.tgz")
	access.PublicOnly = true
	if _, err := new(Store).Chart(t.Context(), chart, access); !errors.Is(err, ErrNotPublic) || requests.Load() != 0 {
		t.Errorf("got %v after %d requests, want a refusal before any", err, requests.Load())
	}
}

func TestAnIndexPastALimitIsNotParsed(t *testing.T) {
	for want, index := range map[string]string{
		"limit of 6 MiB": "entries:\n  app:\n  - description: " + strings.Repeat("x", maxParsedBytes),
		"aliases expand": "a: &a " + strings.Repeat("x", 8<<10) + "\nb: [" + strings.Repeat("*a,", 1<<10) + "]",
	} {
		if _, err := find([]byte(index), Chart{Name: "app"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
