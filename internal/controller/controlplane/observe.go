package controlplane

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/claims"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/host/network"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/planner/retention"
	"github.com/skerry-dev/skerry/internal/planner/upgrade"
	"github.com/skerry-dev/skerry/internal/planner/waves"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant"
	"github.com/skerry-dev/skerry/internal/tenant/oidc"
	"github.com/skerry-dev/skerry/internal/tenant/poller"
)

// A snapshot is all that a plan is made from.
type snapshot struct {
	place
	now  time.Time
	spec *infra.ControlPlaneParameters
	site *catalog.Catalog

	// tcp is nil before creation.
	tcp    *kamaji.TenantControlPlane
	record record
	// hadFlags is true once the API server has been given OIDC flags.
	hadFlags bool
	// parts are the other host objects, and published the kubeconfig Secrets.
	parts, published []client.Object
	// takenSecrets are kubeconfig Secrets that have another owner.
	takenSecrets []string

	pki kamaji.PKI
	// identity is the one to record. While lost says what of it is missing, nothing is changed.
	identity identity
	lost     string
	// startsAnew is true once the loss of the TenantControlPlane has been accepted.
	startsAnew bool
	backups    retention.History
	// restore names the ClusterRestore that keeps the cluster asleep.
	restore       string
	restoreStatus v1alpha1.ClusterRestoreStatus
	// restoreMissing is true while the ClusterRestore of a restoreFrom has yet to be created.
	restoreMissing, cannotBackUp bool

	// access is how the API is reached. It keeps its last good values while pki has none.
	access infra.ControlPlaneObservation

	// kubelets has the version of each VM, and addresses that of each one that runs.
	kubelets  []string
	addresses map[string]netip.Addr
	// addons are known only during an upgrade.
	addons []upgrade.Addon
	// accesses are the bindings of short-lived kubeconfigs.
	accesses []oidc.Binding

	asked, refusals []string
	// draining are names that are no longer asked for, and stay claimed until their routes are gone.
	draining []string
	claims   claims.Verdict
	// foreignHosts has the kind of the object that serves each of the host's own names.
	foreignHosts map[string]string

	// gateway is the Catalog's, if it exists. gatewayProblem says why no route can attach to it.
	gateway        gatewayv1.Gateway
	gatewayProblem string
	// gatewayServed is true if Gateway API's routes were looked for, and the host has their kinds.
	gatewayServed bool

	// The rest is empty while the tenant's API has not answered.
	tenant     *tenant.Cluster
	nodes      []*corev1.Node
	nodesKnown bool
	polled     *poller.Answer
	outage     tenant.Diagnosis
}

func (s *snapshot) hasCredentials() bool { return s.tcp != nil && s.pki.Fault == nil }

func (e *external) observe(ctx context.Context, cp scope.ControlPlane) (*snapshot, error) {
	s := &snapshot{place: placeOf(cp), now: e.Clock.Now(), spec: cp.Parameters()}
	var err error
	if s.site, err = catalog.Load(ctx, e.kube); err != nil {
		return nil, err
	}
	if _, staged := cp.GetAnnotations()[names.AnnotationComposed]; staged {
		revisions, err := catalog.LoadRevisions(ctx, e.kube)
		if err != nil {
			return nil, err
		}
		s.site = s.site.At(revisions.InForce(waves.RevisionOf(cp.GetAnnotations())))
	}
	if s.tcp, err = e.tenantControlPlane(ctx, s.place); err != nil {
		return nil, err
	}
	s.record = recordOf(s.tcp)
	if s.parts, err = listParts(ctx, e.host.Client, s.place, partKinds...); err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context, scope.ControlPlane, *snapshot) error{
		e.observeFlags, e.observeGateway, e.observeHosts, e.observeVMs, e.observePKI, e.observePublished, e.observeBackups,
		e.observeAccesses, e.observeAddons,
	} {
		if err := step(ctx, cp, s); err != nil {
			return nil, err
		}
	}
	recorded, err := identityOf(cp)
	if err != nil {
		return nil, err
	}
	if s.checkIdentity(cp, recorded); s.lost != "" && s.identity.Found == "" {
		// Pools keep the CA that they know, and there is nothing to ask the tenant.
		e.forget(client.ObjectKeyFromObject(cp))
		return s, nil
	}
	s.reportAccess(cp.Observation())
	e.observeTenant(ctx, cp, s)
	s.checkIdentity(cp, recorded)
	return s, nil
}

// tenantControlPlane looks past the cache before it says that there is none:
// the cache may lag, and does not see one that is being imported.
func (e *external) tenantControlPlane(ctx context.Context, p place) (*kamaji.TenantControlPlane, error) {
	tcp := &kamaji.TenantControlPlane{}
	err := e.host.Client.Get(ctx, p.key(), tcp)
	if apierrors.IsNotFound(err) {
		err = e.host.Live.Get(ctx, p.key(), tcp)
	}
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the TenantControlPlane (is Kamaji installed?): %w", err)
	}
	return tcp, nil
}

