package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/cli"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

const foreground = client.PropagationPolicy(metav1.DeletePropagationForeground)

// letIn gives a user the team role, and waits until it counts.
func letIn(t *testing.T, ns *harness.NS, user string) (binding *unstructured.Unstructured, team *harness.NS) {
	t.Helper()
	binding = ns.Apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: ` + user + `}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "skerry:team"}
subjects: [{kind: User, name: ` + user + `}]`)
	harness.Eventually(t, "the team role", func() error {
		return harness.Host().As(t, user).List(t.Context(), &infra.NodePoolList{}, client.InNamespace(ns.Name))
	})
	return binding, ns.As(user)
}

func kubeconfigAs(t *testing.T, user string) (path string) {
	t.Helper()
	config, err := clientcmd.LoadFromFile(harness.HostKubeconfig())
	if err != nil {
		t.Fatal(err)
	}
	for _, credentials := range config.AuthInfos {
		credentials.Impersonate = user
	}
	path = filepath.Join(t.TempDir(), "kubeconfig")
	if err := clientcmd.WriteToFile(*config, path); err != nil {
		t.Fatal(err)
	}
	return path
}

func forbidden(err error) error {
	if kerrors.IsForbidden(err) {
		return nil
	}
	return errors.Join(errors.New("it is not forbidden"), err)
}

func TestATeamHasItsOwnClustersAndNothingElse(t *testing.T) {
	parallel(t)
	ctx, ns := t.Context(), harness.Namespace(t)
	binding, team := letIn(t, ns, "ours")
	letIn(t, harness.Namespace(t), "theirs")
	ours, theirs := harness.Host().As(t, "ours"), harness.Host().As(t, "theirs")

	cluster := team.Cluster("web", "{"+oneNode+"}")
	team.WaitReady(cluster)
	team.Tenant("web").WaitNodes(t, 1)

	manifest := clusterOfKind("skerry.dev", "KubernetesCluster", "web", oneNode)
	flags := []string{"--kubeconfig", kubeconfigAs(t, "ours"), "--namespace", ns.Name}
	for _, command := range []string{"status web", "kubeconfig web", "logs web", "plan -", "gpus", "doctor", "fleet", "catalog"} {
		var out, notes bytes.Buffer
		status := cli.Main(ctx, append(strings.Fields(command), flags...), cli.Streams{In: strings.NewReader(manifest), Out: &out, Err: &notes})
		if status != 0 {
			t.Errorf("the team's skerry %s: status %d: %s", command, status, &notes)
		}
	}

	for _, command := range []string{"status web", "gpus", "doctor", "fleet", "catalog", "backups"} {
		var out, notes bytes.Buffer
		status := cli.Main(ctx, append(strings.Fields(command+" -o json"), flags...), cli.Streams{Out: &out, Err: &notes})
		if status != 0 || !json.Valid(out.Bytes()) {
			t.Errorf("the team's skerry %s -o json: status %d: %s%s", command, status, &out, &notes)
		}
	}

	var secrets corev1.SecretList
	ns.List(&secrets)
	for _, secret := range secrets.Items {
		key := client.ObjectKeyFromObject(&secret)
		if err := forbidden(ours.Get(ctx, key, &corev1.Secret{})); (err != nil) != (key.Name == "web-kubeconfig") {
			t.Errorf("the team's read of Secret %s: %v", key.Name, err)
		}
		if err := forbidden(theirs.Get(ctx, key, &corev1.Secret{})); err != nil {
			t.Errorf("another team's read of Secret %s: %v", key.Name, err)
		}
	}
	var pools infra.NodePoolList
	team.List(&pools)
	pool := &pools.Items[0]
	for what, err := range map[string]error{
		"the team lists Secrets":            ours.List(ctx, &corev1.SecretList{}, client.InNamespace(ns.Name)),
		"the team edits a managed resource": ours.Update(ctx, pool),
		"the team deletes a VM":             ours.Delete(ctx, &ns.VMs()[0]),
		"the team makes an admin's cluster": team.TryApply(clusterOfKind("skerry.dev", "XKubernetesCluster", ns.Name, "targetNamespace: default")),
		"another team reads the cluster":    theirs.Get(ctx, client.ObjectKeyFromObject(cluster), cluster.DeepCopy()),
		"another team edits the cluster":    theirs.Update(ctx, cluster.DeepCopy()),
		"another team deletes the cluster":  theirs.Delete(ctx, cluster),
		"another team reads its pool":       theirs.Get(ctx, client.ObjectKeyFromObject(pool), &infra.NodePool{}),
	} {
		if err := forbidden(err); err != nil {
			t.Errorf("%s: %v", what, err)
		}
	}

	kubeconfig := client.ObjectKey{Namespace: ns.Name, Name: "web-kubeconfig"}
	letIn(t, ns, "newcomer")
	ns.Delete(binding)
	harness.Eventually(t, "the kubeconfig to follow the team role", func() error {
		return errors.Join(
			harness.Host().As(t, "newcomer").Get(ctx, kubeconfig, &corev1.Secret{}),
			forbidden(ours.Get(ctx, kubeconfig, &corev1.Secret{})),
		)
	})
}

func TestDoctorFindsNothingThatStopsThisHost(t *testing.T) {
	parallel(t)
	harness.Eventually(t, "skerry doctor to pass", func() error {
		var out bytes.Buffer
		status := cli.Main(t.Context(), []string{"doctor", "--kubeconfig", harness.HostKubeconfig()}, cli.Streams{Out: &out, Err: &out})
		if status != 0 || strings.Contains(out.String(), "skipped") {
			return fmt.Errorf("status %d:\n%s", status, &out)
		}
		t.Log("\n" + out.String())
		return nil
	})
}
