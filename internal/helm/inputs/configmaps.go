package inputs

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/helm/values"
	"github.com/skerry-dev/skerry/internal/planner/gpushare"
	"github.com/skerry-dev/skerry/internal/safeyaml"
)

func (g *gathering) configMap(ctx context.Context, spec infra.AddonConfigMap) error {
	original := &corev1.ConfigMap{}
	err := ReadHost(ctx, g.Host, "ConfigMap", client.ObjectKey{Namespace: g.HostNamespace, Name: spec.Name}, original)
	if err != nil {
		return err
	}
	switch spec.Format {
	case infra.FormatMIG:
		g.GPUs.Profiles, err = gpushare.ParseMIG(original.Data)
	case infra.FormatTimeSlicing:
		g.GPUs.Slicings, g.GPUs.DefaultSlicing, err = gpushare.ParseSlicing(original.Data)
	}
	if err != nil {
		return fmt.Errorf("the ConfigMap %s is not a %s configuration: %w", spec.Name, spec.Format, err)
	}
	if key := defaultKey(original.Data); spec.DefaultKeyPath != "" && key != "" {
		g.Values = values.Merge(g.Values, values.At(spec.DefaultKeyPath, key))
	}
	g.addConfigMap(spec.Name, original.Data, original.BinaryData)
	return nil
}

func defaultKey(data map[string]string) string {
	var found string
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if len(data) == 1 || key == "any" || key == "default" {
			found = key
		}
	}
	return found
}

func (g *gathering) addConfigMap(name string, data map[string]string, binary map[string][]byte) {
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: g.namespace, Name: name}, Data: data, BinaryData: binary}
	g.ConfigMaps[client.ObjectKeyFromObject(configMap)] = configMap
}

func (g *gathering) trustBundle(ctx context.Context, spec infra.AddonTrustBundle) error {
	bundle, err := g.siteAuthorities(ctx)
	if err != nil {
		return err
	}
	if spec.BackupStore && g.BackupCA != nil {
		store, err := g.storeAuthorities(ctx)
		if err != nil {
			return fmt.Errorf("the Catalog's backups.caSecretName: %w", err)
		}
		bundle = append(bundle, store...)
	}
	if spec.PublicRoots {
		roots, err := publicRoots()
		if err != nil {
			return fmt.Errorf("cannot read the provider's public authorities: %w", err)
		}
		bundle = append(bundle, roots...)
	}
	g.addConfigMap(spec.Name, map[string]string{spec.Key: string(bundle)}, nil)
	return nil
}

func (g *gathering) storeAuthorities(ctx context.Context) ([]byte, error) {
	text, err := g.BackupCA(ctx)
	if err != nil {
		return nil, err
	}
	return certificates([]byte(text))
}

func (g *gathering) siteAuthorities(ctx context.Context) ([]byte, error) {
	if g.Trust.Namespace == "" || g.Trust.Selector == "" {
		return nil, nil
	}
	selector, err := labels.Parse(g.Trust.Selector)
	if err != nil {
		return nil, fmt.Errorf("the Catalog's trustBundle.selector is not a label selector: %w", err)
	}
	list := &corev1.ConfigMapList{}
	if err := g.Host.List(ctx, list, client.InNamespace(g.Trust.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return nil, err
	}
	slices.SortFunc(list.Items, func(a, b corev1.ConfigMap) int { return cmp.Compare(a.Name, b.Name) })
	var bundle []byte
	for _, source := range list.Items {
		found, err := certificates([]byte(source.Data[g.Trust.Key]))
		if err != nil {
			return nil, fmt.Errorf("key %s of ConfigMap %s/%s: %w", g.Trust.Key, source.Namespace, source.Name, err)
		}
		bundle = append(bundle, found...)
	}
	return bundle, nil
}

// certificates returns the certificates in PEM text and nothing else: a private
// key that was pasted with them must not reach a tenant.
func certificates(text []byte) ([]byte, error) {
	var found []byte
	for block, rest := pem.Decode(safeyaml.Text(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return nil, err
		}
		found = append(found, pem.EncodeToMemory(block)...)
	}
	if found == nil {
		return nil, errors.New("it holds no PEM certificate")
	}
	return found, nil
}

var publicRoots = sync.OnceValues(func() ([]byte, error) {
	return os.ReadFile(cmp.Or(os.Getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt"))
})
