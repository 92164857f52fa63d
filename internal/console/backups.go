package console

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/ops"
)

type backupList struct {
	tab
	Backups           []*v1alpha1.ClusterBackup
	Restores          []v1alpha1.ClusterRestore
	NoStore, Writable bool
}

// backups returns those of a namespace, or of one cluster in it, the newest first.
func (v *visit) backups(namespace string, only *cluster) (list backupList, err error) {
	backups, restores := &v1alpha1.ClusterBackupList{}, &v1alpha1.ClusterRestoreList{}
	site, err := catalog.Load(v.Context(), v.host)
	if err := cmp.Or(err, v.host.List(v.Context(), backups, client.InNamespace(namespace)), v.host.List(v.Context(), restores, client.InNamespace(namespace))); err != nil {
		return list, err
	}
	other := func(ref v1alpha1.ClusterReference) bool { return only != nil && !only.isNamed(ref.Name, ref.Kind) }
	for i, b := range backups.Items {
		if !other(b.Spec.ClusterRef) {
			list.Backups = append(list.Backups, &backups.Items[i])
		}
	}
	list.Restores = slices.DeleteFunc(restores.Items, func(r v1alpha1.ClusterRestore) bool { return other(r.Spec.ClusterRef) })
	slices.SortStableFunc(list.Backups, func(a, b *v1alpha1.ClusterBackup) int { return strings.Compare(ops.TakenAt(b), ops.TakenAt(a)) })
	slices.SortStableFunc(list.Restores, func(a, b v1alpha1.ClusterRestore) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	list.NoStore, list.Writable = !site.Backups.ServesClusters(), v.may("update", namespace)
	return list, nil
}

func listBackups(v *visit) (*page, error) {
	if v.teamless() {
		return askForTeam(), nil
	}
	list, err := v.backups(v.Team, nil)
	return &page{template: "backups", Title: "Backups", Section: "backups", Data: list, Live: true}, err
}

func showClusterBackups(v *visit) (*page, error) {
	c, err := v.cluster()
	if err != nil {
		return nil, err
	}
	list, err := v.backups(c.Team, c)
	list.tab = tab{c, "backups"}
	return c.page("backups", list), err
}

func backUp(v *visit) (*page, error) {
	c, err := v.cluster()
	if err != nil {
		return nil, err
	}
	spec := v1alpha1.ClusterBackupSpec{ClusterRef: c.object.Reference(), Volumes: new(v.Form.Has("volumes"))}
	return &page{redirect: c.Path + "/backups"}, v.host.Create(v.Context(), &v1alpha1.ClusterBackup{ObjectMeta: ops.OperationOn(c.object), Spec: spec})
}

// backup returns the one that the path names, and its cluster unless that has been deleted.
func (v *visit) backup() (*v1alpha1.ClusterBackup, *cluster, error) {
	b, err := v.host.In(v.PathValue("namespace")).GoodBackup(v.Context(), v.PathValue("backup"))
	if err != nil {
		return nil, nil, err
	}
	c, err := v.findCluster(b.Namespace, strings.TrimPrefix(b.Spec.ClusterRef.Kind+"/"+b.Spec.ClusterRef.Name, "/"))
	if _, deleted := errors.AsType[ops.NotFoundError](err); deleted {
		return b, nil, nil
	}
	return b, c, err
}

func confirmRestore(v *visit) (*page, error) {
	b, c, err := v.backup()
	if err != nil {
		return nil, err
	}
	if c == nil {
		return v.reviewFrom("Bring back", b, b.Spec.ClusterRef.Name, infra.RestoreMove)
	}
	return &page{template: "restore", Title: "Restore " + c.Name, Section: "backups", Data: struct {
		Cluster *cluster
		UID     types.UID
		Backup  *v1alpha1.ClusterBackup
	}{c, c.object.GetUID(), b}}, nil
}

func restore(v *visit) (*page, error) {
	b, c, err := v.backup()
	if err != nil {
		return nil, err
	}
	if c == nil {
		return nil, errors.New("the cluster has been deleted meanwhile, so this would make it anew")
	}
	if err := v.confirmed(c); err != nil {
		return nil, err
	}
	spec := v1alpha1.ClusterRestoreSpec{ClusterRef: c.object.Reference(), Backup: b.Name}
	return &page{redirect: c.Path + "/backups"}, v.host.Create(v.Context(), &v1alpha1.ClusterRestore{ObjectMeta: ops.OperationOn(c.object), Spec: spec})
}

func nameClone(v *visit) (*page, error) {
	b, _, err := v.backup()
	if err != nil {
		return nil, err
	}
	return &page{template: "clone", Title: "Clone " + b.Spec.ClusterRef.Name, Section: "backups", Data: struct {
		Backup *v1alpha1.ClusterBackup
		Name   string
	}{b, cmp.Or(v.FormValue("name"), b.Spec.ClusterRef.Name+"-copy")}}, nil
}

func reviewClone(v *visit) (*page, error) {
	b, _, err := v.backup()
	if err != nil {
		return nil, err
	}
	return v.reviewFrom("Create the clone", b, strings.TrimSpace(v.FormValue("name")), infra.RestoreClone)
}

func (v *visit) reviewFrom(verb string, b *v1alpha1.ClusterBackup, name string, mode infra.RestoreMode) (*page, error) {
	manifest, err := ops.FromBackup(b, name, mode)
	if err != nil {
		return nil, err
	}
	return v.review(verb, ops.Change{Next: manifest}, "")
}
