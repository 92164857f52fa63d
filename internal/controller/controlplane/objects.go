package controlplane

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/cloudprovider"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/host/network"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
)

const (
	// labelPart marks what this controller writes, and says what it is for.
	labelPart = "skerry.dev/part"

	partAPI           = "api"
	partIngress       = "ingress"
	partIsolation     = "isolation"
	partStorage       = "csi"
	partLoadBalancers = "cloud"
	partAudit         = "audit"
	partKubeconfig    = "kubeconfig"
)

var scheme = host.NewScheme()

// HostObjects returns what a new ControlPlane becomes on the host if it is
// granted every host name that it asks for, the TenantControlPlane first. It
// leaves out what only a running cluster has: kubeconfigs and ingress backends.
// The Addons are those of the same cluster, which may ask for routes.
func HostObjects(cp scope.ControlPlane, site *catalog.Catalog, addons ...scope.Addon) ([]client.Object, error) {
	spec := cp.Parameters()
	l := layout{
		place: placeOf(cp), spec: spec, site: site,
		record: record{
			version: spec.Version, nodeVersion: spec.Version, refresh: spec.Maintenance.Refresh,
			cpuOvercommit: site.ControlPlanes.CPUOvercommit, power: infra.PowerAwake,
		},
		apiHosts: apiHosts(spec), usesGateway: site.Ingress.Gateway != nil,
	}
	if spec.Hibernation.Enabled {
		l.record.power = infra.PowerAsleep
	}
	if spec.EncryptSecrets {
		l.record.encryption = kamaji.EncryptionDone
	}
	asked, _ := askedHosts(spec, addons)
	l.routedHosts = slices.DeleteFunc(asked, func(name string) bool { return slices.Contains(l.apiHosts, name) })
	l.spelledOut = l.routedHosts
	return l.objects(l.routes())
}

// A place is where a control plane's objects are on the host.
type place struct{ namespace, name string }

func placeOf(cp scope.ControlPlane) place { return place{cp.HostNamespace(), names.OnHost(cp)} }

func (p place) key() client.ObjectKey { return client.ObjectKey{Namespace: p.namespace, Name: p.name} }

// owner is the control plane's name in the claims. Hosts store it: never reword it.
func (p place) owner() string { return "the control plane " + p.key().String() }

func (p place) meta(part string) metav1.ObjectMeta {
	labels := names.ControlPlaneLabels(p.name)
	labels[labelPart] = part
	return metav1.ObjectMeta{Namespace: p.namespace, Name: p.name + "-" + part, Labels: labels}
}

func (p place) stamp() map[string]string {
	return map[string]string{names.LabelMadeFor: p.name}
}

// A layout is everything that shapes a control plane's host objects.
type layout struct {
	place
	spec   *infra.ControlPlaneParameters
	site   *catalog.Catalog
	record record
	// existing is nil before creation.
	existing *kamaji.TenantControlPlane
	// hadFlags is true once the API server has been given OIDC flags.
	hadFlags bool

	// usesGateway is true while the control plane has, or is about to get, Gateway API routes.
	usesGateway bool
	apiHosts    []string
	routedHosts []string
	// spelledOut are the routed hosts, and the names in use under their wildcards.
	spelledOut []string
	backends   []netip.Addr

	credentialsSecret, credentialsRevision string
}

func (l layout) objects(routes []client.Object) ([]client.Object, error) {
	objects := slices.Concat([]client.Object{l.tenantControlPlane()}, l.proxiedService(), routes)
	if l.spec.Audit != nil {
		objects = append(objects, &corev1.ConfigMap{ObjectMeta: l.meta(partAudit), Data: kamaji.AuditPolicies()})
	}
	if !l.site.Isolation.Disabled {
		policy := network.Isolation(l.meta(partIsolation), l.name, l.site.Isolation)
		if gateway := l.site.Ingress.Gateway; gateway != nil {
			policy.Spec.Egress = append(policy.Spec.Egress, network.GatewayEgress(*gateway))
		}
		objects = append(objects, policy)
	}
	helpers, err := l.helpers()
	if err != nil {
		return nil, err
	}
	return withKinds(append(objects, helpers...))
}

