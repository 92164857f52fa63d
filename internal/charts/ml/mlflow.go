package ml

import (
	"cmp"
	"slices"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/charts"
)

const (
	mlflow      = "mlflow"
	mlflowLogin = "mlflow-login"
)

func (s *stack) mlflowLacks() string {
	want := s.spec.MLflow
	database, store := s.lacksDatabase("mlFlow", want.ExternalDatabase.ExternalDatabase), s.lacksBucket("mlFlow", want.ExternalS3)
	if database != "" && store != "" {
		return database + "; " + store
	}
	return database + store
}

func (s *stack) runsMLflow() bool { return s.spec.MLflow.Enabled && s.mlflowLacks() == "" }

func (s *stack) mlflow(c *Component) {
	if c.Missing = s.mlflowLacks(); c.Missing != "" {
		return
	}
	want := s.spec.MLflow
	db := s.database(c, mlflow, want.ExternalDatabase.ExternalDatabase)
	users := cmp.Or(string(want.ExternalDatabase.UserDatabase), db.name)
	if !db.external {
		users = "mlflow_auth"
		s.databases = append(s.databases, builtInDatabase{Name: users, Owner: mlflow})
	}
	store := s.bucket(c, minIOUser{name: mlflow, writes: []string{mlflow}}, want.ExternalS3)
	ingress := s.route(c, mlflow)
	c.LoginSecret = own(mlflowLogin)

	env := trustEnv()
	db.trust(env)
	store.locate(env)
	env.set("PYTHONPATH", pluginFolder)
	plugin, pluginMount := s.mlflowPlugin()

	// The chart pastes the user database's login through sed into a URL, unescaped.
	// It gets blanks, and libpq falls back to the variables of the main database.
	const keyBlank = "blank"
	dbSecret := db.secret(mlflow+"-database", keyUsername, keyPassword)
	dbSecret.Keys = append(dbSecret.Keys, entry(keyBlank, text("")))

	// The chart's image has no other driver, and SQLAlchemy from 2.1 would choose one.
	const driver = "psycopg2"
	v := charts.Settings{
		"fullnameOverride": mlflow,
		"replicaCount":     want.Replicas,
		// The server starts ten Python processes, which on a busy node takes longer than the chart allows.
		"livenessProbe.failureThreshold": 20,

		"backendStore.databaseMigration":           true,
		"backendStore.postgres":                    charts.Settings{"enabled": true, "host": db.host, "port": db.port, "database": db.name, "driver": driver},
		"backendStore.existingDatabaseSecret.name": dbSecret.Name,

		"auth.enabled":                  true,
		"auth.existingAdminSecret.name": mlflowLogin,
		"auth.postgres": charts.Settings{
			"enabled": true, "host": db.host, "port": db.port, "database": users, "driver": driver,
			"existingSecret": charts.Settings{"name": dbSecret.Name, "usernameKey": keyBlank, "passwordKey": keyBlank},
		},

		// Clients send artifacts through the server, and so need no keys for its bucket.
		"artifactRoot.proxiedArtifactStorage": true,
		"artifactRoot.s3":                     charts.Settings{"enabled": true, "bucket": store.name, "existingSecret.name": store.secret},

		"ingress.enabled":     true,
		"ingress.className":   charts.IngressClass,
		"ingress.annotations": ingressAnnotations,
		"ingress.hosts":       []charts.Settings{{"host": c.Host, "paths": []charts.Settings{{"path": "/", "pathType": "Prefix"}}}},
		"serverAllowedHosts":  []string{mlflow, service(mlflow), service(mlflow) + ".cluster.local"},
		"corsAllowedOrigins":  []string{c.URL},

		"extraEnvVars":      env.literals(),
		"extraVolumes":      append(slices.Clone(trustVolumes), plugin),
		"extraVolumeMounts": append(slices.Clone(trustMounts), pluginMount),
		// The chart restarts its pods for another main database, but not for another of users.
		"podAnnotations": database{host: db.host, port: db.port, name: users}.annotations(),
	}
	s.volumeless(c, want.MLPlacement).pods(v, "")
	request(v, mlflow, want.ValuesOverride)

	r := s.chart(mlflow, v, db.after, store.after(), ingress, []string{own(plugin.Name)})
	r.ValuesOverride = want.ValuesOverride
	r.Secrets = append([]infra.AddonSecret{newLogin(mlflowLogin, admin), dbSecret}, store.secrets()...)
}
