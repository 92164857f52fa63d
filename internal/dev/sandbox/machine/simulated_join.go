package machine

import (
	"context"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	certsv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/certificate/csr"
	"k8s.io/client-go/util/keyutil"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"
	"k8s.io/cluster-bootstrap/token/jws"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/node/cloudinit"
)

// joinOnce takes kubeadm's steps, and writes the node's own credentials to kubeconfig.
func (n *simulatedNode) joinOnce(ctx context.Context, kubeconfig string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()

	discovery := n.join.Discovery.BootstrapToken
	cluster, err := discover(ctx, discovery)
	if err != nil {
		return err
	}
	client, err := newClient(&rest.Config{
		Host:            cluster.Server,
		BearerToken:     discovery.Token,
		TLSClientConfig: rest.TLSClientConfig{CAData: cluster.CertificateAuthorityData},
	})
	if err != nil {
		return err
	}
	if err := n.preflight(ctx, client); err != nil {
		return err
	}
	user, err := requestCertificate(ctx, client, n.name())
	if err != nil {
		return err
	}
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"default": cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"default": user},
		Contexts:       map[string]*clientcmdapi.Context{"default": {Cluster: "default", AuthInfo: "default"}},
		CurrentContext: "default",
	}, kubeconfig)
}

// discover reads cluster-info from a server that it cannot yet verify, and
// believes it only if the token signed it and its CA is a pinned one.
func discover(ctx context.Context, discovery cloudinit.TokenDiscovery) (*clientcmdapi.Cluster, error) {
	anonymous, err := newClient(&rest.Config{Host: "https://" + discovery.APIServerEndpoint, TLSClientConfig: rest.TLSClientConfig{Insecure: true}})
	if err != nil {
		return nil, err
	}
	info, err := anonymous.CoreV1().ConfigMaps(metav1.NamespacePublic).Get(ctx, bootstrapapi.ConfigMapClusterInfo, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot read cluster-info: %w", err)
	}
	id, secret, _ := strings.Cut(discovery.Token, ".")
	content := info.Data[bootstrapapi.KubeConfigKey]
	if !jws.DetachedTokenIsValid(info.Data[bootstrapapi.JWSSignatureKeyPrefix+id], content, id, secret) {
		return nil, fmt.Errorf("cluster-info has no valid signature for token ID %q", id)
	}
	config, err := clientcmd.Load([]byte(content))
	if err != nil {
		return nil, fmt.Errorf("cannot parse cluster-info: %w", err)
	}
	for _, cluster := range config.Clusters {
		pins, err := cloudinit.Pins(cluster.CertificateAuthorityData)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(pins, func(pin string) bool { return slices.Contains(discovery.CACertHashes, pin) }) {
			return cluster, nil
		}
	}
	return nil, errors.New("the CA in cluster-info is not pinned")
}

// preflight fails where kubeadm or the kubelet would.
func (n *simulatedNode) preflight(ctx context.Context, client kubernetes.Interface) error {
	configMaps := client.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	if _, err := configMaps.Get(ctx, "kubeadm-config", metav1.GetOptions{}); err != nil {
		return fmt.Errorf("cannot read kubeadm-config: %w", err)
	}
	kubeletConfig, err := configMaps.Get(ctx, "kubelet-config", metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("cannot read kubelet-config: %w", err)
	}
	if err := checkKubeletConfig(kubeletConfig.Data["kubelet"], n.spec.Version); err != nil {
		return err
	}
	namesake, err := client.CoreV1().Nodes().Get(ctx, n.name(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot look for a Node of the same name: %w", err)
	}
	if isReady(namesake) {
		return fmt.Errorf("a Node with name %q and status %q already exists in the cluster", n.name(), corev1.NodeReady)
	}
	return nil
}

// checkKubeletConfig knows the settings that are behind feature gates before 1.35.
func checkKubeletConfig(text, release string) error {
	var config struct {
		CrashLoopBackOff map[string]any  `json:"crashLoopBackOff"`
		PullPolicy       string          `json:"imagePullCredentialsVerificationPolicy"`
		FeatureGates     map[string]bool `json:"featureGates"`
	}
	if err := yaml.Unmarshal([]byte(text), &config); err != nil {
		return fmt.Errorf("cannot parse kubelet-config: %w", err)
	}
	kubelet, err := version.ParseGeneric(release)
	switch {
	case err != nil || kubelet.AtLeast(version.MajorMinor(1, 35)):
		return err
	case len(config.CrashLoopBackOff) > 0 && !config.FeatureGates["KubeletCrashLoopBackOffMax"]:
		return fmt.Errorf("kubelet %s does not start with crashLoopBackOff set", release)
	case config.PullPolicy != "" && !config.FeatureGates["KubeletEnsureSecretPulledImages"]:
		return fmt.Errorf("kubelet %s does not start with imagePullCredentialsVerificationPolicy set", release)
	}
	return nil
}

func requestCertificate(ctx context.Context, client kubernetes.Interface, node string) (*clientcmdapi.AuthInfo, error) {
	keyPEM, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, fmt.Errorf("cannot generate a key: %w", err)
	}
	key, err := keyutil.ParsePrivateKeyPEM(keyPEM)
	if err != nil {
		return nil, fmt.Errorf("cannot parse the key: %w", err)
	}
	request, err := certutil.MakeCSR(key, &pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}}, nil, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot write a certificate request: %w", err)
	}
	usages := []certsv1.KeyUsage{certsv1.UsageDigitalSignature, certsv1.UsageClientAuth}
	name, uid, err := csr.RequestCertificateWithContext(ctx, client, request, "", certsv1.KubeAPIServerClientKubeletSignerName, nil, usages, key)
	if err != nil {
		return nil, fmt.Errorf("cannot request a certificate: %w", err)
	}
	certificate, err := csr.WaitForCertificate(ctx, client, name, uid)
	if err != nil {
		return nil, fmt.Errorf("cannot get the certificate signed: %w", err)
	}
	return &clientcmdapi.AuthInfo{ClientCertificateData: certificate, ClientKeyData: keyPEM}, nil
}
