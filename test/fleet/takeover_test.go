package fleet

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/functions/cluster"
	"github.com/skerry-dev/skerry/functions/compose/composetest"
	"github.com/skerry-dev/skerry/test/must"
)

// Crossplane upgrades the provider and the function in either order.
func TestAClusterOfAnEarlierReleaseIsTakenOverUnchanged(t *testing.T) {
	releases, _ := filepath.Glob("testdata/releases/*")
	if len(releases) == 0 {
		t.Fatal("testdata/releases holds no recording")
	}
	for _, folder := range releases {
		t.Run(filepath.Base(folder)+"/provider first", func(t *testing.T) {
			rec := startServers(t).load(t, folder)
			rec.takeOver(t)
		})
		t.Run(filepath.Base(folder)+"/function first", func(t *testing.T) {
			rec := startServers(t).load(t, folder)
			t.Log("Before the provider starts:", rec.compose(t))
			rec.takeOver(t)
			rec.editsAreNoticed(t)
		})
	}
}

// takeOver runs today's provider and function until the cluster is Ready and
// both are idle. It ends the test at the first disruption.
func (rec *recording) takeOver(t *testing.T) {
	rec.startStandIns(t)
	p := rec.startProvider(t, "--leader-election=false")
	p.awaitCaughtUp(t, 1)
	for range 2 {
		await(t, func() error {
			notReady := rec.compose(t)
			if found := rec.disruptions(t); len(found) > 0 {
				t.Fatalf("the upgrade disrupts the cluster:\n%s", strings.Join(found, "\n"))
			}
			// The rig's addresses are new, so every chart's release gets an upgrade in place.
			for name, release := range rec.helmReleases(t) {
				if release.Version == rec.releases[name].Version && !slices.Contains(inlineReleases, name) {
					return fmt.Errorf("release %s has not been upgraded", name)
				}
			}
			return notReady
		})
		p.awaitCaughtUp(t, 1)
	}
}

// editsAreNoticed shows that the checks can fail, by edits that do disrupt.
func (rec *recording) editsAreNoticed(t *testing.T) {
	edit := func(spec string, expected ...string) {
		must.Succeed(t, rec.host.Patch(t.Context(), rec.composite.DeepCopy(), mergePatch(`{"spec": %s}`, spec)))
		await(t, func() error {
			_ = rec.compose(t) // Readiness does not matter here.
			found := strings.Join(rec.disruptions(t), "\n")
			for _, pattern := range expected {
				if !regexp.MustCompile(pattern).MatchString(found) {
					return fmt.Errorf("no disruption matches %q", pattern)
				}
			}
			return nil
		})
	}
	closedWindow := time.Now().UTC().Add(12 * time.Hour).Format("4 15 * * *")
	edit(`{"nodeGroups": {"web": {"ephemeralStorage": "50Gi"}}, "maintenance": {"windows": [{"cron": "`+closedWindow+`", "duration": "1h"}]}}`,
		"NodePool .*upToDate was 2, and is 0", "NodePool .*pending was")
	edit(`{"maintenance": null, "addons": {"ingressNginx": {"hosts": null}, "cilium": {"valuesOverride": {"tunnelPort": 4000}}}}`,
		"VirtualMachine .* was created", "VirtualMachine .* is gone", "Ingress .* is gone", "Cilium's values")
}

// inlineReleases have no chart, so no address of the rig changes them.
var inlineReleases = []string{"settings", "storage-class"}

// keptFields must not change in an upgrade. Every recorded object must also
// stay, with its labels and annotations.
var keptFields = map[string][]string{
	"KubernetesCluster": {"status.version", "status.endpoint"},
	"ControlPlane":      {"spec.forProvider.version", "spec.forProvider.host", "spec.forProvider.network.podCIDR", "spec.forProvider.network.serviceCIDR"},
	"NodePool": {
		"spec.forProvider.version", "spec.forProvider.image", "spec.forProvider.size",
		"status.atProvider.desired", "status.atProvider.upToDate", "status.atProvider.pending",
	},
	"TenantControlPlane": {
		"spec.kubernetes.version", "spec.networkProfile", "spec.controlPlane.service", "spec.controlPlane.deployment.replicas",
		"spec.dataStore", "spec.dataStoreSchema", "spec.dataStoreUsername",
	},
	"VirtualMachine": {"metadata.annotations[skerry.dev/retired-for]", "spec.runStrategy", "spec.template.spec.domain", "spec.template.spec.volumes"},
	"KubeVirt":       {"spec.configuration.permittedHostDevices"},
	"Ingress":        {"spec"},
	"Service":        {"spec.ports", "spec.selector"},
	"EndpointSlice":  {"endpoints", "ports"},
	"NetworkPolicy":  {"spec"},
	"Node":           {"spec"},
}

// changingAnnotations are hashes of whole specs, which change with any new field.
var changingAnnotations = []string{"skerry.dev/spec-hash", "skerry.dev/applied-hash"}

