package addon_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	stdlog "log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-containerregistry/pkg/registry"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/addon"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/test/apiserver"
)

// One API server is both the host and every target. It runs no controller, so
// the tests play the part of workloads.
var (
	server *apiserver.Server
	kube   client.Client
	// repository is an OCI repository that the Catalog allows.
	repository string
	// hostRequests holds each request that the provider sent to the host.
	hostRequests requestLog
)

const trustNamespace = "authorities"

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) (err error) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	if server, err = apiserver.New(ctx, apiserver.Host); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	if kube, err = client.New(server.Config, client.Options{Scheme: host.NewScheme()}); err != nil {
		return err
	}
	charts := httptest.NewServer(registry.New(registry.Logger(stdlog.New(io.Discard, "", 0))))
	defer charts.Close()
	repository = "oci://" + charts.Listener.Addr().String() + "/charts"
	if err := kube.Create(ctx, &catalogv1.Catalog{ObjectMeta: metav1.ObjectMeta{Name: catalogv1.Name}, Spec: catalogv1.CatalogSpec{
		AllowedRepositories: []string{repository},
		Mirror:              catalogv1.Mirror{Images: "mirror.example"},
		TrustBundle:         catalogv1.TrustBundle{Namespace: trustNamespace, Selector: "trusted=yes", Key: "ca.crt"},
		Backups:             catalogv1.Backups{CASecretName: "store"},
	}}); err != nil {
		return err
	}

	mgr, err := newProvider(ctx)
	if err != nil {
		return err
	}
	ended := make(chan error)
	go func() { ended <- mgr.Start(ctx) }()
	m.Run()
	stop()
	return <-ended
}

func newProvider(ctx context.Context) (manager.Manager, error) {
	config := rest.CopyConfig(server.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			hostRequests.add(r)
			return next.RoundTrip(r)
		})
	})
	mgr, options, err := setup.NewManager(ctx, config, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		return nil, err
	}
	// No Addon is looked at unless something wakes it.
	options.Resync = time.Hour
	controller := addon.New()
	for _, s := range []scope.Scope{scope.Namespaced, scope.Cluster} {
		if err := errors.Join(s.Index(ctx, mgr.GetFieldIndexer()), controller.Setup(mgr, options, s)); err != nil {
			return nil, err
		}
	}
	return mgr, nil
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

type requestLog struct {
	mu    sync.Mutex
	lines []string
}

func (l *requestLog) add(r *http.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, r.Method+" "+r.URL.Path)
}

// in returns the reads and the writes in a namespace so far, events aside.
func (l *requestLog) in(namespace string) (reads int, writes []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, line := range l.lines {
		switch {
		case !strings.Contains(line, "/namespaces/"+namespace+"/") || strings.Contains(line, "/events"):
		case strings.HasPrefix(line, http.MethodGet):
			reads++
		default:
			writes = append(writes, line)
		}
	}
	return reads, writes
}
