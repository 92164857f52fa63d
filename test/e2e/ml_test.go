package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

const timeSlicing = `
apiVersion: v1
kind: ConfigMap
metadata: {name: time-slicing}
data:
  any: "{version: v1, sharing: {timeSlicing: {resources: [{name: nvidia.com/gpu, replicas: 4}]}}}"
`

const trackingStack = `
apiVersion: skerry.dev/v1alpha1
kind: MLCluster
metadata: {name: %[1]s}
spec:
  clusterRef: {name: research}
  mlBaseDomain: %[1]s.%[2]s.example.com
  mlFlow: {enabled: true}
  postgreSQL: {enabled: true}
  minIO: {enabled: true}
`

func TestTheMLStackHasOneOwnerAndKeepsItsData(t *testing.T) {
	parallel(t)
	ns := harness.Namespace(t)
	cluster := ns.Cluster("research", "addons: {gpuOperator: {enabled: true}}")
	first := ns.Apply(fmt.Sprintf(trackingStack, "first", ns.Name))
	gpus := ns.Apply(`{apiVersion: skerry.dev/v1alpha1, kind: MLInfrastructure, metadata: {name: gpus},
  spec: {clusterRef: {name: research}, nvidiaGpuOperator: {timeSlicing: {enabled: true, configRef: time-slicing}}}}`)

	t.Log("A missing or malformed ConfigMap is named, and troubles neither the cluster nor the stack.")
	awaitML(t, ns, gpus, v1alpha1.MLError, "time-slicing")
	ns.Apply(strings.Replace(timeSlicing, "replicas: 4", "replicas: 1", 1))
	awaitML(t, ns, gpus, v1alpha1.MLError, "time-slicing", "replicas")
	ns.WaitReady(cluster)
	status := awaitML(t, ns, first, v1alpha1.MLReady)
	tenant := ns.Tenant("research")

	t.Log("MLInfrastructure shares the release of the cluster's addon, and leaves it behind.")
	ns.Apply(timeSlicing)
	awaitML(t, ns, gpus, v1alpha1.MLReady)
	if err := tenant.Get(t.Context(), client.ObjectKey{Namespace: "gpu-operator", Name: "time-slicing"}, &corev1.ConfigMap{}); err != nil {
		t.Error(err)
	}
	ns.Delete(gpus)

	t.Log("A password is in its Secret, and nowhere on the host.")
	mlflow := component(t, status, "mlFlow")
	password := loginPassword(t, tenant, mlflow.LoginSecret)
	var addons infra.AddonList
	ns.List(&addons)
	if onHost, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&addons); err != nil || strings.Contains(fmt.Sprint(onHost, first), password) {
		t.Errorf("the password is on the host (%v)", err)
	}

	t.Log("A second instance names the first, and changes nothing.")
	second := ns.Apply(fmt.Sprintf(trackingStack, "second", ns.Name))
	awaitML(t, ns, second, v1alpha1.MLError, ns.Name+"/first")
	ns.Delete(second)
	ns.WaitGone(second)
	if records := releaseRecords(t, tenant, "mlflow"); len(records) != 1 || records[0].Labels["version"] != "1" {
		t.Error("the release of MLflow has changed")
	}

	t.Log("The database and the passwords outlive the stack, for an admin's to take up.")
	components := []*infra.Addon{addonOf(t, ns, "mlflow"), addonOf(t, ns, "postgresql")}
	ns.Delete(first, client.PropagationPolicy("Foreground"))
	ns.WaitGone(first)
	for _, addon := range components {
		ns.WaitGone(addon)
	}
	for object, kept := range map[string]bool{"postgresql-placeholder": true, "mlflow-placeholder": false} {
		if err := tenant.Get(t.Context(), client.ObjectKey{Namespace: "ml-stack", Name: object}, &corev1.ConfigMap{}); (err == nil) != kept {
			t.Errorf("ConfigMap %s: %v, want kept to be %t", object, err, kept)
		}
	}
	admins := strings.NewReplacer("kind: MLCluster", "kind: XMLCluster", "{name: research}", "{name: research, namespace: "+ns.Name+"}")
	awaitML(t, ns, ns.Apply(admins.Replace(fmt.Sprintf(trackingStack, ns.Name, ns.Name))), v1alpha1.MLReady)
	if loginPassword(t, tenant, mlflow.LoginSecret) != password {
		t.Error("the password has changed")
	}
	if len(releaseRecords(t, tenant, "gpu-operator")) == 0 {
		t.Error("the GPU operator went with the MLInfrastructure")
	}
}