// observeFlags also looks at Kamaji's Deployment, which keeps its OIDC flags if
// extraArgs was ever removed from the TenantControlPlane as a whole.
func (e *external) observeFlags(ctx context.Context, _ scope.ControlPlane, s *snapshot) error {
	if s.hadFlags = s.tcp != nil && s.tcp.Spec.ControlPlane.Deployment.ExtraArgs != nil; s.hadFlags || s.tcp == nil {
		return nil
	}
	deployment := &appsv1.Deployment{}
	if err := e.host.Live.Get(ctx, s.key(), deployment); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot read the control plane's Deployment: %w", err)
	}
	s.hadFlags = kamaji.TrustsIssuer(deployment)
	return nil
}

func (e *external) observeVMs(ctx context.Context, _ scope.ControlPlane, s *snapshot) error {
	ours := []client.ListOption{client.InNamespace(s.namespace), client.MatchingLabels(names.ControlPlaneLabels(s.name)), client.UnsafeDisableDeepCopy}
	vms, vmis := &virtv1.VirtualMachineList{}, &virtv1.VirtualMachineInstanceList{}
	for _, list := range []client.ObjectList{vms, vmis} {
		if err := e.host.Client.List(ctx, list, ours...); err != nil {
			return fmt.Errorf("cannot list the cluster's VMs (is KubeVirt installed?): %w", err)
		}
	}
	for i := range vms.Items {
		s.kubelets = append(s.kubelets, vms.Items[i].Labels[kubevirt.LabelVersion])
	}
	s.addresses = map[string]netip.Addr{}
	for i := range vmis.Items {
		s.addresses[vmis.Items[i].Name] = addressOf(&vmis.Items[i])
	}
	return nil
}

func (e *external) observePKI(ctx context.Context, _ scope.ControlPlane, s *snapshot) error {
	if s.tcp == nil {
		return nil
	}
	secrets := &corev1.SecretList{}
	if err := e.host.Live.List(ctx, secrets, client.InNamespace(s.namespace), client.MatchingLabels{kamaji.LabelName: s.name}); err != nil {
		return fmt.Errorf("cannot list Kamaji's Secrets: %w", err)
	}
	s.pki = kamaji.ReadPKI(s.tcp, secrets.Items)
	return nil
}

// reportAccess stores how the API is reached in the status at once, since that is
// where connections to the tenant are made from.
func (s *snapshot) reportAccess(status *infra.ControlPlaneObservation) {
	if s.tcp == nil {
		*status = infra.ControlPlaneObservation{}
		return
	}
	if s.pki.Fault == nil {
		status.CredentialsSecret = s.tcp.Status.Kubeconfig.Admin.SecretName
		status.CredentialsRevision, status.CACertHash = s.pki.Admin.Revision(), s.pki.Admin.CAHash()
	}
	status.InternalEndpoint, status.Serving = s.tcp.Status.ControlPlaneEndpoint, s.tcp.Serving()
	switch api, _ := s.grantedHosts(); {
	case slices.Contains(api, s.spec.Host):
		status.Endpoint = "https://" + net.JoinHostPort(s.spec.Host, strconv.Itoa(int(s.site.Ingress.Port)))
	case status.InternalEndpoint != "":
		status.Endpoint = "https://" + status.InternalEndpoint
	}
	s.access = *status
}

func (e *external) observePublished(ctx context.Context, _ scope.ControlPlane, s *snapshot) (err error) {
	if s.published, err = listParts(ctx, e.home.Client, s.place, secretKind); err != nil {
		return err
	}
	for _, target := range s.spec.KubeconfigSecrets {
		if slices.ContainsFunc(s.published, func(o client.Object) bool { return o.GetName() == target.Name }) {
			continue
		}
		secret := &corev1.Secret{}
		switch err := e.home.Live.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: target.Name}, secret); {
		case apierrors.IsNotFound(err):
		case err != nil:
			return fmt.Errorf("cannot read Secret %s: %w", target.Name, err)
		case secret.Labels[names.LabelControlPlane] != s.name:
			s.takenSecrets = append(s.takenSecrets, target.Name)
		}
	}
	return nil
}

// observeTenant takes what is known of the tenant already, and waits for nothing.
func (e *external) observeTenant(ctx context.Context, cp scope.ControlPlane, s *snapshot) {
	key := client.ObjectKeyFromObject(cp)
	if s.record.power == infra.PowerAsleep {
		e.forget(key)
		return
	}
	var err error
	if s.tenant, err = e.Tenants.ConnectEvenIfLost(ctx, e.host, cp); err != nil {
		return
	}
	s.nodes, err = s.tenant.Nodes()
	s.nodesKnown = err == nil

	// Only an Ingress needs the names under a wildcard.
	var granted []string
	if slices.ContainsFunc(s.parts, isIngress) {
		_, granted = s.grantedHosts()
	}
	var volumes poller.Volumes
	if s.spec.StorageClass != "" {
		volumes = poller.Volumes{Host: e.host, Namespace: s.namespace}
	}
	_, desired, _ := s.desiredPower()
	s.polled = e.polls.Ask(key, poller.Question{
		Cluster:        s.tenant,
		Wildcards:      slices.DeleteFunc(granted, func(name string) bool { return !network.IsWildcard(name) }),
		Bindings:       s.spec.OIDC != nil || len(s.accesses) > 0,
		RewriteSecrets: s.record.encryption == kamaji.EncryptionWrites && s.tcp.Settled(),
		Volumes:        volumes,
		Webhooks:       desired.Asleep && s.record.power == infra.PowerAwake,
	})
	s.outage = e.polls.Outage(key)
}
