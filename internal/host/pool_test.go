package host

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	clusterinfra "github.com/skerry-dev/skerry/apis/infra/cluster/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/apiserver"
	"github.com/skerry-dev/skerry/test/must"
)

// A fixture's one API server is the provider's own cluster and, through a
// kubeconfig in a Secret, every separate host.
type fixture struct {
	*apiserver.Server
	kube client.Client
}

func TestPool(t *testing.T) {
	log.SetLogger(logr.Discard())
	f := fixture{Server: apiserver.Start(t, apiserver.Host)}
	var err error
	f.kube, err = client.New(f.Config, client.Options{Scheme: NewScheme()})
	must.Succeed(t, err)

	t.Run("each kind of provider config selects its host", f.selectsTheHost)
	t.Run("a bad provider config is an error that names the fix", f.refusesBadConfigs)
	t.Run("new credentials replace the connection and keep its watches", f.followsNewCredentials)
	t.Run("a connection closes once its config has no users", f.closesUnusedConnections)
	t.Run("the cache holds only Skerry's objects, and no join token", f.cachesLittle)
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "default", Name: name} }

// addConfig creates a namespaced ProviderConfig, and a Secret of the same name.
func (f fixture) addConfig(t *testing.T, name string, data map[string][]byte) (*infra.ProviderConfig, *corev1.Secret) {
	secret, config := &corev1.Secret{ObjectMeta: named(name), Data: data}, &infra.ProviderConfig{ObjectMeta: named(name)}
	config.Spec.Credentials = infra.LocalCredentials{
		Source:    xpv2.CredentialsSourceSecret,
		SecretRef: &xpv2.LocalSecretKeySelector{LocalSecretReference: xpv2.LocalSecretReference{Name: name}, Key: "config"},
	}
	must.Succeed(t, errors.Join(f.kube.Create(t.Context(), secret), f.kube.Create(t.Context(), config)))
	return config, secret
}

func userOf(kind, config string) *infra.GPUDevice {
	user := &infra.GPUDevice{ObjectMeta: named("user")}
	user.UID = types.UID(strings.ToLower(kind) + "-" + config)
	user.SetProviderConfigReference(&xpv2.ProviderConfigReference{Kind: kind, Name: config})
	return user
}

func (f fixture) selectsTheHost(t *testing.T) {
	ctx, pool := t.Context(), NewPool(t.Context(), f.kube, f.Config)
	team, _ := f.addConfig(t, "remote", map[string][]byte{"config": f.Kubeconfig})
	remote := infra.ClusterProviderConfigSpec{Credentials: infra.Credentials{Source: xpv2.CredentialsSourceSecret, SecretRef: team.HostKubeconfig()}}
	local := infra.ClusterProviderConfigSpec{Credentials: infra.Credentials{Source: xpv2.CredentialsSourceInjectedIdentity}}
	must.Succeed(t, errors.Join(
		f.kube.Create(ctx, &infra.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: "shared"}, Spec: remote}),
		f.kube.Create(ctx, &infra.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: "local"}, Spec: local}),
		f.kube.Create(ctx, &clusterinfra.ProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: "admins"}, Spec: remote}),
	))
	admins := &clusterinfra.GPUDevice{ObjectMeta: metav1.ObjectMeta{Name: "user", UID: "admins"}}
	admins.SetProviderConfigReference(&xpv2.Reference{Name: "admins"})

	for name, c := range map[string]struct {
		user     resource.Managed
		separate bool
		usage    client.Object
	}{
		"no default config exists":  {userOf("ClusterProviderConfig", "default"), false, nil},
		"the provider's identity":   {userOf("ClusterProviderConfig", "local"), false, &infra.ProviderConfigUsage{}},
		"a ClusterProviderConfig":   {userOf("ClusterProviderConfig", "shared"), true, &infra.ProviderConfigUsage{}},
		"a team's ProviderConfig":   {userOf("ProviderConfig", "remote"), true, &infra.ProviderConfigUsage{}},
		"a cluster-scoped resource": {admins, true, &clusterinfra.ProviderConfigUsage{}},
	} {
		h, err := pool.Connect(ctx, c.user)
		must.Succeed(t, err)
		if h.Separate != c.separate {
			t.Errorf("%s: Separate is %t", name, h.Separate)
		}
		if c.usage != nil {
			must.Succeed(t, f.kube.Get(ctx, client.ObjectKey{Namespace: c.user.GetNamespace(), Name: string(c.user.GetUID())}, c.usage))
		}
	}
	if got := len(pool.Connected()); got != 2 {
		t.Errorf("%d connections are open, want the provider's own and one for the shared Secret", got)
	}
}

func (f fixture) refusesBadConfigs(t *testing.T) {
	pool := NewPool(t.Context(), f.kube, f.Config)
	f.addConfig(t, "no-key", map[string][]byte{"other": f.Kubeconfig})
	f.addConfig(t, "not-yaml", map[string][]byte{"config": []byte("hunter2: [")})
	_, secret := f.addConfig(t, "no-secret", nil)
	must.Succeed(t, f.kube.Delete(t.Context(), secret))
	elsewhere := userOf("ProviderConfig", "no-key")
	elsewhere.Namespace = "kube-public"

	for user, want := range map[*infra.GPUDevice]string{
		userOf("Config", "any"):                   "providerConfigRef.kind",
		userOf("ClusterProviderConfig", "absent"): "providerConfigRef names",
		// Only the cluster-wide default may be absent.
		userOf("ProviderConfig", "default"):   "providerConfigRef names",
		elsewhere:                             "providerConfigRef names",
		userOf("ProviderConfig", "no-secret"): "cannot read the host's kubeconfig",
		userOf("ProviderConfig", "no-key"):    "secretRef.key",
		userOf("ProviderConfig", "not-yaml"):  "not a kubeconfig",
	} {
		if _, err := pool.Connect(t.Context(), user); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q and nothing of the Secret", user.UID, err, want)
		}
	}
	if open := pool.Connected(); len(open) > 0 {
		t.Errorf("%d connections are open", len(open))
	}
}

