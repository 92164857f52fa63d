package ml

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/charts"
)

const (
	jupyterHub      = "jupyterhub"
	jupyterHubLogin = "jupyterhub-login"
)

func (s *stack) jupyterHub(c *Component) {
	want := s.spec.JupyterHub
	if c.Missing = s.lacksDatabase(c.Name, want.ExternalDatabase); c.Missing != "" {
		return
	}
	db := s.database(c, jupyterHub, want.ExternalDatabase)
	dbSecret := db.secret(jupyterHub+"-database", keyUsername, keyPassword)
	ingress := s.route(c, jupyterHub)
	c.LoginSecret = own(jupyterHubLogin)

	env := trustEnv()
	db.trust(env)
	env.read("PGUSER", dbSecret.Name, keyUsername)
	env.read("PGPASSWORD", dbSecret.Name, keyPassword)

	// These settings bind no other authenticator that an override may choose.
	const authenticator = "hub.config.SharedPasswordAuthenticator."
	v := charts.Settings{
		"hub.config.JupyterHub.authenticator_class": "shared-password",
		authenticator + "admin_users":               []string{admin},
		authenticator + "allow_all":                 true,

		"hub.db":                charts.Settings{"type": "postgres", "url": "postgresql+psycopg2://" + db.address(), "upgrade": true},
		"hub.extraEnv":          env,
		"hub.extraVolumes":      trustVolumes,
		"hub.extraVolumeMounts": trustMounts,
		// The chart allows every address, but under Cilium an address never means a pod.
		"hub.networkPolicy.egress": []networkingv1.NetworkPolicyEgressRule{{}},

		"proxy.service.type":       corev1.ServiceTypeClusterIP,
		"ingress.enabled":          true,
		"ingress.ingressClassName": charts.IngressClass,
		"ingress.annotations":      ingressAnnotations,
		"ingress.hosts":            []string{c.Host},

		// The autoscaler follows the cluster's own scheduler, and nodes come and go.
		"scheduling.userScheduler.enabled": false,
		"prePuller.hook.enabled":           false,
		"prePuller.continuous.enabled":     false,
	}
	place := s.placement(want.MLPlacement)
	place.pods(v, "hub.", "proxy.chp.")
	work := s.workspace(jupyterHub)
	s.notebooks(v, place, work)
	request(v, jupyterHub, want.ValuesOverride)

	const keyUserPassword = "userPassword"
	logins := newLogin(jupyterHubLogin, admin)
	logins.Keys = append(logins.Keys, generated(keyUserPassword, infra.FormatAlphanumeric))
	password := func(setting, key string) infra.AddonValueFrom {
		return infra.AddonValueFrom{Path: authenticator + setting, TargetSecret: &infra.AddonTargetSecretKey{
			AddonSecretKey: infra.AddonSecretKey{Name: logins.Name, Key: key},
		}}
	}

	r := s.chart(jupyterHub, v, db.after, work.store.after(), work.sharedAfter, ingress)
	r.ValuesOverride = want.ValuesOverride
	r.Secrets = append([]infra.AddonSecret{logins, dbSecret}, work.store.secrets()...)
	// The chart keeps its configuration in a Secret.
	r.ValuesFrom = []infra.AddonValueFrom{password("admin_password", keyPassword), password("user_password", keyUserPassword)}
}
