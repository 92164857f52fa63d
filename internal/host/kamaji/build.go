package kamaji

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// OIDCPrefix starts every user and group name that comes from an identity
// provider, which therefore cannot claim a name such as system:masters.
const OIDCPrefix = "oidc:"

const issuerFlag = "--oidc-issuer-url="

// lastKonnectivityMinor caps Kamaji's guess that every Kubernetes minor has a Konnectivity release.
const lastKonnectivityMinor = 34

// Options are what a TenantControlPlane needs beside a ControlPlane's parameters.
// +kubebuilder:object:generate=false
type Options struct {
	// Version is the present step of an upgrade, not its goal.
	Version string
	Asleep  bool
	// Hosts are the public names that the cluster was granted.
	Hosts       []string
	DataStore   string
	ServiceType corev1.ServiceType
	// Registry replaces registry.k8s.io, if it is set.
	Registry string
	// CPUOvercommit is the ratio of CPU limits to requests. Zero keeps the sizing
	// of control planes that were made without one: requests equal limits, and kine has neither.
	CPUOvercommit int32
	// ClearFlags sends an empty list of API server flags where there would be
	// none. Kamaji drops earlier flags only when the list is present and has
	// changed. It also restarts the API when it first sees a list, so this is
	// only for control planes that have had flags.
	ClearFlags bool
	Encryption Encryption
}

// Build returns the TenantControlPlane for p. Kamaji's own ingress stays unset,
// as it would make workers join through public DNS. So do its CoreDNS and
// kube-proxy, which Addons replace.
func Build(meta metav1.ObjectMeta, p *infra.ControlPlaneParameters, o Options) *TenantControlPlane {
	replicas := p.Replicas
	if o.Asleep {
		replicas = 0
	}
	schema := schemaName(meta.Namespace, meta.Name)
	tcp := &TenantControlPlane{ObjectMeta: meta, Spec: Spec{
		DataStore:         o.DataStore,
		DataStoreSchema:   schema,
		DataStoreUsername: schema,
		ControlPlane: ControlPlane{
			Service: Service{ServiceType: o.ServiceType},
			Deployment: Deployment{
				Replicas:         &replicas,
				RegistrySettings: RegistrySettings{Registry: o.Registry},
				Resources:        componentResources(p.Components, o.CPUOvercommit),
				ExtraArgs:        oidcArgs(p.OIDC),
				TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{
					MaxSkew:           1,
					TopologyKey:       corev1.LabelHostname,
					WhenUnsatisfiable: corev1.ScheduleAnyway,
					LabelSelector:     &metav1.LabelSelector{MatchLabels: map[string]string{LabelName: meta.Name}},
				}},
			},
		},
		Kubernetes: Kubernetes{
			Version: o.Version,
			Kubelet: Kubelet{ConfigurationJSONPatches: kubeletPatches()},
			// These come on top of those that kube-apiserver enables by default.
			AdmissionControllers: []string{"NodeRestriction"},
		},
		NetworkProfile: NetworkProfile{Port: APIPort, PodCIDR: p.Network.PodCIDR, ServiceCIDR: p.Network.ServiceCIDR, CertSANs: o.Hosts},
		Addons:         Addons{Konnectivity: konnectivity(p.Components.Konnectivity, o)},
	}}
	if o.ClearFlags && p.OIDC == nil {
		tcp.Spec.ControlPlane.Deployment.ExtraArgs = &ExtraArgs{APIServer: []string{}}
	}
	o.Encryption.configure(tcp)
	configureAudit(tcp, p.Audit)
	return tcp
}

// mount gives the API server a volume, and the flags that name its files.
func (d *Deployment) mount(name, folder string, source corev1.VolumeSource, flags ...string) {
	d.ExtraArgs, d.AdditionalVolumeMounts = cmp.Or(d.ExtraArgs, &ExtraArgs{}), cmp.Or(d.AdditionalVolumeMounts, &VolumeMounts{})
	d.ExtraArgs.APIServer = append(d.ExtraArgs.APIServer, flags...)
	d.AdditionalVolumes = append(d.AdditionalVolumes, corev1.Volume{Name: name, VolumeSource: source})
	d.AdditionalVolumeMounts.APIServer = append(d.AdditionalVolumeMounts.APIServer, corev1.VolumeMount{Name: name, MountPath: folder, ReadOnly: true})
}

// schemaName is unique to a control plane and fits MySQL's 32 characters. All
// have one length, so that none is a prefix of another in a shared etcd.
func schemaName(namespace, name string) string {
	sum := sha256.Sum256([]byte(namespace + "/" + name))
	return "skerry_" + hex.EncodeToString(sum[:12])
}

// kubeletPatches takes out the defaults of Kamaji's own Kubernetes libraries
// that older kubelets refuse or do not know, leaving each kubelet to its own.
// A field is set first, since removing one that this Kamaji lacks would fail.
func kubeletPatches() []JSONPatch {
	patches := []JSONPatch{{Op: "add", Path: "/cgroupDriver", Value: &extv1.JSON{Raw: []byte(`"systemd"`)}}}
	for _, field := range []string{"/crashLoopBackOff", "/imagePullCredentialsVerificationPolicy", "/mergeDefaultEvictionSettings", "/failCgroupV1"} {
		patches = append(patches,
			JSONPatch{Op: "add", Path: field, Value: &extv1.JSON{Raw: []byte(`false`)}},
			JSONPatch{Op: "remove", Path: field},
		)
	}
	return patches
}

// KonnectivityVersion returns the tag of the tunnel's images for a Kubernetes version.
func KonnectivityVersion(kubernetes string) string {
	minor := uint(lastKonnectivityMinor)
	if parsed, err := version.ParseGeneric(kubernetes); err == nil {
		minor = min(minor, parsed.Minor())
	}
	return fmt.Sprintf("v0.%d.0", minor)
}

func konnectivity(size *infra.Size, o Options) *Konnectivity {
	tag := KonnectivityVersion(o.Version)
	k := &Konnectivity{
		Server: KonnectivityServer{Port: KonnectivityPort, Version: tag, Resources: requirements(size, o.CPUOvercommit)},
		// A cluster whose nodes are all tainted needs its tunnel too.
		Agent: KonnectivityAgent{Version: tag, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}},
	}
	if o.Registry != "" {
		k.Server.Image = path.Join(o.Registry, "kas-network-proxy/proxy-server")
		k.Agent.Image = path.Join(o.Registry, "kas-network-proxy/proxy-agent")
	}
	return k
}

func oidcArgs(oidc *infra.OIDC) *ExtraArgs {
	if oidc == nil {
		return nil
	}
	// The kubelet expands $(NAME) in arguments, and reads $$ as a plain $.
	literal := strings.NewReplacer("$", "$$").Replace
	return &ExtraArgs{APIServer: []string{
		issuerFlag + literal(oidc.IssuerURL),
		"--oidc-client-id=" + literal(oidc.ClientID),
		"--oidc-username-claim=" + literal(oidc.UsernameClaim),
		"--oidc-username-prefix=" + OIDCPrefix,
		"--oidc-groups-claim=" + literal(oidc.GroupsClaim),
		"--oidc-groups-prefix=" + OIDCPrefix,
	}}
}

// TrustsIssuer reports whether the pods of a control plane's Deployment accept OIDC tokens.
func TrustsIssuer(deployment *appsv1.Deployment) bool {
	return slices.ContainsFunc(deployment.Spec.Template.Spec.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Args, func(arg string) bool { return strings.HasPrefix(arg, issuerFlag) })
	})
}
