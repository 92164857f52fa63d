package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
)

const (
	installChart = "install the Helm chart cluster/charts/skerry into Crossplane's namespace"
	packagesAPI  = "pkg.crossplane.io/v1"
)

func (e *exam) listKind(ctx context.Context, apiVersion, kind string) ([]unstructured.Unstructured, error) {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(apiVersion)
	list.SetKind(kind + "List")
	err := e.List(ctx, list)
	return list.Items, err
}

func checkCrossplane(ctx context.Context, e *exam) (string, error) {
	remedy := fmt.Sprintf("install Crossplane v%s or later", oldestCrossplane)
	if _, err := e.listKind(ctx, "apiextensions.crossplane.io/v2", "CompositeResourceDefinition"); absent(err) {
		e.note(Failed, "the host does not serve Crossplane v2's kinds", remedy)
		return "", nil
	} else if err != nil {
		return "", err
	}
	var cores appsv1.DeploymentList
	if err := e.List(ctx, &cores, client.MatchingLabels{"app": "crossplane"}); err != nil || len(cores.Items) == 0 {
		return "its kinds are served; it runs from no Deployment here", err
	}
	core := cores.Items[0]
	running := imageTag(core)
	if olderThan(running, oldestCrossplane) {
		e.note(Failed, "Crossplane is "+running, remedy)
	}
	if core.Status.AvailableReplicas == 0 {
		e.note(Failed, "Crossplane has no ready pod", fmt.Sprintf("see kubectl -n %s describe deployment %s", core.Namespace, core.Name))
	}
	return "running " + running, nil
}

func checkPackages(ctx context.Context, e *exam) (string, error) {
	total := 0
	for _, kind := range []string{"Configuration", "Provider", "Function"} {
		all, err := e.listKind(ctx, packagesAPI, kind)
		if err != nil && !absent(err) {
			return "", err
		}
		ours := slices.DeleteFunc(all, func(p unstructured.Unstructured) bool {
			source, _, _ := unstructured.NestedString(p.Object, "spec", "package")
			return !strings.Contains(source, "/"+strings.ToLower(kind)+"-skerry")
		})
		if len(ours) == 0 {
			e.note(Failed, "Skerry's "+kind+" is not installed", "crossplane xpkg install configuration REGISTRY/configuration-skerry:VERSION")
			return "", nil
		}
		for _, p := range ours {
			var status xpv2.ConditionedStatus
			_ = fieldpath.Pave(p.Object).GetValueInto("status", &status) // A new package has none.
			if healthy := status.GetCondition("Healthy"); healthy.Status != corev1.ConditionTrue {
				e.note(Failed, fmt.Sprintf("%s %s is not healthy: %s %s", kind, p.GetName(), healthy.Reason, healthy.Message),
					fmt.Sprintf("see kubectl describe %s.pkg.crossplane.io %s", strings.ToLower(kind), p.GetName()))
			}
		}
		total += len(ours)
	}
	if err := cmp.Or(e.List(ctx, &infra.ControlPlaneList{}, client.Limit(1)), e.List(ctx, &v1alpha1.ClusterBackupList{}, client.Limit(1))); absent(err) {
		e.note(Failed, "the provider's kinds are not active", installChart+": it activates them")
	} else if err != nil {
		return "", err
	}
	return count(total, "package") + ", all healthy", nil
}

func checkPolicies(ctx context.Context, e *exam) (string, error) {
	const deletions, teams = "clusters can be deleted by mistake", "teams are not kept to their own objects and names"
	risks := map[string]string{
		"skerry-deletion-protection": deletions, "skerry-protected-namespaces": deletions, "skerry-protected-control-planes": deletions,
		"skerry-in-use": deletions, "skerry-catalog-in-use": deletions, "skerry-team-objects": teams, "skerry-cluster-access": teams,
	}
	for _, name := range slices.Sorted(maps.Keys(risks)) {
		if err := e.Get(ctx, client.ObjectKey{Name: name}, &admissionv1.ValidatingAdmissionPolicyBinding{}); absent(err) {
			e.note(Failed, "the admission policy "+name+" is not in force, so "+risks[name], installChart)
		} else if err != nil {
			return "", err
		}
	}
	return "protected clusters, and packages in use, cannot be deleted", nil
}

func checkCatalog(ctx context.Context, e *exam) (string, error) {
	site, err := catalog.Load(ctx, e)
	if absent(err) {
		return "none, so the built-in defaults hold", nil
	} else if err != nil {
		return "", err
	}
	if _, err := site.Version(site.DefaultVersion); err != nil {
		e.note(Failed, "spec.defaultVersion: "+err.Error(), "set it to a version that the Catalog offers")
	}
	for _, minor := range slices.Sorted(maps.Keys(site.Versions)) {
		if v := site.Versions[minor]; !v.Disabled && (v.Image == "" || catalog.Minor(v.Patch) != minor) {
			e.note(Warning, "spec.versions."+minor+" lacks an image, or a patch of that minor", "set both, or disable the version")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(site.InstanceTypes)) {
		if t := site.InstanceTypes[name]; !t.Disabled && (t.CPU == nil || t.Memory == nil) {
			e.note(Warning, "spec.instanceTypes."+name+" lacks cpu or memory", "set both, or disable the type")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(site.GPUs)) {
		if _, err := site.GPU(name); err != nil && !site.GPUs[name].Disabled {
			e.note(Warning, "spec.gpus."+name+" names no device", "set pciVendorSelector or mdevNameSelector, or check the model's name")
		}
	}
	builtIn := slices.Sorted(maps.Keys(catalog.Defaults().Charts))
	for _, name := range slices.Sorted(maps.Keys(site.Charts)) {
		if !slices.Contains(builtIn, name) {
			e.note(Warning, "spec.charts."+name+" is none of Skerry's charts, so it changes no addon", "choose one of "+strings.Join(builtIn, ", "))
		}
	}
	return "the default version is " + site.DefaultVersion, nil
}
