package ml

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/charts"
)

const (
	postgreSQL    = "postgresql"
	postgresChart = "cluster"
	postgresPort  = 5432
	postgresMajor = "16" // for the images that the chart chooses itself
	haInstances   = 3
)

// A database is one component's, built in or external.
type database struct {
	login
	host, name string
	port       int32
	external   bool
}

// A builtInDatabase is one that PostgreSQL must make, with a role that owns it.
type builtInDatabase struct {
	Name  string `json:"name"`
	Owner string `json:"owner"`
}

func (s *stack) lacksDatabase(name string, external v1alpha1.ExternalDatabase) string {
	if external.Enabled || s.spec.PostgreSQL.Enabled {
		return ""
	}
	return fmt.Sprintf("%s has no database, so it is not installed: enable postgreSQL or %[1]s.externalDatabase", name)
}

// database returns the external database, or else asks for one named after the release.
func (s *stack) database(c *Component, release string, external v1alpha1.ExternalDatabase) database {
	if external.Enabled {
		return database{
			login: s.externalLogin(release+"-database", c.Name+".externalDatabase", external.Credentials),
			host:  string(external.Host), port: external.Port, name: string(external.Database), external: true,
		}
	}
	s.databases = append(s.databases, builtInDatabase{Name: release, Owner: release})
	return database{login: loginIn(roleSecret(release), postgreSQL), host: service(postgreSQL + "-rw"), port: postgresPort, name: release}
}

// address is the part of a URL after the credentials.
func (d database) address() string { return fmt.Sprintf("%s:%d/%s", d.host, d.port, d.name) }

// annotations change a pod template whenever its database is another.
func (d database) annotations() map[string]string {
	return map[string]string{"skerry.dev/database": d.address()}
}

// trust has libpq check an external server against the bundle. The built-in one
// has an authority of its own, and a failed check would fall back to plain text.
func (d database) trust(env environment) {
	if d.external {
		env.set("PGSSLROOTCERT", trustFile)
	}
}

func service(name string) string { return name + "." + Namespace + ".svc" }

func roleSecret(role string) string { return postgreSQL + "-role-" + role }

func (s *stack) postgreSQL(*Component) {
	want := s.spec.PostgreSQL
	place := s.placement(want.MLPlacement)

	settings := charts.Settings{"podAnnotations": charts.Evictable()}
	place.pods(settings, "")
	// The operator also runs its own image in each instance's pod.
	s.Mirror(settings, map[string]string{"image.repository": "ghcr.io/cloudnative-pg/cloudnative-pg"})
	const operator, operatorNamespace = "cloudnative-pg", "cnpg-system"
	var after []string
	if !s.hostProvides(operator) {
		request(settings, operator, nil)
		s.Chart(operatorNamespace, operator, settings, s.AfterNetwork()...)
		after = []string{operatorNamespace + "/" + operator}
	}

	v := charts.Settings{
		"fullnameOverride":              postgreSQL,
		"version.postgresql":            postgresMajor,
		"cluster.instances":             1,
		"cluster.storage.size":          want.VolumeSize.String(),
		"cluster.enableSuperuserAccess": false,
		// A budget for a lone instance would block every drain of its node.
		"cluster.enablePDB": want.HA.Enabled,
	}
	if want.HA.Enabled {
		v["cluster.instances"] = haInstances
		v["cluster.affinity.topologyKey"] = corev1.LabelHostname
	}
	place.pods(v, "cluster.affinity.")
	place.volumes(v, "cluster.storage.storageClass")
	// The chart would ignore these settings beside an image's name.
	if override := overrideOf(postgresChart, want.ValuesOverride); override["version"] == nil && cmp.Or(override["type"], any(postgreSQL)) == postgreSQL {
		v["cluster.imageName"] = s.Image(s.Catalog.Images.PostgreSQL)
	} else {
		s.Mirror(v, map[string]string{"cluster.imageName": s.Catalog.Images.PostgreSQL})
	}
	request(v, postgresChart, want.ValuesOverride)
	passwords := s.postgresRoles(v)

	r := s.chart(postgreSQL, v, after)
	r.ValuesOverride, r.Secrets = want.ValuesOverride, passwords
	// The Cluster owns its volumes: deleting it would delete them.
	r.KeepOnRemoval = []string{"*"}
}

// postgresRoles adds the databases and their owners, and returns the owners' Secrets.
func (s *stack) postgresRoles(v charts.Settings) []infra.AddonSecret {
	var roles []charts.Settings
	var passwords []infra.AddonSecret
	for _, d := range s.databases {
		if d.Owner != d.Name {
			continue // Its owner comes with another database.
		}
		password := newLogin(roleSecret(d.Owner), d.Owner)
		password.Type = corev1.SecretTypeBasicAuth
		password.Labels = map[string]string{"cnpg.io/reload": "true"}
		passwords = append(passwords, password)
		roles = append(roles, charts.Settings{"name": d.Owner, "login": true, "passwordSecret.name": password.Name})
	}
	if roles != nil {
		v["databases"], v["cluster.roles"] = s.databases, roles
	}
	return passwords
}
