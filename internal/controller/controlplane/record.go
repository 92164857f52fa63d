package controlplane

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"time"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
)

const (
	annotationNodeVersion      = "skerry.dev/node-version"
	annotationRefresh          = "skerry.dev/refresh"
	annotationCPUOvercommit    = "skerry.dev/cpu-overcommit"
	annotationVXLANPort        = "skerry.dev/vxlan-port"
	annotationEncryption       = "skerry.dev/encryption"
	annotationPower            = "skerry.dev/power"
	annotationHibernation      = "skerry.dev/hibernation-hash"
	annotationHibernationSince = "skerry.dev/hibernation-since"
)

// A record is what has been decided so far. It is kept on the
// TenantControlPlane, so that it changes in one write with the version and
// replicas, and outlives both the provider and a ControlPlane's status.
type record struct {
	version, nodeVersion string
	// refresh is the last maintenance.refresh that was acted on.
	refresh string
	// cpuOvercommit is the ratio that the pods run with. It is zero for a control plane that was made without one.
	cpuOvercommit int32
	// vxlanPort is set only at creation, because a change would cut pod traffic. Zero is Cilium's default.
	vxlanPort  int32
	encryption kamaji.Encryption

	power infra.PowerState
	// hibernation is a hash of the hibernation spec, which has been in force since the given time.
	hibernation      string
	hibernationSince time.Time
}

func recordOf(tcp *kamaji.TenantControlPlane) record {
	if tcp == nil {
		return record{power: infra.PowerAwake, vxlanPort: catalog.VXLANPort}
	}
	a := tcp.Annotations
	r := record{
		version:     tcp.Spec.Kubernetes.Version,
		nodeVersion: a[annotationNodeVersion],
		refresh:     a[annotationRefresh],
		power:       infra.PowerState(a[annotationPower]),
		encryption:  kamaji.Encryption(a[annotationEncryption]),
		hibernation: a[annotationHibernation],
	}
	if port, err := strconv.ParseUint(a[annotationVXLANPort], 10, 16); err == nil {
		r.vxlanPort = int32(port)
	}
	var err error
	if r.hibernationSince, err = time.Parse(time.RFC3339, a[annotationHibernationSince]); err != nil {
		r.hibernation = ""
	}
	if ratio, err := strconv.ParseInt(a[annotationCPUOvercommit], 10, 32); err == nil {
		r.cpuOvercommit = int32(ratio)
	}
	// One that is being imported has no annotations yet.
	if r.nodeVersion == "" {
		r.nodeVersion = r.version
	}
	if r.power == "" {
		r.power = infra.PowerAwake
	}
	return r
}

func (r record) annotations() map[string]string {
	a := map[string]string{annotationNodeVersion: r.nodeVersion, annotationPower: string(r.power)}
	if r.vxlanPort != 0 {
		a[annotationVXLANPort] = strconv.Itoa(int(r.vxlanPort))
	}
	if r.encryption != kamaji.EncryptionOff {
		a[annotationEncryption] = string(r.encryption)
	}
	if r.refresh != "" {
		a[annotationRefresh] = r.refresh
	}
	if r.cpuOvercommit != 0 {
		a[annotationCPUOvercommit] = strconv.Itoa(int(r.cpuOvercommit))
	}
	if r.hibernation != "" {
		a[annotationHibernation] = r.hibernation
		a[annotationHibernationSince] = r.hibernationSince.UTC().Format(time.RFC3339)
	}
	return a
}

// hashOf is for API types, which always encode.
func hashOf(value any) string {
	data, _ := json.Marshal(value)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}
