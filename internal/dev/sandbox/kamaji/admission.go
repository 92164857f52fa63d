package kamaji

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	api "github.com/skerry-dev/skerry/internal/host/kamaji"
)

// newestMinor is that of the Kubernetes libraries in Kamaji 26.8.
const newestMinor = 36

type defaulter struct{}

// Handle applies the webhook's defaults and also the schema's, which may not be served.
func (defaulter) Handle(_ context.Context, req admission.Request) admission.Response {
	defaulted, err := withDefaults(req.Object.Raw)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	return admission.PatchResponseFromRaw(req.Object.Raw, defaulted)
}

// withDefaults goes by way of a patch, to keep the fields that Skerry's types lack.
func withDefaults(raw []byte) ([]byte, error) {
	tcp := &api.TenantControlPlane{}
	if err := json.Unmarshal(raw, tcp); err != nil {
		return nil, err
	}
	diff := client.MergeFrom(tcp.DeepCopy())
	setDefaults(&tcp.Spec)
	patch, err := diff.Data(tcp)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(raw, patch)
}

func setDefaults(spec *api.Spec) {
	spec.DataStore = cmp.Or(spec.DataStore, defaultDataStore)
	spec.ControlPlane.Deployment.Replicas = cmp.Or(spec.ControlPlane.Deployment.Replicas, new(int32(2)))
	n := &spec.NetworkProfile
	n.Port, n.ClusterDomain = cmp.Or(n.Port, api.APIPort), cmp.Or(n.ClusterDomain, "cluster.local")
	n.ServiceCIDR, n.PodCIDR = cmp.Or(n.ServiceCIDR, "10.96.0.0/16"), cmp.Or(n.PodCIDR, "10.244.0.0/16")
	if len(n.ServiceCIDRs) == 0 {
		n.ServiceCIDRs = []string{n.ServiceCIDR}
	}
	if len(n.PodCIDRs) == 0 {
		n.PodCIDRs = []string{n.PodCIDR}
	}
	if services, err := netip.ParsePrefix(n.ServiceCIDRs[0]); err == nil && len(n.DNSServiceIPs) == 0 {
		n.DNSServiceIPs = []string{nthAddress(services, 10).String()}
	}
}

func nthAddress(prefix netip.Prefix, n int) netip.Addr {
	address := prefix.Addr()
	for range n {
		address = address.Next()
	}
	return address
}

type validator struct{ client client.Reader }

func (v validator) Handle(ctx context.Context, req admission.Request) admission.Response {
	tcp, old := &api.TenantControlPlane{}, &api.TenantControlPlane{}
	err := json.Unmarshal(req.Object.Raw, tcp)
	if err != nil || !tcp.DeletionTimestamp.IsZero() {
		return admission.ValidationResponse(err == nil, "")
	}
	err = check(tcp)
	if err == nil && req.Operation == admissionv1.Update {
		err = cmp.Or(json.Unmarshal(req.OldObject.Raw, old), checkChange(old.Spec, tcp.Spec))
	}
	if err == nil && v.client.Get(ctx, client.ObjectKey{Name: tcp.Spec.DataStore}, &api.DataStore{}) != nil {
		err = fmt.Errorf("%s DataStore does not exist", tcp.Spec.DataStore)
	}
	if err != nil {
		return admission.Denied(err.Error())
	}
	return admission.Allowed("")
}

func check(tcp *api.TenantControlPlane) error {
	if problems := validation.IsDNS1035Label(tcp.Name); len(problems) > 0 {
		return fmt.Errorf("the name is not valid: %s", strings.Join(problems, ", "))
	}
	if tcp.Spec.ControlPlane.Service.ServiceType == "" {
		return errors.New("spec.controlPlane.service.serviceType is required")
	}
	v, err := version.ParseSemantic(tcp.Spec.Kubernetes.Version)
	if err != nil {
		return fmt.Errorf("the Kubernetes version needs three parts: %w", err)
	}
	if v.Minor() > newestMinor {
		return fmt.Errorf("cannot run a version greater than the supported one (v1.%d)", newestMinor)
	}
	n := tcp.Spec.NetworkProfile
	for _, name := range n.CertSANs {
		if _, err := netip.ParseAddr(name); err != nil && len(validation.IsDNS1123Subdomain(strings.TrimPrefix(name, "*."))) > 0 {
			return fmt.Errorf("certSANs: %q is neither an address nor a DNS name", name)
		}
	}
	services, err := netip.ParsePrefix(n.ServiceCIDRs[0])
	if err != nil {
		return fmt.Errorf("cannot parse the Service range: %w", err)
	}
	for _, text := range n.DNSServiceIPs {
		if address, _ := netip.ParseAddr(text); !services.Contains(address) {
			return fmt.Errorf("the Service range does not contain the DNS address %s", text)
		}
	}
	return nil
}

// checkChange compares with the old spec, not with what runs, so two quick steps pass.
func checkChange(old, spec api.Spec) error {
	if old.DataStoreSchema != "" && old.DataStoreSchema != spec.DataStoreSchema ||
		old.DataStoreUsername != "" && old.DataStoreUsername != spec.DataStoreUsername ||
		old.NetworkProfile.ClusterDomain != spec.NetworkProfile.ClusterDomain {
		return errors.New("dataStoreSchema, dataStoreUsername and clusterDomain cannot change")
	}
	return checkStep(old.Kubernetes.Version, spec.Kubernetes.Version)
}

func checkStep(from, to string) error {
	a, errA := version.ParseSemantic(from)
	b, errB := version.ParseSemantic(to)
	switch {
	case errA != nil || errB != nil:
		return errors.Join(errA, errB)
	case b.Minor() < a.Minor():
		return fmt.Errorf("cannot downgrade from %s to %s", from, to)
	case b.Minor() > a.Minor()+1:
		return fmt.Errorf("cannot upgrade from %s to %s: minors go one at a time", from, to)
	}
	return nil
}
