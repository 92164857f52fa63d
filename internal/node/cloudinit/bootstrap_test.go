package cloudinit

import (
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	yamlv2 "go.yaml.in/yaml/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/host/kubevirt"
)

const testToken = "abcdef.0123456789abcdef"

// testCAs holds two certificates, as a bundle does during a rotation.
var testCAs = sync.OnceValue(func() []byte {
	certs, _, err := certutil.GenerateSelfSignedCertKey("tenant", nil, nil)
	if err != nil {
		panic(err)
	}
	return certs
})

func testNode(cloudInit string) Node {
	return Node{
		Name: "worker", Version: "v1.34.3", Endpoint: "10.96.0.5:6443", Token: testToken, CACert: testCAs(), CloudInit: cloudInit,
		Size: kubevirt.Size{CPU: resource.MustParse("2"), Memory: resource.MustParse("4Gi"), Disk: resource.MustParse("20Gi")},
	}
}

// rendered is a cloud-config as cloud-init would read it.
type rendered struct {
	Hostname string
	Files    []map[string]any `yaml:"write_files"`
	Mounts   [][]any
	RunCmd   [][]string
	Other    map[string]any `yaml:",inline"`
}

func render(t testing.TB, n Node) (config rendered) {
	t.Helper()
	userData, err := Render(n)
	if err != nil {
		t.Fatal(err)
	}
	if err := yamlv2.Unmarshal(userData, &config); err != nil || !strings.HasPrefix(string(userData), "#cloud-config\n") {
		t.Fatalf("this is no cloud-config (%v):\n%s", err, userData)
	}
	return config
}

// file returns the content that is written last.
func (r rendered) file(path string) (content string) {
	for _, file := range r.Files {
		if file["path"] == path {
			content, _ = file["content"].(string)
		}
	}
	return content
}

func TestTheJoinSuitsEachVersionOfKubeadm(t *testing.T) {
	for release, api := range map[string]string{"v1.30.14": "v1beta3", "v1.31.0": "v1beta4", "v1.35.1": "v1beta4"} {
		n := testNode("")
		n.Version = release
		n.Labels = map[string]string{"gpu": "on", "node.kubernetes.io/instance-type": "u1.medium", "node-role.kubernetes.io/ingress": ""}
		n.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
		var join JoinConfiguration
		if err := yaml.UnmarshalStrict([]byte(render(t, n).file(JoinConfigPath)), &join); err != nil {
			t.Fatal(err)
		}
		_, isList := join.NodeRegistration.KubeletExtraArgs.([]any)
		if isNew := api == "v1beta4"; join.APIVersion != "kubeadm.k8s.io/"+api || isList != isNew || (join.Timeouts != nil) != isNew {
			t.Errorf("%s: this is not of the form of %s: %+v", release, api, join)
		}
		// With a role among its labels, a kubelet would not start.
		if diff := cmp.Diff(map[string]string{"gpu": "on", "node.kubernetes.io/instance-type": "u1.medium"}, join.NodeLabels()); diff != "" {
			t.Errorf("%s: labels (-want +got):\n%s", release, diff)
		}
		if found := join.Discovery.BootstrapToken; found.Token != testToken || len(found.CACertHashes) != 2 || !cmp.Equal(join.NodeRegistration.Taints, n.Taints) {
			t.Errorf("%s: want the token, a pin for each CA and the taint, got %+v", release, join)
		}
	}
}

func TestANodeThatCouldNotJoinIsRefusedWithoutItsToken(t *testing.T) {
	for words, spoil := range map[string]func(*Node){
		"version":  func(n *Node) { n.Version = "latest" },
		"endpoint": func(n *Node) { n.Endpoint = "10.96.0.5" },
		"token":    func(n *Node) { n.Token += "0" },
		"CA":       func(n *Node) { n.CACert = nil },
		"label":    func(n *Node) { n.Labels = map[string]string{"a": "b,node-role.kubernetes.io/c="} },
	} {
		n := testNode("")
		spoil(&n)
		if _, err := Render(n); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), testToken) {
			t.Errorf("got %v, want an error about the %s", err, words)
		}
	}
}

func TestAllocatableIsCapacityLessWhatTheKubeletKeeps(t *testing.T) {
	for _, c := range []struct{ size, want [3]string }{
		{[3]string{"2", "4Gi", "20Gi"}, [3]string{"1930m", "3541Mi", "17798Mi"}},
		// A guest sees a whole CPU, and nothing is ever negative.
		{[3]string{"250m", "128Mi", "1Mi"}, [3]string{"940m", "0", "0"}},
	} {
		list := Allocatable(resource.MustParse(c.size[0]), resource.MustParse(c.size[1]), resource.MustParse(c.size[2]))
		if got := [3]string{list.Cpu().String(), list.Memory().String(), list.StorageEphemeral().String()}; got != c.want {
			t.Errorf("%v: got %v, want %v", c.size, got, c.want)
		}
	}
}

func TestTheConsoleTellsTheLastStage(t *testing.T) {
	for log, want := range map[string]Progress{
		"": {Stage: StageBoot},
		"skerry: stage=disk\r\n[ 9.1] cloud-init[7]: skerry: stage=join\r\nnoise\r\n": {Stage: StageJoin},
		"skerry: stage=join failed: no route\nskerry: stage=joined":                   {Stage: StageJoined},
		"skerry: stage=join failed: \x1b[1mbad token " + testToken + "\r\n":           {StageJoin, true, "[1mbad token abcdef.****"},
		"skerry: stage=disk failed: " + strings.Repeat("é", 999):                      {StageDisk, true, strings.Repeat("é", maxDetailRunes) + "…"},
	} {
		if got := ParseConsole([]byte(log)); got != want {
			t.Errorf("%.60q: got %#v, want %#v", log, got, want)
		}
	}
}