func (f fixture) followsNewCredentials(t *testing.T) {
	ctx, pool := t.Context(), NewPool(t.Context(), f.kube, f.Config)
	_, secret := f.addConfig(t, "rotated", map[string][]byte{"config": f.Kubeconfig})
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	defer queue.ShutDown()
	must.Succeed(t, pool.Watch(Shared, &corev1.LimitRange{}, &handler.EnqueueRequestForObject{}).Start(ctx, queue))
	first, err := pool.Connect(ctx, userOf("ProviderConfig", "rotated"))
	must.Succeed(t, err)

	secret.Data["config"] = append(slices.Clone(f.Kubeconfig), "# issued again\n"...)
	must.Succeed(t, f.kube.Update(ctx, secret))
	second, err := pool.Connect(ctx, userOf("ProviderConfig", "rotated"))
	must.Succeed(t, err)
	if second == first || first.running.Err() == nil {
		t.Fatal("the connection with the old credentials is still open")
	}
	must.Succeed(t, f.kube.Create(ctx, &corev1.LimitRange{ObjectMeta: named("after")}))
	must.Eventually(t, func() error {
		if queue.Len() == 0 {
			return errors.New("the new connection delivers no event")
		}
		return nil
	})
}

func (f fixture) closesUnusedConnections(t *testing.T) {
	ctx, pool := t.Context(), NewPool(t.Context(), f.kube, f.Config)
	pool.idleTimeout = 50 * time.Millisecond
	config, _ := f.addConfig(t, "short-lived", map[string][]byte{"config": f.Kubeconfig})
	setUsers := func(users int64) {
		config.SetUsers(users)
		must.Succeed(t, f.kube.Status().Update(ctx, config))
	}
	setUsers(1)
	own, err := pool.Own()
	must.Succeed(t, err)
	separate, err := pool.Connect(ctx, userOf("ProviderConfig", config.Name))
	must.Succeed(t, err)
	// Nothing else watches this kind.
	must.Succeed(t, separate.Shared.List(ctx, &corev1.PodTemplateList{}))
	time.Sleep(10 * pool.idleTimeout)
	must.Eventually(t, func() error { return f.hasWatches(ctx, "podtemplates", 1) })

	setUsers(0)
	must.Eventually(t, func() error { return f.hasWatches(ctx, "podtemplates", 0) })
	if open := pool.Connected(); !slices.Equal(open, []*Host{own}) {
		t.Errorf("%d connections are open, want only the provider's own", len(open))
	}

	setUsers(1)
	again, err := pool.Connect(ctx, userOf("ProviderConfig", config.Name))
	must.Succeed(t, err)
	must.Succeed(t, again.Shared.List(ctx, &corev1.PodTemplateList{}))
	must.Eventually(t, func() error { return f.hasWatches(ctx, "podtemplates", 1) })
}

// hasWatches asks the API server how many watches of a resource are open.
func (f fixture) hasWatches(ctx context.Context, resource string, want int) error {
	metrics, err := discovery.NewDiscoveryClientForConfigOrDie(f.Config).RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	line := regexp.MustCompile(`apiserver_longrunning_requests\{.*resource="` + resource + `".*`).Find(metrics)
	if !strings.HasSuffix(string(line), fmt.Sprint("} ", want)) {
		return errors.Join(err, fmt.Errorf("want %d watches, and the server reports %q", want, line))
	}
	return nil
}

func (f fixture) cachesLittle(t *testing.T) {
	ctx := t.Context()
	h, err := NewPool(ctx, f.kube, f.Config).Own()
	must.Succeed(t, err)
	for name, labels := range map[string]map[string]string{
		"foreign": nil, "published": names.ControlPlaneLabels("main"), "cloud-init": names.NodePoolLabels("main", "pool"),
	} {
		secret := &corev1.Secret{ObjectMeta: named(name), Data: map[string][]byte{"key": []byte("value")}}
		secret.Labels = labels
		must.Succeed(t, h.Client.Create(ctx, secret))
	}
	for name, keys := range map[string]int{"published": 1, "cloud-init": 0} {
		secret := &corev1.Secret{}
		must.Eventually(t, func() error { return h.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: name}, secret) })
		if len(secret.Data) != keys {
			t.Errorf("the cache holds %d keys of Secret %s, want %d", len(secret.Data), name, keys)
		}
	}
	foreign := client.ObjectKey{Namespace: "default", Name: "foreign"}
	if err := h.Client.Get(ctx, foreign, &corev1.Secret{}); !apierrors.IsNotFound(err) {
		t.Errorf("reading another's Secret from the cache gives %v", err)
	}
	must.Succeed(t, h.Live.Get(ctx, foreign, &corev1.Secret{}))
}
