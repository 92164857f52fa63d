package helm

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// recordingGrace lets Helm record a failure after an attempt's time is up.
const recordingGrace = 10 * time.Second

// A session is Helm, set up for one attempt on one release.
type session struct {
	Cluster
	want Release

	actions *action.Configuration
	getter  *clientGetter
	// deployed is true once this session has installed or upgraded the release.
	deployed bool
	// renderErr is why our part in rendering failed, without Helm's wrapping.
	renderErr error
}

// begin starts a session, which end must end. Most of Helm takes no context, and
// what does leaves goroutines behind, so the session's transport enforces ctx.
func (c Cluster) begin(ctx context.Context, want Release) (s *session, end func(), err error) {
	transport, err := rest.TransportFor(c.Config)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot connect to the cluster: %w", err)
	}
	requests, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(recordingGrace, cancel) })
	end = func() { stop(); cancel() }

	s = &session{Cluster: c, want: want}
	err = s.configure(ctx, &rest.Config{
		Host:           c.Config.Host,
		Transport:      boundTransport{next: transport, done: requests},
		QPS:            -1,
		WarningHandler: rest.NoWarnings{},
	})
	if err != nil {
		end()
		return nil, nil, fmt.Errorf("cannot set up Helm: %w", err)
	}
	return s, end, nil
}

func (s *session) configure(ctx context.Context, config *rest.Config) (err error) {
	// A request may take as long as the attempt: applying a large CRD is slow.
	s.Client, err = client.New(config, client.Options{Scheme: s.Client.Scheme(), Mapper: s.Client.RESTMapper()})
	if err != nil {
		return err
	}
	core, err := typedcorev1.NewForConfig(config)
	if err != nil {
		return err
	}
	discoverer, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	cached := memory.NewMemCacheClient(discoverer)
	s.getter = &clientGetter{config: config, namespace: s.want.Namespace, discovery: cached, mapper: restmapper.NewDeferredDiscoveryRESTMapper(cached)}

	// Helm's log lines can quote values, which can be secret.
	s.actions = action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	if err := s.actions.Init(s.getter, s.want.Namespace, "secret"); err != nil {
		return err
	}
	s.actions.KubeClient = waitingClient{s.actions.KubeClient, waiter{attempt: ctx, reader: s.Client}}
	s.actions.Releases = storage.Init(driver.NewSecrets(boundedSecrets{core.Secrets(s.want.Namespace)}))
	s.actions.Releases.MaxHistory = keptRevisions
	return nil
}

// boundTransport ends every request, streams too, when done ends.
type boundTransport struct {
	next http.RoundTripper
	done context.Context
}

func (t boundTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := t.done.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(req.Context())
	context.AfterFunc(t.done, cancel)
	return t.next.RoundTrip(req.WithContext(ctx))
}

// clientGetter gives Helm one cluster, and no kubeconfig file to fall back on.
type clientGetter struct {
	config    *rest.Config
	namespace string
	discovery discovery.CachedDiscoveryInterface
	mapper    *restmapper.DeferredDiscoveryRESTMapper
}

func (g *clientGetter) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(g.config), nil }

func (g *clientGetter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return g.discovery, nil
}

func (g *clientGetter) ToRESTMapper() (meta.RESTMapper, error) { return g.mapper, nil }

func (g *clientGetter) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(*clientcmdapi.NewConfig(), &clientcmd.ConfigOverrides{
		ClusterInfo: clientcmdapi.Cluster{Server: g.config.Host},
		Context:     clientcmdapi.Context{Namespace: g.namespace},
	})
}
