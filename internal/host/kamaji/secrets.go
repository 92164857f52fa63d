package kamaji

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The components whose Secrets make a cluster the one that it is.
const (
	ComponentCA           = "ca"
	ComponentFrontProxyCA = "front-proxy-ca-certificate"
	ComponentAccounts     = "sa-certificate"
)

var roots = []string{ComponentCA, ComponentFrontProxyCA, ComponentAccounts}

// Secrets are a control plane's, by component.
// +kubebuilder:object:generate=false
type Secrets map[string]*corev1.Secret

// ReadSecrets fails until Kamaji has issued the CAs and the service account key.
func ReadSecrets(ctx context.Context, reader client.Reader, tcp *TenantControlPlane) (Secrets, error) {
	list := &corev1.SecretList{}
	if err := reader.List(ctx, list, client.InNamespace(tcp.Namespace), client.MatchingLabels{LabelName: tcp.Name}); err != nil {
		return nil, fmt.Errorf("cannot list Kamaji's Secrets: %w", err)
	}
	all := Secrets{}
	for i, secret := range list.Items {
		all[strings.TrimPrefix(secret.Name, tcp.Name+"-")] = &list.Items[i]
	}
	for _, component := range roots {
		if all[component] == nil {
			return nil, fmt.Errorf("it waits for Kamaji to issue Secret %s-%s", tcp.Name, component)
		}
	}
	return all, nil
}

// Roots returns the data of the CAs and the service account key.
func (s Secrets) Roots() map[string]map[string][]byte {
	data := map[string]map[string][]byte{}
	for _, component := range roots {
		data[component] = s[component].Data
	}
	return data
}

// ReplaceRoots writes what Roots returned, and deletes what the earlier CAs
// signed. Kamaji issues that anew.
func (s Secrets) ReplaceRoots(ctx context.Context, c client.Client, data map[string]map[string][]byte) error {
	for _, component := range roots {
		s[component].Data = data[component]
		if err := c.Update(ctx, s[component]); err != nil {
			return fmt.Errorf("cannot write Secret %s: %w", s[component].Name, err)
		}
	}
	for component, secret := range s {
		if slices.Contains(roots, component) || component == ComponentEncryption || strings.HasPrefix(component, "datastore-") {
			continue
		}
		if err := c.Delete(ctx, secret); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cannot delete Secret %s: %w", secret.Name, err)
		}
	}
	return nil
}