// disruptions lists how the cluster differs from the recording.
func (rec *recording) disruptions(t *testing.T) []string {
	found := slices.Concat(rec.onHost.changes(t, rec.host), rec.inTenant.changes(t, rec.tenants), rec.releaseChanges(t))
	vms := &virtv1.VirtualMachineList{}
	must.Succeed(t, rec.host.List(t.Context(), vms))
	for _, vm := range vms.Items {
		if !slices.ContainsFunc(rec.onHost, func(o *unstructured.Unstructured) bool { return o.GetUID() == vm.UID }) {
			found = append(found, "VirtualMachine "+vm.Name+" was created")
		}
	}
	return found
}

func (all objects) changes(t *testing.T, c client.Reader) (found []string) {
	for _, was := range all {
		name, is := was.GetKind()+" "+was.GetName(), &unstructured.Unstructured{}
		is.SetGroupVersionKind(was.GroupVersionKind())
		err := c.Get(t.Context(), client.ObjectKeyFromObject(was), is)
		must.Succeed(t, client.IgnoreNotFound(err))
		if apierrors.IsNotFound(err) || is.GetUID() != was.GetUID() || is.GetDeletionTimestamp() != nil {
			found = append(found, name+" is gone")
			continue
		}
		if was.GetLabels()["owner"] == "helm" {
			continue // Helm relabels a record that it supersedes.
		}
		paths := slices.Clone(keptFields[was.GetKind()])
		for key := range was.GetLabels() {
			paths = append(paths, "metadata.labels["+key+"]")
		}
		for key := range was.GetAnnotations() {
			if !slices.Contains(changingAnnotations, key) {
				paths = append(paths, "metadata.annotations["+key+"]")
			}
		}
		for _, path := range paths {
			if before, after := field(was, path), field(is, path); !reflect.DeepEqual(before, after) {
				found = append(found, fmt.Sprintf("%s: %s was %v, and is %v", name, path, before, after))
			}
		}
	}
	return found
}

func (rec *recording) releaseChanges(t *testing.T) (found []string) {
	now := rec.helmReleases(t)
	compare := func(what string, before, after any) {
		if !reflect.DeepEqual(before, after) {
			found = append(found, fmt.Sprintf("%s: was %v, and is %v", what, before, after))
		}
	}
	lessAddress := func(values map[string]any) map[string]any {
		values = maps.Clone(values)
		delete(values, "k8sServiceHost")
		delete(values, "k8sServicePort")
		return values
	}
	// Any change of its values restarts Cilium on every node.
	compare("Cilium's values", lessAddress(rec.releases["cilium"].Config), lessAddress(now["cilium"].Config))
	compare("CoreDNS's Service", rec.releases["coredns"].Config["service"], now["coredns"].Config["service"])
	for _, name := range inlineReleases {
		compare("the revision of the unchanged release "+name, rec.releases[name].Version, now[name].Version)
	}
	for name, release := range rec.releases {
		compare("the namespace of release "+name, release.Namespace, now[name].Namespace)
	}
	return found
}

// compose does one reconcile of Crossplane's: it calls the function, and
// applies the answer under Crossplane's field manager. The error says why the
// cluster is not Ready.
func (rec *recording) compose(t *testing.T) error {
	const keyAnnotation = "crossplane.io/composition-resource-name"
	ctx, composite, site := t.Context(), rec.composite.DeepCopy(), rec.onHost.first(t, "Catalog")
	must.Succeed(t, rec.host.Get(ctx, client.ObjectKeyFromObject(composite), composite))
	world := composetest.New(t, cluster.New(), "{}")
	world.Composite, world.Catalog = composite.Object, site.Object
	for _, kind := range []string{infra.ControlPlaneKind, infra.NodePoolKind, infra.GPUDeviceKind, infra.AddonKind} {
		children := &unstructured.UnstructuredList{}
		children.SetGroupVersionKind(infra.GroupVersion.WithKind(kind))
		must.Succeed(t, rec.host.List(ctx, children))
		for _, child := range children.Items {
			world.Children[child.GetAnnotations()[keyAnnotation]] = child.Object
		}
	}
	observed := slices.Collect(maps.Keys(world.Children))
	world.Reconcile()
	if world.Refusal != "" {
		t.Fatalf("the function refuses the cluster: %s", world.Refusal)
	}
	for _, key := range observed {
		if world.Desired[key] == nil {
			t.Fatalf("the function omits %s, which Crossplane would delete", key)
		}
	}

	sibling := rec.onHost.first(t, infra.ControlPlaneKind)
	managers := sibling.GetManagedFields()
	crossplane := managers[slices.IndexFunc(managers, func(m metav1.ManagedFieldsEntry) bool { return strings.Contains(m.Manager, "crossplane.io/composed") })]
	for key, desired := range world.Desired {
		child := &unstructured.Unstructured{Object: desired}
		child.SetOwnerReferences(sibling.GetOwnerReferences())
		child.SetLabels(labels.Merge(child.GetLabels(), labels.Set{"crossplane.io/composite": composite.GetName()}))
		child.SetAnnotations(labels.Merge(child.GetAnnotations(), labels.Set{keyAnnotation: key}))
		must.Succeed(t, rec.host.Apply(ctx, client.ApplyConfigurationFromUnstructured(child), client.FieldOwner(crossplane.Manager), client.ForceOwnership))
	}
	must.Succeed(t, rec.host.Status().Update(ctx, composite))
	if !world.Ready {
		return fmt.Errorf("the cluster is %v: %v", field(composite, "status.phase"), field(composite, "status.message"))
	}
	return nil
}
