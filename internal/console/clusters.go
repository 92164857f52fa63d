package console

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/ops"
	"github.com/skerry-dev/skerry/internal/schema"
)

// A cluster is one as pages show it.
type cluster struct {
	ops.Summary
	Team, Path               string
	Status                   v1alpha1.KubernetesClusterStatus
	ReadyNodes, DesiredNodes int
	Trouble                  *trouble
	// Writable is set only on the cluster's own pages.
	Writable bool

	object ops.Written
}

func clusterOf(object ops.Written) (*cluster, error) {
	status, err := ops.StatusOf[v1alpha1.KubernetesClusterStatus](object)
	c := &cluster{Summary: object.Summary(), Team: object.Owner().Namespace, Status: status, object: object}
	c.Path, c.Trouble = clusterPath(c.Team, c.Kind, c.Name), troubleOf(c)
	for _, group := range status.NodeGroups {
		c.ReadyNodes += int(group.ReadyNodes)
		c.DesiredNodes += int(group.DesiredNodes)
	}
	return c, err
}

// clusterPath has the kind only where it is not the usual one.
func clusterPath(namespace, kind, name string) string {
	if kind != "" && kind != schema.SourceCluster {
		name = strings.ToLower(kind) + ":" + name
	}
	return "/clusters/" + url.PathEscape(namespace) + "/" + url.PathEscape(name)
}

// Asleep reports whether the spec asks for sleep.
func (c *cluster) Asleep() bool { return asksForSleep(c.object.Unstructured) }

// Hibernated reports whether it sleeps now, which a schedule can also bring about.
func (c *cluster) Hibernated() bool { return c.Status.Phase == v1alpha1.ClusterHibernated }

// ManagedBy names the GitOps tool that owns the cluster, or is "".
func (c *cluster) ManagedBy() string { return ops.ManagedBy(c.object) }

func (c *cluster) isNamed(name, kind string) bool {
	return name == c.Name && (kind == "" || kind == c.Kind)
}

// cluster returns the one that the path names.
func (v *visit) cluster() (*cluster, error) {
	return v.findCluster(v.PathValue("namespace"), strings.Replace(v.PathValue("cluster"), ":", "/", 1))
}

func (v *visit) findCluster(namespace, reference string) (*cluster, error) {
	host, usual := v.host.In(namespace), reference
	if !strings.Contains(reference, "/") {
		usual = schema.SourceCluster + "/" + reference
	}
	object, err := host.FindCluster(v.Context(), usual)
	if _, missing := errors.AsType[ops.NotFoundError](err); missing && usual != reference {
		object, err = host.FindCluster(v.Context(), reference)
	}
	if err != nil {
		return nil, err
	}
	c, err := clusterOf(object)
	c.Writable = v.may("update", namespace)
	return c, err
}

// clusters returns all that the viewer sees, by team and name.
func (v *visit) clusters() ([]*cluster, error) {
	objects, err := v.host.ListClusters(v.Context(), v.Team)
	if err != nil {
		return nil, err
	}
	all := make([]*cluster, len(objects))
	for i, object := range objects {
		if all[i], err = clusterOf(object); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(all, func(a, b *cluster) int {
		return cmp.Or(strings.Compare(a.Team, b.Team), strings.Compare(a.Name, b.Name))
	})
	return all, nil
}

type clusterList struct {
	Clusters, Stuck                               []*cluster
	Ready, Asleep, ReadyNodes, DesiredNodes, GPUs int
	Teams                                         map[string]bool
	Writable                                      bool
}

func listClusters(v *visit) (*page, error) {
	if v.teamless() {
		return askForTeam(), nil
	}
	all, err := v.clusters()
	if err != nil {
		return nil, err
	}
	list := clusterList{Clusters: all, Teams: map[string]bool{}, Writable: v.may("create", v.Team)}
	for _, c := range all {
		switch {
		case c.Trouble != nil && c.Trouble.Stuck():
			list.Stuck = append(list.Stuck, c)
		case c.Phase == string(v1alpha1.ClusterReady):
			list.Ready++
		case c.Phase == string(v1alpha1.ClusterHibernated):
			list.Asleep++
		}
		list.Teams[c.Team] = true
		list.ReadyNodes += c.ReadyNodes
		list.DesiredNodes += c.DesiredNodes
		list.GPUs += int(c.Status.GPUs)
	}
	return &page{template: "clusters", Title: "Clusters", Section: "clusters", Data: list, Live: true}, nil
}
