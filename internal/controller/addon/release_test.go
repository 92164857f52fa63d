package addon_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/tenant"
)

const (
	note       = "{apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {text: %s}}"
	deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: web, image: "quay.io/team/web:1"}]}}}}`
	hook = `{apiVersion: batch/v1, kind: Job, metadata: {name: hook, annotations: {helm.sh/hook: %s}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: hook, image: hook}]}}}}`
	definition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: pets.%[1]s.example},
  spec: {group: %[1]s.example, scope: Namespaced, names: {kind: Pet, plural: pets}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {status: {type: object}, spec: {type: object, properties: {%[2]s: {type: string}}}}}}}]}}`
)

func manifests(documents ...string) string {
	return fmt.Sprintf("manifests: {inline: %q}", strings.Join(documents, "\n---\n"))
}

func (tm *team) setReadyPods(ready int32) {
	tm.Helper()
	web := &appsv1.Deployment{}
	tm.get("web", web)
	web.Status = appsv1.DeploymentStatus{
		ObservedGeneration: web.Generation, Replicas: 2, UpdatedReplicas: 2, ReadyReplicas: ready, AvailableReplicas: ready,
		Conditions: []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue},
			{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
		},
	}
	tm.must(kube.Status().Update(tm.Context(), web))
}

func TestAReleaseFollowsItsSpecAndGoesWithIt(t *testing.T) {
	tm := newTeam(t)
	chart := tm.settings()
	a := tm.addon("app", chart+", values: {colour: red}, namespaceLabels: {tier: gold}")
	tm.await(a, infra.AddonReady)
	tm.wantSetting("app", "colour", "red")
	if seen := a.Observation(); seen.Chart != "settings-1.0.0" || seen.Revision != 1 {
		t.Errorf("status is %+v, want settings-1.0.0 at revision 1", seen)
	}
	if namespace := (&corev1.Namespace{}); !tm.get(tm.apps, namespace) || namespace.Labels["tier"] != "gold" {
		t.Errorf("the namespace has the labels %v", namespace.Labels)
	}

	tm.addon("app", chart+", values: {colour: red}, valuesOverride: {settings: {colour: blue, coluor: green}}")
	tm.await(a, infra.AddonReady, "does not know", "coluor")
	tm.wantSetting("app", "colour", "blue")
	if got := a.Observation().UnknownValues; !slices.Equal(got, []string{"coluor"}) {
		t.Errorf("the unknown values are %v", got)
	}

	tm.remove(a)
	if tm.get("app", &corev1.ConfigMap{}) || tm.get("sh.helm.release.v1.app.v2", &corev1.Secret{}) {
		t.Error("the release outlived its Addon")
	}
}

func TestDriftIsRepairedWithoutANewRevision(t *testing.T) {
	tm := newTeam(t)
	a := tm.addon("app", tm.settings())
	tm.await(a, infra.AddonReady)
	live := &corev1.ConfigMap{}
	tm.get("app", live)

	tm.patch(live, `{"data":{"colour":"pink","theirs":"kept"}}`)
	tm.poke(a)
	tm.awaitSetting("app", "colour", "grey")
	tm.wantSetting("app", "theirs", "kept")

	tm.must(kube.Delete(t.Context(), live))
	tm.poke(a)
	tm.awaitSetting("app", "colour", "grey")
	if tm.get("sh.helm.release.v1.app.v2", &corev1.Secret{}) {
		t.Error("a repair made a revision")
	}
}

