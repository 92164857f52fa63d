package addon_test

import (
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/planner/gpushare"
)

func TestValuesComeFromSecretsAndFactsAndFollowThem(t *testing.T) {
	tm := newTeam(t)
	tm.secret("file", "values", "\ufeffcolour: red\r\nsize: large\r\n")
	tm.secret("word", "text", "a, b: {{ c }}")
	a := tm.addon("app", tm.settings()+`, values: {colour: white}, valuesFrom: [{hostSecret: {name: file, key: values}},
  {path: size, hostSecret: {name: word, key: text}}, {path: api, fact: APIHost}]`)
	tm.await(a, infra.AddonReady)
	tm.wantSetting("app", "colour", "red")
	tm.wantSetting("app", "size", "a, b: {{ c }}")
	tm.wantSetting("app", "api", "127.0.0.1")

	tm.secret("file", "values", "colour: green")
	tm.awaitSetting("app", "colour", "green")
}

func TestASecretValueNeverReachesStatus(t *testing.T) {
	tm := newTeam(t)
	tm.secret("login", "password", "correct-horse")
	chart := tm.push("loud", "1.0.0", map[string]string{"templates/x.yaml": `{{ fail (printf "weak: %s %s" .Values.password (b64enc .Values.password)) }}`})
	a := tm.addon("app", chart+", valuesFrom: [{path: password, hostSecret: {name: login, key: password}}]")
	tm.await(a, infra.AddonFailed, "weak: *** ***")
}