func (l layout) tenantControlPlane() *kamaji.TenantControlPlane {
	meta := l.meta(partAPI)
	meta.Name, meta.Annotations = l.name, l.record.annotations()
	if l.usesGateway {
		meta.Annotations[annotationGatewayRoutes] = "true"
	}
	tcp := kamaji.Build(meta, l.spec, kamaji.Options{
		Version:       l.record.version,
		Asleep:        l.record.power == infra.PowerAsleep,
		Hosts:         l.apiHosts,
		DataStore:     l.site.ControlPlanes.DataStore,
		ServiceType:   l.site.ControlPlanes.ServiceType,
		Registry:      l.site.Mirror.Images,
		CPUOvercommit: l.record.cpuOvercommit,
		ClearFlags:    l.hadFlags,
		Encryption:    l.record.encryption,
	})
	if l.existing != nil {
		// A Catalog edit must neither migrate a cluster's data nor change the addresses that its nodes use.
		was := l.existing.Spec
		tcp.Spec.DataStore, tcp.Spec.DataStoreSchema, tcp.Spec.DataStoreUsername = was.DataStore, was.DataStoreSchema, was.DataStoreUsername
		tcp.Spec.ControlPlane.Service.ServiceType = was.ControlPlane.Service.ServiceType
		tcp.Spec.NetworkProfile.PodCIDR, tcp.Spec.NetworkProfile.ServiceCIDR = was.NetworkProfile.PodCIDR, was.NetworkProfile.ServiceCIDR
	}
	return tcp
}

func (l layout) proxiedService() []client.Object {
	if len(l.routedHosts) == 0 {
		return nil
	}
	objects := []client.Object{network.ProxiedService(l.meta(partIngress))}
	if len(l.backends) > 0 {
		objects = append(objects, network.ProxiedEndpoints(l.meta(partIngress), l.backends))
	}
	return objects
}

func (l layout) helpers() ([]client.Object, error) {
	helper := func(part string) cloudprovider.Helper {
		return cloudprovider.Helper{
			Meta:                l.meta(part),
			Stamp:               l.stamp(),
			Credentials:         cmp.Or(l.credentialsSecret, kamaji.AdminSecret(l.name)),
			CredentialsRevision: l.credentialsRevision,
			Stopped:             l.record.power == infra.PowerAsleep,
		}
	}
	images := l.site.Images
	for _, image := range []*string{&images.CSIDriver, &images.CSIProvisioner, &images.CSIAttacher, &images.CSIResizer, &images.CloudProvider} {
		*image = l.site.MirrorImage(*image)
	}
	objects, err := helper(partLoadBalancers).LoadBalancers(l.name, images.CloudProvider)
	if err != nil || l.spec.StorageClass == "" {
		return objects, err
	}
	return append(objects, helper(partStorage).Storage(l.spec.StorageClass, images)...), nil
}

func (p place) kubeconfigSecret(target infra.KubeconfigSecret, kubeconfig []byte) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: p.meta(partKubeconfig), Data: map[string][]byte{target.Key: kubeconfig}}
	secret.Name = target.Name
	if target.SecondKey != "" {
		secret.Data[target.SecondKey] = kubeconfig
	}
	return secret
}

func withKinds(objects []client.Object) ([]client.Object, error) {
	for _, object := range objects {
		kind, err := apiutil.GVKForObject(object, scheme)
		if err != nil {
			return nil, fmt.Errorf("cannot tell the kind of %s: %w", object.GetName(), err)
		}
		object.GetObjectKind().SetGroupVersionKind(kind)
	}
	return objects, nil
}
