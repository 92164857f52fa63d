package backups

import (
	"bytes"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/backup"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/safeyaml"
)

var errNoStore = failf("this host has no backup store: an admin must set the Catalog's backups.bucket and backups.encryptionKeySecretName")

// openStore returns a namespace's backups. The Secrets are the provider's, which no team can read.
func (c controller) openStore(ctx context.Context, namespace string) (*backup.Store, error) {
	site, err := catalog.Load(ctx, c.kube)
	if err != nil {
		return nil, err
	}
	spec := site.Backups
	if !spec.ServesClusters() {
		return nil, errNoStore
	}
	credentials, err := c.readSecret(ctx, "credentialsSecretName", spec.CredentialsSecretName, "username", "password")
	if err != nil {
		return nil, err
	}
	config := backup.Config{Endpoint: spec.Endpoint, Region: spec.Region, Bucket: spec.Bucket, AccessKey: string(credentials[0]), SecretKey: string(credentials[1])}
	keys, err := c.readSecret(ctx, "encryptionKeySecretName", spec.EncryptionKeySecretName, "key")
	if err != nil {
		return nil, err
	}
	if config.Keys, err = backup.ParseKeys(keys[0]); err != nil {
		return nil, fmt.Errorf("cannot use the Secret in the Catalog's backups.encryptionKeySecretName: %w", err)
	}
	if spec.CASecretName != "" {
		ca, err := c.readSecret(ctx, "caSecretName", spec.CASecretName, "ca.crt")
		if err != nil {
			return nil, err
		}
		config.CA = ca[0]
	}
	return backup.Open(config, namespace)
}

// readSecret returns the values of keys, without what an editor adds around them.
func (c controller) readSecret(ctx context.Context, field, name string, keys ...string) (values [][]byte, err error) {
	secret := &corev1.Secret{}
	if err := c.live.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: name}, secret); err != nil {
		return nil, fmt.Errorf("cannot read the Catalog's backups.%s in namespace %s: %w", field, c.Namespace, err)
	}
	for _, key := range keys {
		value := bytes.TrimSpace(safeyaml.Text(secret.Data[key]))
		if len(value) == 0 {
			return nil, fmt.Errorf("the Secret in the Catalog's backups.%s has no key %s: an admin must add it", field, key)
		}
		values = append(values, value)
	}
	return values, nil
}
