package doctor_test

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/ops/doctor"
	"github.com/skerry-dev/skerry/internal/safeyaml"
	"github.com/skerry-dev/skerry/test/apiserver"
	"github.com/skerry-dev/skerry/test/must"
)

const faults = `
apiVersion: infra.skerry.dev/v1alpha1
kind: Catalog
metadata: {name: default}
spec:
  versions: {v1.36: {disabled: true}}
  network: {serviceCIDR: 10.96.128.0/20, podCIDR: 192.168.0.0/16}
  ingress: {className: nginx}
  gpus: {nvidia.com/L40S: {defaultLimit: 2}}
  charts: {certManager: {version: v1.21.0}}
  isolation: {blockedCIDRs: [10.0.0.0/8]}
---
{apiVersion: v1, kind: Node, metadata: {name: metal}, spec: {podCIDR: 192.168.7.0/24}}
---
{apiVersion: kubevirt.io/v1, kind: KubeVirt, metadata: {name: kubevirt, namespace: default}, spec: {}}
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: nginx}, spec: {controller: k8s.io/ingress-nginx}}
---
apiVersion: v1
kind: Pod
metadata:
  name: nginx
  namespace: default
  labels: {app.kubernetes.io/name: ingress-nginx, app.kubernetes.io/component: controller}
spec:
  containers: [{name: controller, image: nginx, args: [--enable-ssl-passthrough=false]}]
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "skerry:team"}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "skerry:provider"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: emptied}
subjects: [{kind: ServiceAccount, name: provider-skerry, namespace: default}]
`

func TestEachFaultIsNamedWithARemedy(t *testing.T) {
	server := apiserver.Start(t, apiserver.Host)
	admin := connect(t, server.Config)
	objects, err := safeyaml.ReadObjects(safeyaml.Stdin, strings.NewReader(faults))
	if err != nil {
		t.Fatal(err)
	}
	for _, object := range objects {
		if err := admin.Create(t.Context(), object.Unstructured); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, doctor.Examine(t.Context(), admin), []doctor.Finding{
		{Subject: "Crossplane", Level: doctor.Failed, Message: "does not serve"},
		{Subject: "Packages", Level: doctor.Failed, Message: "not installed"},
		{Subject: "RBAC", Level: doctor.Failed, Message: "may not create tenantcontrolplanes"},
		{Subject: "Policies", Level: doctor.Failed, Message: "skerry-in-use"},
		{Subject: "Catalog", Level: doctor.Failed, Message: "defaultVersion"},
		{Subject: "Catalog", Level: doctor.Warning, Message: "spec.gpus.nvidia.com/L40S"},
		{Subject: "Catalog", Level: doctor.Warning, Message: "spec.charts.certManager"},
		{Subject: "Kamaji", Level: doctor.Failed, Message: "no DataStore default"},
		{Subject: "KubeVirt", Level: doctor.Warning, Message: "hotplug"},
		{Subject: "KubeVirt", Level: doctor.Failed, Message: "no node can run a VM"},
		{Subject: "CDI", Level: doctor.OK},
		{Subject: "Storage", Level: doctor.Warning, Message: "replicated"},
		{Subject: "Ingress", Level: doctor.Warning, Message: "does not pass TLS through"},
		{Subject: "Addresses", Level: doctor.Warning, Message: "can reach the pods of node metal"},
		{Subject: "Addresses", Level: doctor.Failed, Message: "overlaps the pods of node metal"},
		{Subject: "Addresses", Level: doctor.Failed, Message: "overlaps the host's Services"},
	})

	stranger := rest.CopyConfig(server.Config)
	stranger.Impersonate.UserName = "stranger"
	expect(t, doctor.Examine(t.Context(), connect(t, stranger)), []doctor.Finding{
		{Subject: "Kamaji", Level: doctor.Skipped},
		{Subject: "Addresses", Level: doctor.Skipped},
	})
}

