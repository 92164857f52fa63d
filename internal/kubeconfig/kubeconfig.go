// Package kubeconfig reads kubeconfigs that come from Secrets. Whoever can edit
// such a Secret must gain nothing of the provider's: no program is run for it
// and no file is read.
package kubeconfig

import (
	"errors"
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/skerry-dev/skerry/internal/safeyaml"
)

// MaxSize is the most bytes of a kubeconfig.
const MaxSize = 256 << 10

// Load decodes a kubeconfig, whatever it sets. Its errors never quote it.
func Load(data []byte) (*clientcmdapi.Config, error) {
	size, err := safeyaml.Size(data)
	if size > MaxSize {
		return nil, fmt.Errorf("it is over %d KiB: keep only one cluster and user in it", MaxSize>>10)
	}
	var config *clientcmdapi.Config
	if err == nil {
		config, err = clientcmd.Load(data) //nolint:forbidigo // It was measured above.
	}
	if err != nil {
		return nil, errors.New("it is not a kubeconfig: check it with `kubectl config view --kubeconfig FILE`")
	}
	return config, nil
}

// Parse returns the client settings of a kubeconfig's current context. Its
// errors never quote the kubeconfig.
func Parse(data []byte) (*rest.Config, error) {
	config, err := Load(data)
	if err != nil {
		return nil, err
	}
	if field := outwardField(config); field != "" {
		return nil, fmt.Errorf("the kubeconfig sets %s, which is refused: give a token, or certificates as inline data (`kubectl config view --minify --flatten`)", field)
	}
	// The direct client config never falls back to the provider's own identity.
	settings, err := clientcmd.NewNonInteractiveClientConfig(*config, config.CurrentContext, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, errors.New("the kubeconfig's current-context does not name a complete cluster and user: write one with `kubectl config view --minify --flatten`")
	}
	return settings, nil
}

// outwardField names the first field that reaches outside the kubeconfig.
func outwardField(config *clientcmdapi.Config) string {
	for _, user := range config.AuthInfos {
		switch {
		case user.Exec != nil:
			return "an exec plugin"
		case user.AuthProvider != nil:
			return "an auth-provider"
		case user.ClientCertificate != "":
			return "the file path client-certificate"
		case user.ClientKey != "":
			return "the file path client-key"
		case user.TokenFile != "":
			return "the file path tokenFile"
		}
	}
	for _, cluster := range config.Clusters {
		if cluster.CertificateAuthority != "" {
			return "the file path certificate-authority"
		}
	}
	return ""
}