func TestABadChartLeavesTheRunningReleaseAsItWas(t *testing.T) {
	tm := newTeam(t)
	good := tm.push("app", "1.0.0", map[string]string{"templates/note.yaml": fmt.Sprintf(note, "first")})
	a := tm.addon("app", good)
	tm.await(a, infra.AddonReady)

	changed := fmt.Sprintf(note, "second")
	for cause, bad := range map[string]string{
		"cannot download":            "chart: {repository: 'REPO', name: app, version: 9.9.9}",
		"allowedRepositories":        "chart: {repository: 'REPO/../../other', name: app, version: 1.0.0}",
		"needs a licence":            tm.push("app", "2.0.0", map[string]string{"templates/note.yaml": changed, "templates/x.yaml": `{{ fail "needs a licence" }}`}),
		"limit of 24 MiB":            tm.push("app", "3.0.0", map[string]string{"templates/note.yaml": changed, "big": strings.Repeat("x", 25<<20)}),
		"or 512 MiB":                 tm.push("app", "4.0.0", map[string]string{"templates/note.yaml": changed, "templates/x.yaml": `{{ repeat 600000000 "x" | len }}`}),
		"missing property 'licence'": tm.push("app", "5.0.0", map[string]string{"templates/note.yaml": changed, "values.schema.json": `{"required": ["licence"]}`}),
		"refuses Service":            manifests(changed, "{apiVersion: v1, kind: Service, metadata: {name: bad}, spec: {ports: [{port: 99999}]}}"),
		"no matches for kind":        manifests(changed, "{apiVersion: none.example/v1, kind: Missing, metadata: {name: bad}}"),
		"document 2":                 manifests(changed, "kind: [unclosed"),
		"Secret absent does no":      good + ", valuesFrom: [{hostSecret: {name: absent, key: values}}]",
	} {
		tm.addon("app", bad)
		tm.await(a, infra.AddonFailed, "app: ", cause)
		tm.wantSetting("note", "text", "first")
	}

	tm.addon("app", good)
	tm.await(a, infra.AddonReady)
	if a.Observation().Revision != 1 {
		t.Errorf("the release is at revision %d, want it untouched", a.Observation().Revision)
	}
}

func TestACRDAndItsObjectInstallAndUpgradeTogether(t *testing.T) {
	for _, folder := range []string{"manifests", "crds", "templates"} {
		t.Run(folder, func(t *testing.T) {
			tm := newTeam(t)
			var a *infra.Addon
			for i, field := range []string{"name", "breed"} {
				crd := fmt.Sprintf(definition, tm.apps, field)
				pet := fmt.Sprintf("{apiVersion: %s.example/v1, kind: Pet, metadata: {name: rex}, spec: {%s: set}, status: null}", tm.apps, field)
				content := manifests(pet, crd)
				if folder != "manifests" {
					content = tm.push("pets", fmt.Sprintf("%d.0.0", i+1), map[string]string{folder + "/crd.yaml": crd, "templates/pet.yaml": pet})
				}
				a = tm.addon("pets", content)
				tm.await(a, infra.AddonReady)
				live := &unstructured.Unstructured{Object: map[string]any{"apiVersion": tm.apps + ".example/v1", "kind": "Pet"}}
				tm.get("rex", live)
				if got, _, _ := unstructured.NestedString(live.Object, "spec", field); got != "set" {
					t.Errorf("spec.%s is %q", field, got)
				}
			}
			tm.remove(a)
			if !tm.get("pets."+tm.apps+".example", &apiextensionsv1.CustomResourceDefinition{}) {
				t.Error("the CRD was deleted, and other people's objects with it")
			}
		})
	}
}

func TestDependenciesAndVersionsHoldAnInstallBack(t *testing.T) {
	tm := newTeam(t)
	late := tm.addon("late", tm.settings()+", dependsOn: [web], minVersion: v1.35")
	tm.await(late, infra.AddonWaiting, "web, which no other Addon")

	web := tm.addon("web", manifests(deployment))
	tm.await(web, infra.AddonWaiting, "first node")
	tm.wantSetting("late", "colour", "")
	live := &appsv1.Deployment{}
	if tm.get("web", live); live.Spec.Template.Spec.Containers[0].Image != "mirror.example/team/web:1" {
		t.Errorf("the image is %s, want the mirror's", live.Spec.Template.Spec.Containers[0].Image)
	}

	tm.setReadyPods(2)
	tm.await(late, infra.AddonWaiting, "v1.35")
	tm.wantSetting("late", "colour", "")
	tm.observeControlPlane(func(seen *infra.ControlPlaneObservation) { seen.Version = "v1.35.1" })
	tm.await(late, infra.AddonReady)

	tm.setReadyPods(0)
	tm.poke(web)
	tm.await(web, infra.AddonWaiting)
	tm.wantSetting("late", "colour", "grey")
}

