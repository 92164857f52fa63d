package kamaji

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

const (
	auditVolume = "audit"
	auditFolder = "/etc/skerry/audit"

	// The first rule that matches decides. Probes and the leases of healthy
	// components would be nearly all of the log. The bodies of the kinds in the
	// third rule hold credentials.
	auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
  - level: None
    nonResourceURLs: ["/healthz*", "/livez*", "/readyz*", /version]
  - level: None
    verbs: [get, update]
    resources: [{group: coordination.k8s.io, resources: [leases]}]
  - level: Metadata
    resources:
      - {group: "", resources: [secrets, configmaps, serviceaccounts/token]}
      - {group: authentication.k8s.io, resources: [tokenreviews]}
  - level: %s
`
)

// AuditPolicies returns the data of a control plane's ConfigMap "<name>-audit". With
// a file for each level, a change of level is one of flags, and so restarts the pods.
func AuditPolicies() map[string]string {
	return map[string]string{"Metadata.yaml": fmt.Sprintf(auditPolicy, "Metadata"), "Request.yaml": fmt.Sprintf(auditPolicy, "Request")}
}

// configureAudit sends the log to standard output, where the host's log collector finds it.
func configureAudit(tcp *TenantControlPlane, audit *infra.Audit) {
	if audit == nil {
		return
	}
	source := corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: tcp.Name + "-" + auditVolume}}}
	tcp.Spec.ControlPlane.Deployment.mount(auditVolume, auditFolder, source,
		"--audit-policy-file="+auditFolder+"/"+cmp.Or(audit.Level, "Metadata")+".yaml", "--audit-log-path=-")
}
