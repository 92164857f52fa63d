// Package names derives the names and labels of everything that Skerry makes.
// They are stored on hosts, so what a function here returns never changes.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// MaxLength leaves a derived name room for a suffix within a DNS label's 63
	// characters, and fits Helm's 53.
	MaxLength = 44

	hashLength = 10
)

// Derive returns a DNS-1035 label: as much of readable as fits, and a hash of
// identity. Different identities give different names, however their parts are
// split or shortened.
func Derive(readable string, identity ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(identity, "\x00")))
	return prefix(readable) + "-" + hex.EncodeToString(sum[:])[:hashLength]
}

func prefix(readable string) string {
	p := strings.Map(func(r rune) rune {
		if (r >= 'a' && r <= 'z') || (r >= '0' && r <= '9') {
			return r
		}
		return '-'
	}, strings.ToLower(readable))
	if p == "" || p[0] < 'a' {
		p = "k" + p
	}
	return strings.TrimRight(p[:min(len(p), MaxLength-hashLength-1)], "-")
}

// Owner is the object that a team wrote: a composite resource, or its claim.
type Owner struct {
	// Kind with its group, such as KubernetesCluster.skerry.dev. It keeps two
	// variants of one name apart.
	Kind string
	// Namespace in which its managed resources live.
	Namespace string
	Name      string
}

// ControlPlane names the owner's ControlPlane.
func (o Owner) ControlPlane() string {
	return Derive(o.Name, o.Kind, o.Namespace, o.Name)
}

// NodePool names the pool of one node group.
func (o Owner) NodePool(group string) string { return o.child("pool", group, group) }

// Addon names the Addon of one release.
func (o Owner) Addon(release string) string { return o.child("addon", release, release) }

// GPUDevice names the owner's hold on one GPU model.
func (o Owner) GPUDevice(model string) string {
	return o.child("gpu", model[strings.LastIndex(model, "/")+1:], model)
}

func (o Owner) child(role, readable, id string) string {
	// A long owner must not crowd out the part that tells its children apart.
	const ownerShare = 16
	return Derive(o.Name[:min(len(o.Name), ownerShare)]+"-"+readable, o.Kind, o.Namespace, o.Name, role, id)
}

// OVHConnection names the Secret in which provider-ovh leaves the kubeconfig of
// a cluster on OVHcloud, under OVHConnectionKey.
func (o Owner) OVHConnection() string { return o.child("connection", "ovh", "ovh") }

// OVHConnectionKey is where an Upjet provider puts the attribute kubeconfig.
const OVHConnectionKey = "attribute.kubeconfig"

// OVHPoolLabel is OVHcloud's label on each node, whose value is the name of its pool.
const OVHPoolLabel = "nodepool"

// KubeconfigSecret names the Secret in which a cluster's kubeconfig is published.
func KubeconfigSecret(cluster string) string { return cluster + "-kubeconfig" }

// KubeconfigKey is that Secret's key.
const KubeconfigKey = "kubeconfig"

// OnHost is the name of a managed resource's host objects: its external name,
// which by default is derived from its own.
func OnHost(managed metav1.Object) string {
	if name := meta.GetExternalName(managed); name != "" {
		return name
	}
	return Derive(managed.GetName(), "managed", managed.GetNamespace(), managed.GetName())
}
