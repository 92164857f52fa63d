package kamaji

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
)

func TestNoSchemaIsAnotherOrAPrefixOfIt(t *testing.T) {
	var schemas []string
	for _, id := range [][2]string{{"c", "a"}, {"c", "a1"}, {"c", "a-b"}, {"b-c", "a"}, {"a-b", "c"}, {"a", "b-c"}, {strings.Repeat("n", 63), strings.Repeat("a", 63)}} {
		schema := Build(metav1.ObjectMeta{Namespace: id[0], Name: id[1]}, &infra.ControlPlaneParameters{}, Options{}).Spec.DataStoreSchema
		if len(schema) > 32 || slices.ContainsFunc(schemas, func(other string) bool { return strings.HasPrefix(schema, other) || strings.HasPrefix(other, schema) }) {
			t.Errorf("%v has the schema %s, beside %v", id, schema, schemas)
		}
		schemas = append(schemas, schema)
	}
}

// A cluster's data is stored under this name.
func TestTheSchemaNameIsAsReleased(t *testing.T) {
	if got, want := schemaName("team-a", "research"), "skerry_2aee086f67056756e32d6e14"; got != want {
		t.Errorf("schema = %s, want %s", got, want)
	}
}

func TestKubeletPatchesSuitAKamajiWithOrWithoutTheNewFields(t *testing.T) {
	patch := orDie(jsonpatch.DecodePatch(orDie(json.Marshal(kubeletPatches()))))
	for _, config := range []string{`{}`, `{"cgroupDriver":"","crashLoopBackOff":{"maxContainerRestartPeriod":"5m"},"imagePullCredentialsVerificationPolicy":"x"}`} {
		if got, err := patch.Apply([]byte(config)); err != nil || string(got) != `{"cgroupDriver":"systemd"}` {
			t.Errorf("%s becomes %s, %v", config, got, err)
		}
	}
}

func TestOIDCSettingsStayText(t *testing.T) {
	if args := oidcArgs(&infra.OIDC{ClientID: "$(DB_PASSWORD)"}).APIServer; !slices.Contains(args, "--oidc-client-id=$$(DB_PASSWORD)") {
		t.Errorf("args = %v", args)
	}
}

func TestReadPKI(t *testing.T) {
	ca, earlier := orDie(pki.NewCA("current")), orDie(pki.NewCA("earlier"))
	secret := func(name, key string, data []byte) corev1.Secret {
		return corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{key: data}}
	}
	kubeconfig := func(ca pki.Pair, lifetime time.Duration) []byte {
		user := orDie(ca.Issue(pki.Subject{Name: "user", Lifetime: lifetime})).User()
		user.Exec = &clientcmdapi.ExecConfig{Command: "plugin"}
		return orDie(clientcmd.Write(ca.Kubeconfig("tenant", "https://elsewhere.invalid", user)))
	}
	tcp := &TenantControlPlane{}
	tcp.Status.Kubeconfig.Admin.SecretName, tcp.Status.Certificates.CA.SecretName = "admin", "ca"
	read := func(admin []byte) PKI {
		return ReadPKI(tcp, []corev1.Secret{
			secret("ca", KeyCACertificate, ca.Cert), secret("admin", KeySuperAdmin, admin),
			secret("konnectivity", "konnectivity-server.conf", kubeconfig(earlier, time.Minute)),
		})
	}

	got := read(kubeconfig(ca, time.Hour))
	if got.Fault != nil || got.Expiry.Secret != "konnectivity" || !slices.Equal(got.Stale, []string{"konnectivity"}) {
		t.Errorf("fault %v, expiry %v, stale %v; want none, and the tunnel's kubeconfig twice", got.Fault, got.Expiry, got.Stale)
	}
	if published := orDie(got.Admin.Kubeconfig("demo", "https://api")); bytes.Contains(published, []byte("elsewhere")) || bytes.Contains(published, []byte("plugin")) {
		t.Error("more than certificates was taken from the Secret")
	}
	for name, admin := range map[string][]byte{"another CA": kubeconfig(earlier, time.Hour), "no kubeconfig": []byte("hunter2: ["), "empty": nil} {
		if fault := read(admin).Fault; fault == nil || strings.Contains(fault.Error(), "hunter2") {
			t.Errorf("%s: fault = %v; want one that quotes nothing", name, fault)
		}
	}
}

func orDie[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