func TestATimeOutRemovesNothingAndIsTriedAgain(t *testing.T) {
	tm := newTeam(t)
	files := map[string]string{"templates/note.yaml": fmt.Sprintf(note, "first"), "templates/hook.yaml": fmt.Sprintf(hook, "post-install")}
	a := tm.addon("slow", tm.push("slow", "1.0.0", files)+", timeout: 2s")
	tm.awaitSetting("note", "text", "first")
	before, after := &corev1.ConfigMap{}, &corev1.ConfigMap{}
	tm.get("note", before)
	tm.eventually(func() error {
		if !tm.get("sh.helm.release.v1.slow.v3", &corev1.Secret{}) {
			return fmt.Errorf("there was no third attempt")
		}
		return nil
	})
	tm.await(a, infra.AddonWaiting, "first node")

	tm.eventually(func() error {
		if job := (&batchv1.Job{}); tm.get("hook", job) && job.Status.Succeeded == 0 {
			_ = kube.Status().Update(t.Context(), completed(job)) // The next attempt may have replaced it.
		}
		if tm.must(kube.Get(t.Context(), keyOf(a), a)); a.Observation().State != infra.AddonReady {
			return fmt.Errorf("the Addon has the conditions %v", a.Status.Conditions)
		}
		return nil
	})
	if tm.get("note", after); after.UID != before.UID {
		t.Error("the release's objects were deleted on the way")
	}
}

func TestANewSpecDoesNotWaitForAStuckHook(t *testing.T) {
	tm := newTeam(t)
	a := tm.addon("app", tm.push("stuck", "1.0.0", map[string]string{"templates/hook.yaml": fmt.Sprintf(hook, "pre-install")})+", timeout: 1h")
	tm.eventually(func() error {
		if !tm.get("hook", &batchv1.Job{}) {
			return fmt.Errorf("the hook has not started")
		}
		return nil
	})
	tm.addon("app", tm.settings())
	tm.await(a, infra.AddonReady)
}

func TestAReleaseLeftPendingIsTakenUp(t *testing.T) {
	tm := newTeam(t)
	a := tm.addon("app", tm.settings())
	tm.await(a, infra.AddonReady)
	record := &corev1.Secret{}
	tm.get("sh.helm.release.v1.app.v1", record)
	tm.patch(record, `{"metadata":{"labels":{"status":"pending-install"}}}`)
	tm.poke(a)
	tm.awaitRevision(a, 2)
}

func TestARecordThatIsNotOursOrTooLargeIsLeftAlone(t *testing.T) {
	tm := newTeam(t)
	a := tm.addon("app", tm.settings())
	tm.await(a, infra.AddonReady)
	record := &corev1.Secret{}
	tm.get("sh.helm.release.v1.app.v1", record)

	var large bytes.Buffer
	zipped := gzip.NewWriter(&large)
	_, err := zipped.Write(make([]byte, 64<<20))
	tm.must(err)
	tm.must(zipped.Close())
	record.Data["release"] = []byte(base64.StdEncoding.EncodeToString(large.Bytes()))
	tm.must(kube.Update(t.Context(), record))
	tm.poke(a)
	tm.await(a, infra.AddonFailed, record.Name, "over the limit")

	tm.patch(record, `{"metadata":{"labels":{"skerry.dev/digest":null}}}`)
	tm.poke(a)
	tm.await(a, infra.AddonFailed, "installed by someone else")
	tm.remove(a)
	tm.wantSetting("app", "colour", "grey")
}

func TestAPlaceholderSaysSo(t *testing.T) {
	tm := newTeam(t)
	a := tm.addon("app", strings.Replace(tm.settings(), "{", "{placeholder: true, ", 1)+", valuesOverride: {real: key}")
	tm.await(a, infra.AddonReady)
	if seen := a.Observation(); !seen.Placeholder || seen.UnknownValues != nil || a.GetCondition(infra.TypePlaceholder).Status != corev1.ConditionTrue {
		t.Errorf("status is %+v", a.Status)
	}
}