// These install into the host, of which each kind has one holder.
func TestManifestsWrittenForNovaApplyUnchanged(t *testing.T) {
	parallel(t)
	infrastructure, minimal, external := usersManifest(t, "nova-infrastructure.yaml"), usersManifest(t, "nova-minimal.yaml"), usersManifest(t, "nova-external.yaml")
	harness.Sandbox(t)
	ns := harness.NamespaceNamed(t, "skerry-ml")
	ns.Apply(strings.Replace(timeSlicing, "time-slicing", "time-slicing-config", 1))
	ns.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: mig-config}, data: {config.yaml:
  "{version: v1, mig-configs: {all-1g.10gb: [{devices: all, mig-enabled: true, mig-devices: {1g.10gb: 7}}]}}"}}`)
	gpus, stack := ns.Apply(infrastructure), ns.Apply(minimal)
	awaitML(t, ns, gpus, v1alpha1.MLReady)
	awaitML(t, ns, stack, v1alpha1.MLReady)

	ns.Apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: externalsecrets.external-secrets.io},
  spec: {group: external-secrets.io, scope: Namespaced, names: {kind: ExternalSecret, plural: externalsecrets}, versions: [
    {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	stack = ns.Apply(external)
	harness.Eventually(t, "every component but Airflow, which has no database, to be ready", func() error {
		if err := playExternalSecrets(t.Context()); err != nil {
			return err
		}
		status := mlStatus(t, ns, stack)
		unready := slices.DeleteFunc(status.Components, func(c v1alpha1.MLComponentStatus) bool { return c.Status == "True" })
		if len(unready) != 1 || unready[0].Name != "airFlow" || !strings.Contains(unready[0].Message, "no database") {
			return fmt.Errorf("these are not: %+v", unready)
		}
		return nil
	})
}

// playExternalSecrets writes a login for each ExternalSecret, as its operator would.
func playExternalSecrets(ctx context.Context) error {
	wanted := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "external-secrets.io/v1", "kind": "ExternalSecretList"}}
	err := harness.Host().List(ctx, wanted)
	for _, item := range wanted.Items {
		secret := &corev1.Secret{StringData: map[string]string{"username": "user", "password": "p@ss/word"}}
		secret.Namespace = item.GetNamespace()
		secret.Name, _, _ = unstructured.NestedString(item.Object, "spec", "target", "name")
		err = errors.Join(err, client.IgnoreAlreadyExists(harness.Host().Create(ctx, secret)))
	}
	return err
}

func mlStatus(t *testing.T, ns *harness.NS, object *unstructured.Unstructured) (status v1alpha1.MLStatus) {
	t.Helper()
	if err := ns.Refresh(object); err != nil {
		t.Fatal(err)
	}
	content, _ := object.Object["status"].(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, &status); err != nil {
		t.Fatal(err)
	}
	return status
}

func awaitML(t *testing.T, ns *harness.NS, object *unstructured.Unstructured, phase v1alpha1.MLPhase, words ...string) (status v1alpha1.MLStatus) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("%s to be %s %q", object.GetName(), phase, words), func() error {
		status = mlStatus(t, ns, object)
		if status.Phase != phase || status.ObservedGeneration != object.GetGeneration() ||
			slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(status.Message, word) }) {
			return fmt.Errorf("its status is %+v", status)
		}
		return nil
	})
	return status
}

func component(t *testing.T, status v1alpha1.MLStatus, name string) v1alpha1.MLComponentStatus {
	t.Helper()
	i := slices.IndexFunc(status.Components, func(c v1alpha1.MLComponentStatus) bool { return c.Name == name })
	if i < 0 {
		t.Fatalf("status has no component %s", name)
	}
	return status.Components[i]
}

func loginPassword(t *testing.T, tenant *harness.API, login string) string {
	t.Helper()
	namespace, name, _ := strings.Cut(login, "/")
	secret := &corev1.Secret{}
	if err := tenant.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, secret); err != nil || len(secret.Data["password"]) == 0 {
		t.Fatalf("Secret %s has no password (%v)", login, err)
	}
	return string(secret.Data["password"])
}