const subtleFaults = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: cilium-config, namespace: default}, data: {kube-proxy-replacement: "true"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kamaji, namespace: default, labels: {app.kubernetes.io/name: kamaji}}
spec:
  selector: {matchLabels: {a: b}}
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: manager, image: "clastix/kamaji:edge-26.2.4"}]}}
---
{apiVersion: kubevirt.io/v1, kind: KubeVirt, metadata: {name: kubevirt, namespace: default}, spec: {}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: replicated}, provisioner: rancher.io/local-path}
---
{apiVersion: infra.skerry.dev/v1alpha1, kind: Catalog, metadata: {name: default}, spec: {ingress: {gateway: {name: edge, namespace: default}}}}
`

func TestWhatWouldFailOnTheFirstDayIsFound(t *testing.T) {
	admin := connect(t, apiserver.Start(t, apiserver.Host).Config)
	must.Succeed(t, kube.ApplyYAML(t.Context(), admin, subtleFaults))
	patch := func(body string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(body)) }
	kubevirt := &virtv1.KubeVirt{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "kubevirt"}}
	must.Succeed(t, admin.Status().Patch(t.Context(), kubevirt, patch(`{"status": {"observedKubeVirtVersion": "v1.7.2"}}`)))
	expect(t, doctor.Examine(t.Context(), admin), []doctor.Finding{
		{Subject: "Cilium", Level: doctor.Failed, Message: "no VM reaches its API"},
		{Subject: "Kamaji", Level: doctor.Failed, Message: "Kamaji is edge-26.2.4"},
		{Subject: "KubeVirt", Level: doctor.Warning, Message: "v1.7.2 does not resize"},
		{Subject: "Storage", Level: doctor.Warning, Message: "local to a node"},
		{Subject: "Storage", Level: doctor.Warning, Message: "knows no access mode"},
		{Subject: "Ingress", Level: doctor.Failed, Message: "does not serve TLSRoute"},
	})

	must.Succeed(t, kube.ApplyYAML(t.Context(), admin, strings.NewReplacer(
		`replacement: "true"`, `replacement: "true", bpf-lb-sock-hostns-only: "true"`, "edge-26.2.4", "26.5.2-edge").Replace(subtleFaults)))
	expect(t, doctor.Examine(t.Context(), admin), []doctor.Finding{
		{Subject: "Cilium", Level: doctor.OK},
		{Subject: "Kamaji", Level: doctor.Failed, Message: "refuses the default version, v1.36"},
	})
}

func TestAnEmptyHostIsToldWhatToInstall(t *testing.T) {
	expect(t, doctor.Examine(t.Context(), connect(t, apiserver.Start(t, apiserver.Bare).Config)), []doctor.Finding{
		{Subject: "RBAC", Level: doctor.Failed, Message: "missing"},
		{Subject: "Catalog", Level: doctor.OK, Message: "defaults"},
		{Subject: "Kamaji", Level: doctor.Failed, Message: "not installed"},
		{Subject: "KubeVirt", Level: doctor.Failed, Message: "not installed"},
		{Subject: "GPUs", Level: doctor.OK},
		{Subject: "CDI", Level: doctor.Warning, Message: "not installed"},
		{Subject: "Ingress", Level: doctor.Warning, Message: "no default IngressClass"},
		{Subject: "Addresses", Level: doctor.OK},
	})
}

func connect(t *testing.T, config *rest.Config) client.Client {
	t.Helper()
	c, err := client.New(config, client.Options{Scheme: host.NewScheme()})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func expect(t *testing.T, got, wanted []doctor.Finding) {
	t.Helper()
	for _, want := range wanted {
		if !slices.ContainsFunc(got, func(f doctor.Finding) bool {
			return f.Subject == want.Subject && f.Level == want.Level && strings.Contains(f.Message, want.Message) && (f.Remedy == "") == (f.Level == doctor.OK)
		}) {
			t.Errorf("no finding like %v among %v", want, got)
		}
	}
}
