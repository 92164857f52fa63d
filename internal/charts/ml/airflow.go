package ml

import (
	"sigs.k8s.io/yaml"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/charts"
	"github.com/skerry-dev/skerry/internal/helm/manifest"
)

const (
	airflow      = "airflow"
	airflowLogin = "airflow-login"
	airflowKeys  = "airflow-keys"
)

func (s *stack) airflow(c *Component) {
	want := s.spec.Airflow
	if c.Missing = s.lacksDatabase(c.Name, want.ExternalDatabase); c.Missing != "" {
		return
	}
	db := s.database(c, airflow, want.ExternalDatabase)
	ingress := s.route(c, airflow)
	c.LoginSecret = own(airflowLogin)

	username, password := db.username, db.password
	username.URLEscape, password.URLEscape = true, true
	connection := secret(airflow+"-database", entry("connection", text("postgresql://"), username, text(":"), password, text("@"+db.address())))

	v := charts.Settings{
		// A pod for each task needs no Redis, and no worker while nothing runs.
		"executor":                      "KubernetesExecutor",
		"redis.enabled":                 false,
		"postgresql.enabled":            false,
		"statsd.enabled":                false,
		"triggerer.persistence.enabled": false,

		"data.metadataSecretName": connection.Name,
		// The chart would make some of these anew on every upgrade.
		"fernetKeySecretName":    airflowKeys,
		"apiSecretKeySecretName": airflowKeys,
		"jwtSecretName":          airflowKeys,

		"ingress.apiServer": charts.Settings{
			"enabled": true, "ingressClassName": charts.IngressClass, "annotations": ingressAnnotations,
			"hosts": []charts.Settings{{"name": c.Host}},
		},
		"volumes":      trustVolumes,
		"volumeMounts": trustMounts,
		// Another database restarts the pods, and has the Jobs run again.
		"airflowPodAnnotations": db.annotations(),
	}
	airflowJobs(v)
	s.Mirror(v, map[string]string{
		"defaultAirflowRepository":  "apache/airflow",
		"images.gitSync.repository": "registry.k8s.io/git-sync/git-sync",
	})
	place := s.placement(want.MLPlacement)
	place.pods(v, "")

	work := s.workspace(airflow)
	db.trust(work.env)
	if work.sharedAfter != nil {
		v["workers.extraVolumes"], v["workers.extraVolumeMounts"] = sharedVolumes, sharedMounts
	}
	s.airflowLogs(c, v, place, work)
	gitSecrets, afterGit := s.airflowGit(v)
	// The chart takes variables with a source only as text.
	env, err := yaml.Marshal(work.env.list())
	if err != nil {
		s.Refuse("cannot encode Airflow's environment: %w", err)
	}
	v["extraEnv"] = string(env)

	request(v, airflow, want.ValuesOverride)

	r := s.chart(airflow, v, db.after, work.store.after(), work.sharedAfter, afterGit, ingress)
	r.ValuesOverride = want.ValuesOverride
	r.KeepOnRemoval = []string{"PersistentVolumeClaim"}
	r.Secrets = append(append(gitSecrets, work.store.secrets()...), connection, newLogin(airflowLogin, admin), secret(airflowKeys,
		generated("fernet-key", infra.FormatFernet),
		generated("api-secret-key", infra.FormatHex),
		generated("jwt-secret", infra.FormatHex),
	))
}

// airflowJobs migrates the database and makes the administrator.
func airflowJobs(v charts.Settings) {
	// As hooks they would wait for pods that wait for them. Once finished they
	// stay, or they would run again.
	for _, job := range []string{"migrateDatabaseJob.", "createUserJob."} {
		v[job+"useHelmHooks"], v[job+"applyCustomEnv"] = false, false
		v[job+"ttlSecondsAfterFinished"] = nil
		v[job+"jobAnnotations"] = map[string]string{manifest.RerunAnnotation: "true"}
	}
	env := environment{}
	env.read("ADMIN_USERNAME", airflowLogin, keyUsername)
	env.read("ADMIN_PASSWORD", airflowLogin, keyPassword)
	v["createUserJob.env"] = env.list()
	v["createUserJob.args"] = []string{"bash", "-c", "airflow db check-migrations --migration-wait-timeout 600 && " +
		`exec airflow users create --role Admin --username "$ADMIN_USERNAME" --password "$ADMIN_PASSWORD" ` +
		"--email admin@example.com --firstname Airflow --lastname Admin"}
}

// airflowLogs finds task logs a place that outlasts their pods.
func (s *stack) airflowLogs(c *Component, v charts.Settings, place placement, work workspace) {
	size := s.spec.Airflow.LogVolumeSize
	// A VM's disk is mounted on one node at a time, and the chart's claim is ReadWriteMany.
	onDisk := !s.target.isHost() && (place.StorageClass == "" || string(place.StorageClass) == s.target.DiskClass)
	if onDisk && s.target.SharedStorage {
		place.StorageClass, onDisk = charts.SharedClass, false
	}
	if size != nil && !onDisk {
		v["logs.persistence.enabled"], v["logs.persistence.size"] = true, size.String()
		place.volumes(v, "logs.persistence.storageClassName")
		return
	}

	if !work.hasStore {
		s.Warn("NoLogStorage", "airFlow has nowhere to keep task logs, so they go with their pods: "+
			"enable minIO and leave logVolumeSize out, or set logVolumeSize and enable the cluster's addons.sharedStorage")
		return
	}
	folder := work.store.uri() + "/airflow-logs"
	v["config.logging"] = charts.Settings{"remote_logging": "True", "remote_base_log_folder": folder, "remote_log_conn_id": "aws_default"}
	work.env.set("AIRFLOW_CONN_AWS_DEFAULT", "aws://")
	c.Note = "task logs go to " + folder
	if size != nil {
		s.Warn("NoLogStorage", "airFlow gets no log volume, as the cluster's own storage class does not offer ReadWriteMany, so %s: enable its addons.sharedStorage", c.Note)
	}
}

// airflowGit has the DAGs follow a branch. It returns the Secret that this
// needs, and the releases to wait for.
func (s *stack) airflowGit(v charts.Settings) ([]infra.AddonSecret, []string) {
	git := s.spec.Airflow.ExternalGit
	if !git.Enabled {
		return nil, nil
	}
	sync := charts.Settings{
		"enabled": true, "repo": git.Repo, "branch": git.Branch, "ref": git.Branch, "subPath": "",
		"extraVolumeMounts": trustMounts, "env": trustEnv().list(),
	}
	v["dags.gitSync"] = sync
	if git.ExistingSecretName == "" && git.PasswordPath == "" {
		return nil, nil
	}

	const name = airflow + "-git"
	sync["credentialsSecret"] = name
	l := s.externalLogin(name, "airFlow.externalGit", git.Credentials)
	// The chart reads the names of both version 3 and version 4 of git-sync.
	credentials := l.secret(name, "GITSYNC_USERNAME", "GITSYNC_PASSWORD")
	credentials.Keys = append(credentials.Keys, l.secret(name, "GIT_SYNC_USERNAME", "GIT_SYNC_PASSWORD").Keys...)
	return []infra.AddonSecret{credentials}, l.after
}