func TestGeneratedPasswordsStayWithTheData(t *testing.T) {
	tm := newTeam(t)
	tm.secret("login", "user", "a b@c/d")
	parameters := manifests(fmt.Sprintf(note, "x"),
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}") + `,
  keepOnRemoval: [PersistentVolumeClaim], secrets: [
  {name: db, keys: [{key: password, generate: Alphanumeric}]},
  {name: uri, keys: [{key: uri, parts: [{hostSecret: {name: login, key: user}, urlEscape: true}, {text: ":"}, {targetSecret: {name: db, key: password}}]}]}]`
	a := tm.addon("db", parameters)
	tm.await(a, infra.AddonReady)
	db, uri := &corev1.Secret{}, &corev1.Secret{}
	tm.get("db", db)
	tm.get("uri", uri)
	password := string(db.Data["password"])
	if len(password) != 32 || string(uri.Data["uri"]) != "a%20b%40c%2Fd:"+password {
		t.Fatalf("the password is %q and the URI %q", password, uri.Data["uri"])
	}

	tm.remove(a)
	claim := &corev1.PersistentVolumeClaim{}
	if !tm.get("data", claim) || claim.DeletionTimestamp != nil || tm.get("uri", uri) || tm.setting("note", "text") != "" {
		t.Error("want the claim kept, and the rest gone")
	}
	tm.await(tm.addon("db", parameters), infra.AddonReady)
	if tm.get("uri", uri); !strings.HasSuffix(string(uri.Data["uri"]), password) {
		t.Error("the password changed, and the data is locked")
	}
}

func TestAKeptPasswordOutlivesItsTarget(t *testing.T) {
	tm := newTeam(t)
	const keeps = "secrets: [{name: %s, keys: [{key: password, generate: Alphanumeric, keepIn: %[1]s-kept}]}]"
	passwords := func(name string) (inTarget, onHost string) {
		target, host := &corev1.Secret{}, &corev1.Secret{}
		tm.get(name, target)
		tm.must(kube.Get(t.Context(), client.ObjectKey{Namespace: tm.home, Name: name + "-kept"}, host))
		return string(target.Data["password"]), string(host.Data["password"])
	}
	a := tm.addon("new", fmt.Sprintf(keeps, "new"))
	tm.await(a, infra.AddonReady)
	first, kept := passwords("new")
	if len(first) != 32 || kept != first {
		t.Fatalf("the target has %q, and the host %q", first, kept)
	}
	tm.remove(a)
	tm.must(kube.Delete(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: tm.apps, Name: "new"}}))
	tm.await(tm.addon("new", fmt.Sprintf(keeps, "new")), infra.AddonReady)
	if again, _ := passwords("new"); again != first {
		t.Error("an empty target got another password")
	}

	t.Log("A password that a program in the target has already chosen stays, and the host gets it.")
	tm.apply("{apiVersion: v1, kind: Secret, metadata: {namespace: APPS, name: old}, stringData: {password: theirs}}")
	tm.await(tm.addon("old", fmt.Sprintf(keeps, "old")), infra.AddonReady)
	if inTarget, onHost := passwords("old"); inTarget != "theirs" || onHost != "theirs" {
		t.Errorf("the target has %q, and the host %q", inTarget, onHost)
	}
}

func TestATrustBundleTakesTheBackupStoresAuthority(t *testing.T) {
	tm := newTeam(t)
	store := httptest.NewTLSServer(nil)
	defer store.Close()
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: store.Certificate().Raw}))
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("secret")}))
	a := tm.addon("trust", "trustBundle: {name: trust, key: ca.crt, backupStore: true}")
	tm.await(a, infra.AddonFailed, "backups.caSecretName")

	tm.apply("{apiVersion: v1, kind: Namespace, metadata: {name: crossplane-system}}")
	tm.apply(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {namespace: crossplane-system, name: store}, stringData: {ca.crt: %q}}", key+authority))
	tm.poke(a)
	tm.await(a, infra.AddonReady)
	if got := tm.setting("trust", "ca.crt"); !strings.HasSuffix(got, authority) || strings.Contains(got, "PRIVATE") {
		t.Errorf("the bundle is %s", got)
	}
}

func TestASecretOfTheTargetIsAwaitedAndNeverOverwritten(t *testing.T) {
	tm := newTeam(t)
	a := tm.addon("copy", "secrets: [{name: copy, keys: [{key: k, parts: [{targetSecret: {namespace: HOME, name: later, key: k}}]}]}]")
	tm.await(a, infra.AddonWaiting, "later")
	tm.secret("later", "k", "theirs")
	tm.await(a, infra.AddonReady)

	b := tm.addon("clash", "secrets: [{namespace: HOME, name: later, keys: [{key: k, parts: [{text: ours}]}]}]")
	tm.await(b, infra.AddonFailed, "later is in the cluster already")
}

func TestConfigMapsAreCheckedCopiedAndKeptInStep(t *testing.T) {
	tm := newTeam(t)
	chart := tm.settings()
	slicing := func(replicas int) {
		tm.apply(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: HOME, name: slices},
  data: {four: "{version: v1, sharing: {timeSlicing: {resources: [{name: nvidia.com/gpu, replicas: %d}]}}}"}}`, replicas))
	}
	a := tm.addon("gpu", chart+", configMaps: [{name: slices, format: TimeSlicing, defaultKeyPath: entry}]")
	tm.await(a, infra.AddonFailed, "ConfigMap slices does not exist")
	slicing(1)
	tm.await(a, infra.AddonFailed, "slices", "replicas of 2 or more")
	slicing(4)
	tm.await(a, infra.AddonReady)
	tm.wantSetting("gpu", "entry", "four")
	layout, err := gpushare.Decode(a.Observation().GPUSharing)
	tm.must(err)
	if offered := layout.Offer(nil, 1)[gpushare.GPU]; offered.Value() != 4 || !strings.Contains(tm.setting("slices", "four"), "replicas: 4") {
		t.Errorf("a node would offer %s GPUs, and the copy holds %q", &offered, tm.setting("slices", "four"))
	}

	tm.addon("gpu", chart)
	tm.await(a, infra.AddonReady)
	if tm.get("slices", &corev1.ConfigMap{}) || a.Observation().GPUSharing != "" {
		t.Error("the copy outlived its entry in the spec")
	}
}

func TestTheTrustBundleHoldsCertificatesAndNothingElse(t *testing.T) {
	tm := newTeam(t)
	tm.await(tm.addon("trust", "trustBundle: {name: bundle, key: ca.pem}"), infra.AddonReady)

	site := httptest.NewTLSServer(nil)
	site.Close()
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw}))
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("pasted by mistake")}))
	tm.apply("{apiVersion: v1, kind: Namespace, metadata: {name: " + trustNamespace + "}}")
	tm.apply(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: site, labels: {trusted: "yes"}}, data: {ca.crt: %q}}`,
		trustNamespace, strings.ReplaceAll(key+certificate, "\n", "\r\n")))
	tm.awaitSetting("bundle", "ca.pem", certificate)
}
