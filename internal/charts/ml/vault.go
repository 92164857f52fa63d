package ml

import (
	"path"
	"strings"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/charts"
)

const (
	externalSecrets    = "external-secrets"
	externalSecretsAPI = "external-secrets.io/v1"

	// vaultStore names the SecretStore, its token's Secret and their release.
	vaultStore = "vault-store"
	// kvData follows the mount in the paths of a version 2 key-value engine.
	kvData = "/data/"
)

// vaultLogin adds an ExternalSecret that fetches a login into the target.
func (s *stack) vaultLogin(name, field string, from v1alpha1.Credentials) login {
	name += "-vault"
	after := s.need(externalSecrets)
	store := charts.Settings{"kind": "ClusterSecretStore", "name": s.Catalog.ML.Vault.ClusterSecretStore}
	if s.Catalog.ML.Vault.Server != "" {
		s.needed[vaultStore] = true
		store, after = charts.Settings{"kind": "SecretStore", "name": vaultStore}, []string{own(vaultStore)}
	}
	s.Objects(Namespace, name, charts.Settings{
		"apiVersion": externalSecretsAPI, "kind": "ExternalSecret", "metadata.name": name,
		"spec.secretStoreRef":  store,
		"spec.refreshInterval": "10m0s",
		"spec.target.name":     name,
		"spec.data": []charts.Settings{
			s.vaultKey(keyUsername, field+".starVaultUserSecretPath", from.UserPath),
			s.vaultKey(keyPassword, field+".starVaultPassSecretPath", from.PasswordPath),
		},
	}).DependsOn = after
	return loginIn(name, name)
}

func (s *stack) vaultKey(key, field string, at v1alpha1.VaultPath) charts.Settings {
	location, property, _ := strings.Cut(string(at), "#")
	allowed := path.Join(s.Catalog.ML.Vault.Prefix, s.target.Team)
	if !strings.HasPrefix(path.Clean(location)+"/", allowed+"/") {
		s.Refuse("%s: %s is outside %s: keep the secret at or under that path", field, location, allowed)
	}
	_, inMount, _ := strings.Cut(location, kvData)
	return charts.Settings{"secretKey": key, "remoteRef.key": inMount, "remoteRef.property": property}
}

// externalSecrets adds the operator, and the store of the Catalog's server.
func (s *stack) externalSecrets(*Component) {
	after := s.need(externalSecrets)
	if after != nil {
		v := charts.Settings{"installCRDs": true}
		s.placement(v1alpha1.MLPlacement{}).pods(v, "global.")
		request(v, externalSecrets, nil)
		s.Chart(externalSecrets, externalSecrets, v, s.AfterNetwork()...).Priority = -1
	}
	if !s.needed[vaultStore] {
		return
	}

	const keyToken = "token"
	vault := s.Catalog.ML.Vault
	mount, _, _ := strings.Cut(vault.Prefix, kvData)
	r := s.Objects(Namespace, vaultStore, charts.Settings{
		"apiVersion": externalSecretsAPI, "kind": "SecretStore", "metadata.name": vaultStore,
		"spec.provider.vault": charts.Settings{
			"server": vault.Server, "path": mount, "version": "v2",
			"auth.tokenSecretRef": infra.AddonSecretKey{Name: vaultStore, Key: keyToken},
			"caProvider":          charts.Settings{"type": "ConfigMap", "name": trustBundle, "key": trustKey},
		},
	})
	r.DependsOn = append(after, own(trustBundle))
	token := infra.AddonSecretPart{HostSecret: &infra.AddonSecretKey{Name: vault.TokenSecretName, Key: keyToken}}
	r.Secrets = []infra.AddonSecret{secret(vaultStore, entry(keyToken, token))}
}
