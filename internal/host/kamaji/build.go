package kamaji

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// OIDCPrefix starts every user and group name that comes from an identity
// provider, which therefore cannot claim a name such as system:masters.
const OIDCPrefix = "oidc:"

// lastKonnectivityMinor caps Kamaji's guess that every Kubernetes minor has a Konnectivity release.
const lastKonnectivityMinor = 34

// Options are what a TenantControlPlane needs beside a ControlPlane's parameters.
// +kubebuilder:object:generate=false
type Options struct {
	// Version is the present step of an upgrade, not its goal.
	Version string
	Asleep  bool
	// Host is the public name that the cluster was granted, if any.
	Host        string
	DataStore   string
	ServiceType corev1.ServiceType
	// Registry replaces registry.k8s.io, if it is set.
	Registry string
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
				Resources: &ComponentResources{
					APIServer:         requirements(p.Components.APIServer),
					ControllerManager: requirements(p.Components.ControllerManager),
					Scheduler:         requirements(p.Components.Scheduler),
				},
				ExtraArgs: oidcArgs(p.OIDC),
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
		NetworkProfile: NetworkProfile{Port: APIPort, PodCIDR: p.Network.PodCIDR, ServiceCIDR: p.Network.ServiceCIDR},
		Addons:         Addons{Konnectivity: konnectivity(p.Components.Konnectivity, o)},
	}}
	if o.Host != "" {
		tcp.Spec.NetworkProfile.CertSANs = []string{o.Host}
	}
	return tcp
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

func konnectivity(size *infra.Size, o Options) *Konnectivity {
	minor := uint(lastKonnectivityMinor)
	if parsed, err := version.ParseGeneric(o.Version); err == nil {
		minor = min(minor, parsed.Minor())
	}
	tag := fmt.Sprintf("v0.%d.0", minor)
	k := &Konnectivity{
		Server: KonnectivityServer{Port: KonnectivityPort, Version: tag, Resources: requirements(size)},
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
		"--oidc-issuer-url=" + literal(oidc.IssuerURL),
		"--oidc-client-id=" + literal(oidc.ClientID),
		"--oidc-username-claim=" + literal(oidc.UsernameClaim),
		"--oidc-username-prefix=" + OIDCPrefix,
		"--oidc-groups-claim=" + literal(oidc.GroupsClaim),
		"--oidc-groups-prefix=" + OIDCPrefix,
	}}
}

func requirements(size *infra.Size) *corev1.ResourceRequirements {
	if size == nil {
		return nil
	}
	list := corev1.ResourceList{corev1.ResourceCPU: size.CPU, corev1.ResourceMemory: size.Memory}
	return &corev1.ResourceRequirements{Requests: list, Limits: list.DeepCopy()}
}
