package console

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

func showAccess(v *visit) (*page, error) {
	c, err := v.cluster()
	if err != nil {
		return nil, err
	}
	list := &v1alpha1.ClusterAccessList{}
	if err := v.host.List(v.Context(), list, client.InNamespace(c.Team)); err != nil {
		return nil, err
	}
	return c.page("access", struct {
		tab
		Grants []v1alpha1.ClusterAccess
	}{tab{c, "access"}, slices.DeleteFunc(list.Items, func(a v1alpha1.ClusterAccess) bool {
		return !c.isNamed(a.Spec.ClusterRef.Name, a.Spec.ClusterRef.Kind) || a.DeletionTimestamp != nil
	})}), nil
}

func downloadKubeconfig(v *visit) (*page, error) {
	c, err := v.cluster()
	if err != nil {
		return nil, err
	}
	ttl, err := time.ParseDuration(v.FormValue("ttl"))
	if err != nil {
		return nil, fmt.Errorf("choose how long it lasts, such as 8h: %w", err)
	}
	pass, err := v.host.RequestAccess(v.Context(), c.object, v.FormValue("role"), ttl)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := v.host.Kubeconfig(c.object, pass, pass.AuthInfo())
	return &page{download: &download{c.Name + ".kubeconfig", "application/yaml", kubeconfig}}, err
}

func revokeAccess(v *visit) (*page, error) {
	c, err := v.cluster()
	if err != nil {
		return nil, err
	}
	grant := &v1alpha1.ClusterAccess{ObjectMeta: metav1.ObjectMeta{Namespace: c.Team, Name: v.FormValue("grant")}}
	return &page{redirect: c.Path + "/access"}, client.IgnoreNotFound(v.host.Delete(v.Context(), grant))
}
