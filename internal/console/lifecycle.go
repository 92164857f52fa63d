package console

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/ops"
)

func chooseUpgrade(v *visit) (*page, error) {
	c, err := v.cluster()
	if err != nil {
		return nil, err
	}
	menu, err := v.host.In(c.Team).Menu(v.Context())
	reached := max(catalog.Minor(c.Status.Version), c.object.Text("spec", "version"))
	return c.page("upgrade", struct {
		tab
		Versions []ops.MenuVersion
	}{tab{Cluster: c}, slices.DeleteFunc(menu.Versions, func(m ops.MenuVersion) bool { return m.Name <= reached })}), err
}

func reviewUpgrade(v *visit) (*page, error) {
	return v.reviewField("Upgrade", v.PathValue("to"), "spec", "version")
}

func reviewPower(asleep bool) handler {
	return func(v *visit) (*page, error) {
		verb := "Wake"
		if asleep {
			verb = "Hibernate"
		}
		return v.reviewField(verb, asleep, "spec", "hibernation", "enabled")
	}
}

// reviewField plans a change of one field of the path's cluster.
func (v *visit) reviewField(verb string, value any, path ...string) (*page, error) {
	c, err := v.cluster()
	if err != nil {
		return nil, err
	}
	change := ops.Change{Base: c.object.Manifest(), Next: c.object.Manifest()}
	if err := unstructured.SetNestedField(change.Next.Object, value, path...); err != nil {
		return nil, err
	}
	return v.review(verb, change, "")
}

func confirmDeletion(v *visit) (*page, error) {
	c, err := v.cluster()
	if err != nil {
		return nil, err
	}
	protected, _, _ := unstructured.NestedBool(c.object.Object, "spec", "deletionProtection")
	// It is not live, so that the UID stays that of the cluster which the user has looked at.
	return &page{template: "delete", Title: "Delete " + c.Name, Section: "clusters", Data: struct {
		Cluster                 *cluster
		UID                     types.UID
		Protected, KeepsVolumes bool
	}{c, c.object.GetUID(), protected, c.object.Text("spec", "volumeRetention") == "Retain"}}, nil
}

func deleteCluster(v *visit) (*page, error) {
	c, err := v.cluster()
	if err == nil {
		err = v.confirmed(c)
	}
	if err != nil {
		return nil, err
	}
	return &page{redirect: "/"}, v.host.Delete(v.Context(), c.object.Unstructured, client.Preconditions{UID: new(c.object.GetUID())})
}

// confirmed checks that the user has typed the name of this very cluster.
func (v *visit) confirmed(c *cluster) error {
	if strings.TrimSpace(v.FormValue("confirm")) != c.Name {
		return fmt.Errorf("nothing was changed: type %s to confirm", c.Name)
	}
	if v.FormValue("uid") != string(c.object.GetUID()) {
		return errors.New("nothing was changed, as another cluster has taken this name meanwhile: look at it first")
	}
	return nil
}
