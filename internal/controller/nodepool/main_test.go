package nodepool_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/yaml"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/nodepool"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/test/apiserver"
)

// The tests share a host, a tenant and the controller. Each plays KubeVirt and
// the kubelets for its own pools.
var (
	hostAPI, tenantAPI client.Client
	tenantServer       *apiserver.Server
	writes             = &writeLog{}
)

const testCatalog = `
metadata: {name: default}
spec:
  nodes: {tokenLifetime: 4s}
  gpus:
    nvidia.com/AD102GL_L40S: {limits: {capped: 3}}
`

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (code int, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	hostServer, err := apiserver.New(ctx, apiserver.Host)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, hostServer.Stop()) }()
	if tenantServer, err = apiserver.New(ctx, apiserver.Bare, "--enable-bootstrap-token-auth=true"); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, tenantServer.Stop()) }()
	defer cancel()

	var hostErr, tenantErr error
	hostAPI, hostErr = client.New(hostServer.Config, client.Options{Scheme: host.NewScheme()})
	tenantAPI, tenantErr = client.New(tenantServer.Config, client.Options{})
	site := &catalogv1.Catalog{}
	if err := errors.Join(hostErr, tenantErr, yaml.UnmarshalStrict([]byte(testCatalog), site)); err != nil {
		return 0, err
	}
	if err := errors.Join(hostAPI.Create(ctx, site), startController(ctx, hostServer.Config)); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

func startController(ctx context.Context, config *rest.Config) error {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return loggedTransport{next} })
	mgr, options, err := setup.NewManager(ctx, config, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	add := nodepool.Setup()
	for _, s := range []scope.Scope{scope.Namespaced, scope.Cluster} {
		if err := errors.Join(s.Index(ctx, mgr.GetFieldIndexer()), add(mgr, options, s)); err != nil {
			return err
		}
	}
	go func() {
		if err := mgr.Start(ctx); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}()
	return nil
}

// A writeLog holds the controller's writes to the host, but for events.
type writeLog struct {
	mu    sync.Mutex
	paths []string
}

func (l *writeLog) in(namespace string) (paths []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, path := range l.paths {
		if strings.Contains(path, "/namespaces/"+namespace+"/") || strings.Contains(path, "/nodepools/"+namespace+"-") {
			paths = append(paths, path)
		}
	}
	return paths
}

type loggedTransport struct{ next http.RoundTripper }

func (t loggedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/events") {
		writes.mu.Lock()
		writes.paths = append(writes.paths, r.Method+" "+r.URL.Path)
		writes.mu.Unlock()
	}
	return t.next.RoundTrip(r)
}