// A team's chart is rendered by a child process, and an admin's is not.
func TestAChartRendersAlikeWhoeverChoseIt(t *testing.T) {
	tm := newTeam(t)
	chart := tm.push("parent", "1.0.0", map[string]string{
		"Chart.yaml": `{apiVersion: v2, name: parent, version: 1.0.0, dependencies: [
  {name: child, version: 1.0.0, alias: kept}, {name: child, version: 1.0.0, alias: dropped, condition: dropped.enabled}]}`,
		"values.yaml":             "{dropped: {enabled: false}, global: {size: 3}}",
		"templates/NOTES.txt":     "Not: [YAML",
		"charts/child/Chart.yaml": "{apiVersion: v2, name: child, version: 1.0.0}",
		"charts/child/templates/seen.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}-{{ .Chart.Name }} }, data: {seen: "
  {{- .Values.global.size }} {{ eq .Release.Revision 1 }} {{ .Release.IsInstall }} {{ .Capabilities.APIVersions.Has "apps/v1" }}
  {{- " " }}{{ semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version }} {{ len (lookup "v1" "Secret" .Release.Namespace "absent") }}
  {{- " " }}{{ eq (index (lookup "v1" "Service" "default" "kubernetes").spec.ports 0).port 443 }}"}}`,
	})
	tm.await(tm.addon("team", chart), infra.AddonReady)
	tm.await(tm.clusterAddon("controlPlane: cluster, controlPlaneNamespace: HOME, "+chart), infra.AddonReady)
	for _, release := range []string{"team", "app"} {
		tm.wantSetting(release+"-kept", "seen", "3 true true true true 0 true")
		tm.wantSetting(release+"-dropped", "seen", "")
	}
}

func TestAFailedHookIsNamed(t *testing.T) {
	tm := newTeam(t)
	a := tm.addon("app", tm.push("hooked", "1.0.0", map[string]string{"templates/hook.yaml": `{apiVersion: v1, kind: Pod,
  metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}, spec: {restartPolicy: Never, containers: [{name: hook, image: hook}]}}`}))
	pod := &corev1.Pod{}
	tm.eventually(func() error {
		if !tm.get("hook", pod) {
			return fmt.Errorf("the hook has not started")
		}
		pod.Status.Phase = corev1.PodFailed
		return kube.Status().Update(t.Context(), pod)
	})
	tm.await(a, infra.AddonFailed, "Pod hook failed")
}

func TestAReleaseWithSeveralPortsComesToRest(t *testing.T) {
	tm := newTeam(t)
	tm.await(tm.addon("app", manifests(
		"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80}, {name: https, port: 443}]}}")), infra.AddonReady)
}

// Flux's charts do this on the way from its betas.
func TestAnUpgradeDropsAVersionOfACRDInWhichObjectsWereStored(t *testing.T) {
	tm := newTeam(t)
	install := func(versions ...string) {
		for i, name := range versions {
			versions[i] = fmt.Sprintf("{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object}}}", name, i == 0)
		}
		tm.await(tm.addon("pets", manifests(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: pets.%[1]s.example},
  spec: {group: %[1]s.example, scope: Namespaced, names: {kind: Pet, plural: pets}, versions: [%s]}}`, tm.apps, strings.Join(versions, ", ")))), infra.AddonReady)
	}
	install("v1beta1")
	pet := &unstructured.Unstructured{Object: map[string]any{"apiVersion": tm.apps + ".example/v1beta1", "kind": "Pet"}}
	pet.SetNamespace(tm.apps)
	pet.SetName("rex")
	tm.eventually(func() error { return kube.Create(t.Context(), pet) })
	install("v1", "v1beta1")
	// The API server takes a moment to store in the new version.
	tm.eventually(func() error {
		return kube.Get(t.Context(), keyOf(pet), &unstructured.Unstructured{Object: map[string]any{"apiVersion": tm.apps + ".example/v1", "kind": "Pet"}})
	})
	install("v1")

	stored := pet.GetResourceVersion()
	if pet.SetAPIVersion(tm.apps + ".example/v1"); !tm.get("rex", pet) || pet.GetResourceVersion() == stored {
		t.Error("the object is gone, or was not stored again")
	}
}

func TestATeamsAddonReadsOnlyTheTeamsSecrets(t *testing.T) {
	tm := newTeam(t)
	tm.secret("team.own", "colour", "green")
	copying := func(secret, key string) string {
		return fmt.Sprintf("controlPlane: cluster, %s, valuesFrom: [{path: colour, hostSecret: {name: %s, key: %s}}]", tm.settings(), secret, key)
	}
	tm.await(tm.addonFor("team.app", "app", copying("credentials", tenant.CredentialsKey)), infra.AddonFailed, `start with "team."`)
	tm.wantSetting("app", "colour", "")
	tm.await(tm.addonFor("team.app", "app", copying("team.own", "colour")), infra.AddonReady)
	tm.wantSetting("app", "colour", "green")
}
