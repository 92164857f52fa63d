package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

func TestFleetKubeconfigsAreBoundedRevocableAndAudited(t *testing.T) {
	parallel(t)
	box, ns := harness.Sandbox(t), harness.Namespace(t)
	r := newWorkerRig(t, ns, "controlPlane: {audit: {level: Request}}\n"+singleNode)
	r.WaitReady(r.cluster)
	connect := func(kubeconfig string) *harness.API {
		config, err := clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
		r.must(err)
		api, err := harness.NewAPI(config)
		r.must(err)
		return api
	}
	reads := func(api *harness.API) error {
		_, err := api.Clientset.CoreV1().Pods(metav1.NamespaceAll).List(t.Context(), metav1.ListOptions{})
		return err
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "audited"}, StringData: map[string]string{"key": "never-logged"}}

	t.Log("A viewer reads and cannot write, until that is revoked.")
	viewer := connect(r.skerry("", "kubeconfig", "demo", "--role", "view"))
	harness.Eventually(t, "the viewer to read", func() error { return reads(viewer) })
	r.must(forbidden(viewer.Create(t.Context(), secret.DeepCopy())))
	r.must(harness.Host().As(t, "dev").DeleteAllOf(t.Context(), &v1alpha1.ClusterAccess{}, client.InNamespace(ns.Name)))
	harness.Eventually(t, "the revocation", func() error { return forbidden(reads(viewer)) })

	t.Log("An editor's write is logged in its own name, without the Secret's contents.")
	editor := connect(r.skerry("", "kubeconfig", "demo", "--role", "edit"))
	harness.Eventually(t, "the editor to write", func() error { return editor.Create(t.Context(), secret.DeepCopy()) })
	r.must(editor.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: secret.Namespace, Name: "robot", Labels: map[string]string{"body": "is-logged"}}}))
	harness.Eventually(t, "the audit log", func() error {
		log := box.Output(ns.Tenants())
		if strings.Contains(log, "never-logged") || strings.Contains(log, base64.StdEncoding.EncodeToString([]byte("never-logged"))) {
			t.Fatal("the log holds the Secret's contents")
		}
		if !regexp.MustCompile(`"verb":"create","user":{"username":"host:dev".*"name":"audited"`).MatchString(log) || !strings.Contains(log, "is-logged") {
			return errors.New("it lacks one of the writes")
		}
		return nil
	})

	t.Log("A kubeconfig ends with its time, unless it renews itself.")
	renewing, err := clientcmd.Load([]byte(r.skerry("", "kubeconfig", "demo", "--ttl", "20s", "--renew")))
	r.must(err)
	plugin := renewing.AuthInfos["view@demo"].Exec
	plugin.Command = harness.Source("bin", plugin.Command)
	encoded, err := clientcmd.Write(*renewing)
	r.must(err)
	lasting, brief := connect(string(encoded)), connect(r.skerry("", "kubeconfig", "demo", "--ttl", "20s"))
	harness.Eventually(t, "both to read", func() error { return errors.Join(reads(lasting), reads(brief)) })
	harness.Eventually(t, "the expiry", func() error {
		if err := reads(brief); !kerrors.IsUnauthorized(err) {
			return fmt.Errorf("the answer is %w", err)
		}
		return nil
	})
	harness.Eventually(t, "the renewal", func() error { return reads(lasting) })

	t.Log("The host's RBAC decides the role, and nobody asks in another's name.")
	ns.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: guest},
  rules: [{apiGroups: [skerry.dev], resources: [clusteraccesses], verbs: [create]}, {apiGroups: [skerry.dev], resources: [clusteraccesses], resourceNames: [demo], verbs: [view]}]}`)
	ns.Apply("{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: guest}, roleRef: {kind: Role, name: guest}, subjects: [{kind: User, name: guest}]}")
	ask := func(user, role string) string {
		return fmt.Sprint(harness.Host().As(t, "guest").Create(t.Context(), &v1alpha1.ClusterAccess{
			ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "asked"},
			Spec:       v1alpha1.ClusterAccessSpec{ClusterRef: v1alpha1.ClusterReference{Name: "demo"}, User: user, Role: role},
		}, client.DryRunAll))
	}
	harness.Eventually(t, "the guest's rights", func() error { return holds("the answer", ask("guest", "view"), "<nil>") })
	r.must(errors.Join(holds("the answer", ask("guest", "admin"), "may not have the role admin"), holds("the answer", ask("dev", "view"), "your own name")))

	t.Log("The admin's kubeconfig can be withdrawn.")
	ns.Patch(r.cluster, "spec: {controlPlane: {adminKubeconfig: false}}")
	ns.WaitGone(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "demo-kubeconfig"}})
	admin := connect(r.skerry("", "kubeconfig", "demo", "--role", "admin"))
	harness.Eventually(t, "the admin to list Nodes", func() error { return admin.List(t.Context(), &corev1.NodeList{}) })
}
