package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	providerBinding = "skerry:provider"
	teamRole        = "skerry:team"
)

// essentialRights are a sample from each source: the chart, and Crossplane's RBAC manager.
var essentialRights = []authorizationv1.ResourceAttributes{
	{Verb: "create", Group: "kamaji.clastix.io", Resource: "tenantcontrolplanes"},
	{Verb: "create", Group: "kubevirt.io", Resource: "virtualmachines"},
	{Verb: "patch", Group: "kubevirt.io", Resource: "kubevirts"},
	{Verb: "create", Group: "networking.k8s.io", Resource: "ingresses"},
	{Verb: "create", Group: rbacv1.GroupName, Resource: "rolebindings"},
	{Verb: "create", Resource: "secrets"},
	{Verb: "watch", Group: "infra.m.skerry.dev", Resource: "controlplanes"},
}

func checkRBAC(ctx context.Context, e *exam) (string, error) {
	var binding rbacv1.ClusterRoleBinding
	err := e.Get(ctx, client.ObjectKey{Name: providerBinding}, &binding)
	if err == nil {
		err = e.Get(ctx, client.ObjectKey{Name: teamRole}, &rbacv1.ClusterRole{})
	}
	if absent(err) || (err == nil && len(binding.Subjects) == 0) {
		e.note(Failed, "the roles of the provider and of teams are missing", installChart)
		return "", nil
	} else if err != nil {
		return "", err
	}

	account := binding.Subjects[0]
	user := "system:serviceaccount:" + account.Namespace + ":" + account.Name
	var denied []string
	for _, right := range essentialRights {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &right}}
		if err := e.Create(ctx, review); err != nil {
			return "", err
		}
		if !review.Status.Allowed {
			denied = append(denied, right.Verb+" "+right.Resource)
		}
	}
	if len(denied) > 0 {
		e.note(Failed, user+" may not "+strings.Join(denied, ", "),
			installChart+", with the packages' registry as its value registry, and keep Crossplane's RBAC manager running")
	}
	return "the provider has its rights, and the team role exists", checkProviderAccount(ctx, e, account)
}

// checkProviderAccount finds a provider that the chart's runtime config missed.
func checkProviderAccount(ctx context.Context, e *exam, account rbacv1.Subject) error {
	var all appsv1.DeploymentList
	if err := e.List(ctx, &all); err != nil {
		return err
	}
	for _, d := range all.Items {
		pod := d.Spec.Template
		labels := []string{pod.Labels["pkg.crossplane.io/provider"], pod.Labels["pkg.crossplane.io/revision"]}
		ours := slices.ContainsFunc(labels, func(l string) bool { return strings.Contains(l, "provider-skerry") })
		if ours && (d.Namespace != account.Namespace || pod.Spec.ServiceAccountName != account.Name) {
			e.note(Failed, fmt.Sprintf("the provider runs as %s/%s, not %s/%s", d.Namespace, pod.Spec.ServiceAccountName, account.Namespace, account.Name),
				installChart+", with the packages' registry as its value registry")
		}
	}
	return nil
}
