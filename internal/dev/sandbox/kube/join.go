package kube

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"text/template"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

var (
	//go:embed join.yaml
	joinText     string
	joinTemplate = template.Must(template.New("join").Parse(joinText))

	//go:embed kubelet.yaml
	kubeletDefaults string
)

// Join is what `kubeadm join` learns from a cluster. It holds no token.
type Join struct {
	// Endpoint is the API's address:port.
	Endpoint             string
	CACert               []byte
	Name, Version        string
	PodCIDR, ServiceCIDR string
	Domain, DNS          string
	// KubeletPatch is a JSON patch for the kubelet's configuration.
	KubeletPatch []byte
}

// Publish writes the ConfigMaps and RBAC that let a node with a token join.
func (j Join) Publish(ctx context.Context, c client.Client) error {
	kubelet, err := j.kubeletConfig()
	if err != nil {
		return fmt.Errorf("cannot patch the kubelet's configuration: %w", err)
	}
	info, err := clientcmd.Write(clientcmdapi.Config{Clusters: map[string]*clientcmdapi.Cluster{
		"": {Server: "https://" + j.Endpoint, CertificateAuthorityData: j.CACert},
	}})
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := joinTemplate.Execute(&text, struct {
		Join
		ClusterInfo, Kubelet string
	}{j, string(info), string(kubelet)}); err != nil {
		return err
	}
	return ApplyYAML(ctx, c, text.String())
}

func (j Join) kubeletConfig() ([]byte, error) {
	config, err := yaml.YAMLToJSON(fmt.Appendf(nil, "%sclusterDomain: %q\nclusterDNS: [%q]\n", kubeletDefaults, j.Domain, j.DNS))
	if err != nil {
		return nil, err
	}
	if len(j.KubeletPatch) > 0 {
		var patch jsonpatch.Patch
		if err := json.Unmarshal(j.KubeletPatch, &patch); err != nil {
			return nil, err
		}
		if config, err = patch.Apply(config); err != nil {
			return nil, err
		}
	}
	// Kamaji goes by way of a Go struct, so this field comes back empty once removed.
	if config, err = jsonpatch.MergePatch([]byte(`{"crashLoopBackOff": {}}`), config); err != nil {
		return nil, err
	}
	return yaml.JSONToYAML(config)
}
