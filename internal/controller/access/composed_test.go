package access

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/test/apiserver"
	"github.com/skerry-dev/skerry/test/must"
)

func TestOfAClustersComposedSecretsOnlyTheKubeconfigIsGranted(t *testing.T) {
	log.SetLogger(logr.Discard())
	ctx, server := t.Context(), apiserver.Start(t, apiserver.Host)
	mgr, options, err := setup.NewManager(ctx, server.Config, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	must.Succeed(t, err)
	must.Succeed(t, Setup(mgr, options, scope.Namespaced))
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(ctx) }()
	t.Cleanup(func() { must.Succeed(t, <-stopped) })

	kube, live := mgr.GetClient(), mgr.GetAPIReader()
	paris := []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "KubernetesCluster", Name: "paris", UID: "1", Controller: new(true)}}
	create := func(name string, owners []metav1.OwnerReference) {
		must.Succeed(t, kube.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: name, OwnerReferences: owners, Labels: map[string]string{names.LabelCluster: "paris"},
		}}))
	}
	create("lyon-kubeconfig", paris)
	create("nice-kubeconfig", nil)
	create("paris-kubeconfig", paris)
	awaitReaders := func(want ...rbacv1.Subject) {
		t.Helper()
		must.Succeed(t, wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
			var binding rbacv1.RoleBinding
			err := live.Get(ctx, client.ObjectKey{Namespace: "default", Name: "skerry:secret:paris-kubeconfig"}, &binding)
			return err == nil && slices.Equal(binding.Subjects, want), client.IgnoreNotFound(err)
		}))
	}
	awaitReaders()

	member := rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: "User", Name: "member"}
	team := &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "team"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: TeamRole}, Subjects: []rbacv1.Subject{member},
	}
	must.Succeed(t, kube.Create(ctx, team))
	awaitReaders(member)
	must.Succeed(t, kube.Delete(ctx, team))
	awaitReaders()

	var roles rbacv1.RoleList
	must.Succeed(t, live.List(ctx, &roles, client.InNamespace("default")))
	if len(roles.Items) != 1 || !slices.Equal(roles.Items[0].Rules[0].ResourceNames, []string{"paris-kubeconfig"}) {
		t.Errorf("the roles are %+v", roles.Items)
	}
}
