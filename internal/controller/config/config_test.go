package config

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	clusterinfra "github.com/skerry-dev/skerry/apis/infra/cluster/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/test/apiserver"
	"github.com/skerry-dev/skerry/test/must"
)

type fixture struct {
	kube       client.Client
	hosts      *host.Pool
	kubeconfig []byte
}

func TestProviderConfigs(t *testing.T) {
	log.SetLogger(logr.Discard())
	server := apiserver.Start(t, apiserver.Host)
	mgr, options, err := setup.NewManager(t.Context(), server.Config, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	must.Succeed(t, err)
	must.Succeed(t, errors.Join(Setup(mgr, options, scope.Namespaced), Setup(mgr, options, scope.Cluster), SetupCredentials(mgr, options)))
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(t.Context()) }()
	t.Cleanup(func() { must.Succeed(t, <-stopped) })
	f := fixture{hosts: options.Hosts, kubeconfig: server.Kubeconfig}
	f.kube, err = client.New(server.Config, client.Options{Scheme: mgr.GetScheme()})
	must.Succeed(t, err)

	t.Run("a ProviderConfig and its Secret outlive their user", func(t *testing.T) {
		config := &infra.ProviderConfig{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "team"}}
		config.Spec.Credentials = infra.LocalCredentials{
			Source:    xpv2.CredentialsSourceSecret,
			SecretRef: &xpv2.LocalSecretKeySelector{LocalSecretReference: xpv2.LocalSecretReference{Name: "team"}, Key: "config"},
		}
		f.outlivesItsUser(t, config, namespacedUser("ProviderConfig", config.Name), &infra.ProviderConfigUsage{})
	})
	t.Run("so do a ClusterProviderConfig and its Secret", func(t *testing.T) {
		config := &infra.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: "shared"}, Spec: specFor("shared")}
		f.outlivesItsUser(t, config, namespacedUser("ClusterProviderConfig", config.Name), &infra.ProviderConfigUsage{})
	})
	t.Run("so do a cluster-scoped resource's config and Secret", func(t *testing.T) {
		config := &clusterinfra.ProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: "admins"}, Spec: specFor("admins")}
		user := &clusterinfra.GPUDevice{ObjectMeta: metav1.ObjectMeta{Name: "user"}}
		user.Spec.TargetNamespace, user.Parameters().Model = "default", model
		user.SetProviderConfigReference(&xpv2.Reference{Name: config.Name})
		f.outlivesItsUser(t, config, user, &clusterinfra.ProviderConfigUsage{})
	})
	t.Run("the finalizer follows a config to another Secret", f.followsAnEdit)
}

const model = "nvidia.com/AD102GL_L40S"

func specFor(secret string) infra.ClusterProviderConfigSpec {
	return infra.ClusterProviderConfigSpec{Credentials: infra.Credentials{
		Source:    xpv2.CredentialsSourceSecret,
		SecretRef: &xpv2.SecretKeySelector{SecretReference: xpv2.SecretReference{Namespace: "default", Name: secret}, Key: "config"},
	}}
}

func namespacedUser(kind, config string) *infra.GPUDevice {
	user := &infra.GPUDevice{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: config}}
	user.Parameters().Model = model
	user.SetProviderConfigReference(&xpv2.ProviderConfigReference{Kind: kind, Name: config})
	return user
}

func (f fixture) addSecret(t *testing.T, name string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Data: map[string][]byte{"config": f.kubeconfig}}
	must.Succeed(t, f.kube.Create(t.Context(), secret))
	return secret
}

// use creates a config and a resource, and connects as the resource's controller would.
func (f fixture) use(t *testing.T, config host.Config, user resource.Managed) {
	must.Succeed(t, errors.Join(f.kube.Create(t.Context(), config), f.kube.Create(t.Context(), user)))
	must.Eventually(t, func() error { _, err := f.hosts.Connect(t.Context(), user); return err })
}

func (f fixture) awaitProtected(t *testing.T, secret *corev1.Secret, want bool) {
	t.Helper()
	must.Eventually(t, func() error {
		must.Succeed(t, f.kube.Get(t.Context(), client.ObjectKeyFromObject(secret), secret))
		if slices.Contains(secret.Finalizers, InUse) != want {
			return fmt.Errorf("the Secret %s has the finalizers %v", secret.Name, secret.Finalizers)
		}
		return nil
	})
}

func (f fixture) outlivesItsUser(t *testing.T, config host.Config, user resource.Managed, usage client.Object) {
	ctx, secret := t.Context(), f.addSecret(t, config.GetName())
	f.use(t, config, user)
	f.awaitProtected(t, secret, true)

	must.Succeed(t, errors.Join(f.kube.Delete(ctx, config), f.kube.Delete(ctx, secret)))
	must.Eventually(t, func() error {
		must.Succeed(t, f.kube.Get(ctx, client.ObjectKeyFromObject(config), config))
		if config.GetUsers() != 1 || config.GetCondition("Terminating").Status != corev1.ConditionTrue {
			return fmt.Errorf("the config has %d users, and does not say that they block its deletion", config.GetUsers())
		}
		return nil
	})
	if _, err := f.hosts.Connect(ctx, user); err != nil {
		t.Fatalf("the resource can no longer reach its host, to clean up: %v", err)
	}

	// No garbage collector runs here to delete the usage with its owner.
	usage.SetNamespace(user.GetNamespace())
	usage.SetName(string(user.GetUID()))
	must.Succeed(t, errors.Join(f.kube.Delete(ctx, user), f.kube.Delete(ctx, usage)))
	for _, object := range []client.Object{config, secret} {
		must.Eventually(t, func() error {
			if err := f.kube.Get(ctx, client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
				return errors.Join(err, fmt.Errorf("%T still has the finalizers %v", object, object.GetFinalizers()))
			}
			return nil
		})
	}
}

func (f fixture) followsAnEdit(t *testing.T) {
	before, after := f.addSecret(t, "before"), f.addSecret(t, "after")
	config := &infra.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: "moved"}, Spec: specFor(before.Name)}
	f.use(t, config, namespacedUser("ClusterProviderConfig", config.Name))
	f.awaitProtected(t, before, true)

	edited := config.DeepCopy()
	edited.Spec = specFor(after.Name)
	must.Succeed(t, f.kube.Patch(t.Context(), edited, client.MergeFrom(config)))
	f.awaitProtected(t, after, true)
	f.awaitProtected(t, before, false)
}
