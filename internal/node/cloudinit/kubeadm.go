package cloudinit

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"
	certutil "k8s.io/client-go/util/cert"
	tokenutil "k8s.io/cluster-bootstrap/token/util"
	"sigs.k8s.io/yaml"
)

// discoveryTimeout is short so that a join that cannot work says why soon.
// The script tries again.
const discoveryTimeout = "1m0s"

const nodeLabelsArg = "node-labels"

// JoinConfiguration is the part of kubeadm's type that nodes use. Its Go module
// is all of Kubernetes.
type JoinConfiguration struct {
	APIVersion       string            `json:"apiVersion"`
	Kind             string            `json:"kind"`
	Discovery        Discovery         `json:"discovery"`
	NodeRegistration NodeRegistration  `json:"nodeRegistration"`
	Patches          map[string]string `json:"patches"`
	// Timeouts exists from v1beta4.
	Timeouts map[string]string `json:"timeouts,omitempty"`
}

// Discovery is how a node finds its cluster.
type Discovery struct {
	BootstrapToken TokenDiscovery `json:"bootstrapToken"`
	// Timeout exists up to v1beta3.
	Timeout string `json:"timeout,omitempty"`
}

// TokenDiscovery is how a node and its cluster come to trust each other.
type TokenDiscovery struct {
	APIServerEndpoint string   `json:"apiServerEndpoint"`
	Token             string   `json:"token"`
	CACertHashes      []string `json:"caCertHashes"`
}

// NodeRegistration is what a kubelet says of itself.
type NodeRegistration struct {
	Name      string         `json:"name"`
	CRISocket string         `json:"criSocket"`
	Taints    []corev1.Taint `json:"taints,omitempty"`
	// KubeletExtraArgs is a map up to v1beta3, and a list of names and values after.
	KubeletExtraArgs any `json:"kubeletExtraArgs,omitempty"`
}

func joinConfiguration(n Node) ([]byte, error) {
	release, err := version.ParseGeneric(n.Version)
	if err != nil {
		return nil, fmt.Errorf("cannot parse the version: %w", err)
	}
	if _, _, err := net.SplitHostPort(n.Endpoint); err != nil {
		return nil, fmt.Errorf("cannot parse the endpoint: %w", err)
	}
	if !tokenutil.IsValidBootstrapToken(n.Token) {
		return nil, errors.New("the join token is malformed")
	}
	pins, err := Pins(n.CACert)
	if err != nil {
		return nil, err
	}
	labels, err := nodeLabelsFlag(n.Labels)
	if err != nil {
		return nil, err
	}

	join := JoinConfiguration{
		Kind:             "JoinConfiguration",
		Discovery:        Discovery{BootstrapToken: TokenDiscovery{APIServerEndpoint: n.Endpoint, Token: n.Token, CACertHashes: pins}},
		NodeRegistration: NodeRegistration{Name: n.Name, CRISocket: "unix:///run/containerd/containerd.sock", Taints: n.Taints},
		Patches:          map[string]string{"directory": patchDir},
	}
	if release.LessThan(version.MajorMinor(1, 31)) {
		join.APIVersion = "kubeadm.k8s.io/v1beta3"
		join.Discovery.Timeout = discoveryTimeout
		join.NodeRegistration.KubeletExtraArgs = map[string]string{nodeLabelsArg: labels}
	} else {
		join.APIVersion = "kubeadm.k8s.io/v1beta4"
		join.Timeouts = map[string]string{"discovery": discoveryTimeout}
		join.NodeRegistration.KubeletExtraArgs = []map[string]string{{"name": nodeLabelsArg, "value": labels}}
	}
	if labels == "" {
		join.NodeRegistration.KubeletExtraArgs = nil
	}
	return yaml.Marshal(join)
}

// Pins returns kubeadm's hash of each certificate's public key.
func Pins(caCert []byte) ([]string, error) {
	certs, err := certutil.ParseCertsPEM(caCert)
	if err != nil {
		return nil, fmt.Errorf("cannot parse the CA certificate: %w", err)
	}
	pins := make([]string, len(certs))
	for i, cert := range certs {
		pins[i] = fmt.Sprintf("sha256:%x", sha256.Sum256(cert.RawSubjectPublicKeyInfo))
	}
	return pins, nil
}

func nodeLabelsFlag(labels map[string]string) (string, error) {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(labels[key])...); len(problems) > 0 {
			return "", fmt.Errorf("label %q is invalid: %s", key, problems[0])
		}
		if SelfAssignable(key) {
			pairs = append(pairs, key+"="+labels[key])
		}
	}
	return strings.Join(pairs, ","), nil
}

var kubeletLabels = []string{
	corev1.LabelHostname, corev1.LabelOSStable, corev1.LabelArchStable,
	corev1.LabelInstanceType, corev1.LabelTopologyZone, corev1.LabelTopologyRegion,
}

// SelfAssignable reports whether a kubelet may put this label on its own Node.
// It refuses to start with any other, such as a role.
func SelfAssignable(key string) bool {
	prefix, _, prefixed := strings.Cut(key, "/")
	within := func(domain string) bool { return prefixed && strings.HasSuffix("."+prefix, "."+domain) }
	if !within("kubernetes.io") && !within("k8s.io") {
		return true
	}
	return within("node.kubernetes.io") || within("kubelet.kubernetes.io") || slices.Contains(kubeletLabels, key)
}

// NodeLabels are the labels that a decoded configuration has the kubelet set.
func (j JoinConfiguration) NodeLabels() map[string]string {
	var flag any
	switch args := j.NodeRegistration.KubeletExtraArgs.(type) {
	case map[string]any:
		flag = args[nodeLabelsArg]
	case []any:
		for _, arg := range args {
			if arg, _ := arg.(map[string]any); arg["name"] == nodeLabelsArg {
				flag = arg["value"]
			}
		}
	}
	pairs, _ := flag.(string)
	labels := map[string]string{}
	for pair := range strings.SplitSeq(pairs, ",") {
		if key, value, found := strings.Cut(pair, "="); found {
			labels[key] = value
		}
	}
	return labels
}
