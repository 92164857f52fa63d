//go:build restore

// Package restore backs clusters up to a real S3 server, and brings them back. `make test-restore` runs it.
package restore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/cli"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

func TestMain(m *testing.M) {
	harness.Main(m, harness.HastyEdits("--without=cozystack,ml,nova,ovh")...)
}

const oneNode = "controlPlane: {replicas: 1}, nodeGroups: {work: {minReplicas: 1, maxReplicas: 1}}"

// A team is a namespace, and a user who has only the team role there.
type team struct {
	*harness.NS
	t          *testing.T
	kubeconfig string
}

func newTeam(t *testing.T, ns *harness.NS) *team {
	t.Helper()
	ns.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: dev},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "skerry:team"}, subjects: [{kind: User, name: ` + ns.Name + `}]}`)
	config, err := clientcmd.LoadFromFile(harness.HostKubeconfig())
	must.Succeed(t, err)
	for _, user := range config.AuthInfos {
		user.Impersonate = ns.Name
	}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must.Succeed(t, clientcmd.WriteToFile(*config, path))
	return &team{ns, t, path}
}

// try runs a command, and returns its output, or its notes as an error.
func (tm *team) try(args ...string) (string, error) {
	var out, notes bytes.Buffer
	ctx, cancel := context.WithTimeout(tm.t.Context(), harness.Timeout())
	defer cancel()
	args = append(args, "--kubeconfig", tm.kubeconfig, "--namespace", tm.Name)
	if cli.Main(ctx, args, cli.Streams{In: strings.NewReader(""), Out: &out, Err: &notes}) != 0 {
		return "", errors.New(notes.String())
	}
	tm.t.Logf("skerry %s\n%s%s", strings.Join(args[:len(args)-4], " "), &notes, &out)
	return strings.TrimSpace(out.String()), nil
}

func (tm *team) skerry(args ...string) string {
	tm.t.Helper()
	out, err := tm.try(args...)
	must.Succeed(tm.t, err)
	return out
}

func (tm *team) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: tm.Name, Name: name}
}

func (tm *team) cluster(name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "skerry.dev/v1alpha1", "kind": "KubernetesCluster", "metadata": map[string]any{"namespace": tm.Name, "name": name},
	}}
}

func (tm *team) backup(name string) *v1alpha1.ClusterBackup {
	return &v1alpha1.ClusterBackup{ObjectMeta: tm.meta(name)}
}

func (tm *team) startBackup(name, cluster string) *v1alpha1.ClusterBackup {
	tm.Apply(fmt.Sprintf("{apiVersion: skerry.dev/v1alpha1, kind: ClusterBackup, metadata: {name: %s}, spec: {clusterRef: {name: %s}}}", name, cluster))
	return tm.backup(name)
}

func (tm *team) startRestore(name, cluster, backup string) *v1alpha1.ClusterRestore {
	tm.Apply(fmt.Sprintf("{apiVersion: skerry.dev/v1alpha1, kind: ClusterRestore, metadata: {name: %s}, spec: {clusterRef: {name: %s}, backup: %s}}", name, cluster, backup))
	return &v1alpha1.ClusterRestore{ObjectMeta: tm.meta(name)}
}

func progressOf(object client.Object) (v1alpha1.OperationPhase, string) {
	if b, ok := object.(*v1alpha1.ClusterBackup); ok {
		return b.Status.Phase, b.Status.Message
	}
	r := object.(*v1alpha1.ClusterRestore)
	return r.Status.Phase, r.Status.Message
}

// await waits until a backup or a restore is in a phase, with these words in its message.
func (tm *team) await(object client.Object, want v1alpha1.OperationPhase, words string) {
	tm.t.Helper()
	harness.Eventually(tm.t, fmt.Sprintf("%s to be %s with %q", object.GetName(), want, words), func() error {
		if err := tm.Refresh(object); err != nil {
			return err
		}
		phase, message := progressOf(object)
		if phase == want && strings.Contains(message, words) {
			return nil
		} else if phase.Finished() {
			tm.t.Fatalf("%s is %s: %s", object.GetName(), phase, message)
		}
		return fmt.Errorf("it is %s: %s", phase, message)
	})
}

// killAtEachPhase kills the provider whenever a backup or a restore enters a phase, until it is Completed.
func (tm *team) killAtEachPhase(object client.Object) {
	tm.t.Helper()
	var seen v1alpha1.OperationPhase
	for seen != v1alpha1.PhaseCompleted {
		harness.Eventually(tm.t, "the phase after "+string(seen), func() error {
			if err := tm.Refresh(object); err != nil {
				return err
			}
			phase, message := progressOf(object)
			switch phase {
			case v1alpha1.PhaseFailed:
				tm.t.Fatal(message)
			case seen:
				return errors.New(message)
			}
			seen = phase
			return nil
		})
		tm.t.Logf("Killing the provider with %s at %s.", object.GetName(), seen)
		harness.Sandbox(tm.t).Kill(harness.Provider)
	}
}

func create(t *testing.T, api *harness.API, manifests ...string) {
	t.Helper()
	for _, manifest := range manifests {
		object := &unstructured.Unstructured{}
		must.Succeed(t, yaml.Unmarshal([]byte(manifest), object))
		object.SetNamespace(metav1.NamespaceDefault)
		harness.Eventually(t, "the "+object.GetKind(), func() error { return api.Create(t.Context(), object) })
	}
}
