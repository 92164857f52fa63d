package machine

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/cluster-bootstrap/token/jws"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/internal/node/cloudinit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestDiscoveryNeedsTheTokensSignatureAndAPinnedCA(t *testing.T) {
	const id, secret = "abcdef", "0123456789abcdef"
	ca, other := must(pki.NewCA("tenant")), must(pki.NewCA("other"))
	info := string(must(clientcmd.Write(ca.Kubeconfig("tenant", "https://tenant:6443", ca.User()))))
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(corev1.ConfigMap{Data: map[string]string{
			"kubeconfig": info, "jws-kubeconfig-" + id: must(jws.ComputeDetachedSignature(info, id, secret)),
		}})
	}))
	defer server.Close()

	for _, c := range []struct {
		token   string
		pinned  pki.Pair
		refusal string
	}{
		{id + "." + secret, ca, ""},
		{id + ".ffffffffffffffff", ca, "no valid signature"},
		{"ffffff." + secret, ca, "no valid signature"},
		{id + "." + secret, other, "not pinned"},
	} {
		_, err := discover(t.Context(), cloudinit.TokenDiscovery{
			APIServerEndpoint: server.Listener.Addr().String(), Token: c.token, CACertHashes: must(cloudinit.Pins(c.pinned.Cert)),
		})
		if !refuses(err, c.refusal) {
			t.Errorf("token %s: got %v, want %q", c.token, err, c.refusal)
		}
	}
}

func TestAnOldKubeletRefusesGatedSettings(t *testing.T) {
	const backOff = "crashLoopBackOff: {maxContainerRestartPeriod: 5m}\n"
	for _, c := range []struct{ release, config, refusal string }{
		{"v1.34.3", backOff, "crashLoopBackOff"},
		{"v1.30", "imagePullCredentialsVerificationPolicy: NeverVerify", "imagePullCredentials"},
		{"v1.34.3", backOff + "featureGates: {KubeletCrashLoopBackOffMax: true}", ""},
		{"v1.35.1", backOff, ""},
	} {
		if err := checkKubeletConfig(c.config, c.release); !refuses(err, c.refusal) {
			t.Errorf("%s with %q: got %v, want %q", c.release, c.config, err, c.refusal)
		}
	}
}

// refuses reports whether err holds the words, or is nil where there are none.
func refuses(err error, words string) bool {
	return (err == nil) == (words == "") && (err == nil || strings.Contains(err.Error(), words))
}

func TestAPodRunsForAsLongAsItSleeps(t *testing.T) {
	for _, c := range []struct {
		policy   corev1.RestartPolicy
		command  string
		duration time.Duration
		ends     bool
	}{
		{corev1.RestartPolicyNever, "sh -c sleep 5", 5 * time.Second, true},
		{corev1.RestartPolicyNever, "nvidia-smi", 0, true},
		{corev1.RestartPolicyNever, "sleep infinity", 0, false},
		{corev1.RestartPolicyNever, "", 0, false},
		{corev1.RestartPolicyAlways, "sleep 5", 0, false},
	} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{RestartPolicy: c.policy, Containers: []corev1.Container{{Command: strings.Fields(c.command)}}}}
		if duration, ends := runTime(pod); duration != c.duration || ends != c.ends {
			t.Errorf("%+v: got %s and %t", c, duration, ends)
		}
	}
}
