package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/ops"
)

const (
	maxEvents = 8
	// A guest writes its console, so only this much of its end is read.
	bootLogLines, bootLogBytes = 2000, 1 << 20
)

// A tab is one of a cluster's pages.
type tab struct {
	Cluster *cluster
	Tab     string
}

func (c *cluster) page(template string, data any) *page {
	return &page{template: template, Title: c.Name, Section: "clusters", Data: data, Live: true}
}

type overview struct {
	tab
	Stages []stage
	Groups []group
	Events []event
	// Unread says why the nodes or the events are missing.
	Unread []error
}

type stage struct{ Name, Detail, Tone string }

type group struct {
	v1alpha1.NodeGroupStatus
	Spec    *infra.NodePoolParameters
	Request *infra.GPURequest
	Nodes   []node
}

type node struct {
	Name, Host, Version, State, Message string
	Created                             metav1.Time
}

type event struct {
	Type, Reason, Subject, Message string
	At                             metav1.Time
}

func showCluster(v *visit) (*page, error) {
	c, err := v.cluster()
	if err != nil {
		return nil, err
	}
	o := overview{tab: tab{c, "overview"}, Stages: stagesOf(c)}
	var machines []ops.Machine
	children, err := v.host.Children(v.Context(), c.object.Unstructured)
	if err == nil {
		machines, _, err = v.host.Machines(v.Context(), children)
	}
	if err != nil {
		o.Unread = append(o.Unread, err)
	}
	if o.Groups, err = groupsOf(c, children, machines); err != nil {
		return nil, err
	}
	if o.Events, err = v.events(c, children, machines); err != nil {
		o.Unread = append(o.Unread, err)
	}
	return c.page("cluster", o), nil
}

func stagesOf(c *cluster) []stage {
	s := c.Status
	if c.Hibernated() {
		return []stage{{"Spec", "Accepted", "good"}, {"Control plane", "Stopped", "idle"}, {"Nodes", "Released", "idle"}, {"Addons", "Asleep", "idle"}}
	}
	addons := 0
	for _, addon := range s.Addons {
		if addon.Ready {
			addons++
		}
	}
	stages := []stage{
		{Name: "Spec", Detail: "Accepted"},
		{Name: "Control plane", Detail: cmp.Or(s.Version, "Not running yet")},
		{Name: "Nodes", Detail: fmt.Sprintf("%d of %d ready", c.ReadyNodes, c.DesiredNodes)},
		{Name: "Addons", Detail: fmt.Sprintf("%d of %d ready", addons, len(s.Addons))},
	}
	accepted, started := c.Phase != "Pending" && s.Phase != v1alpha1.ClusterRefused, s.Phase != ""
	if !accepted {
		stages[0].Detail = c.Phase
	}
	groupsReady := !slices.ContainsFunc(s.NodeGroups, func(g v1alpha1.NodeGroupStatus) bool { return !g.Ready })
	next := "busy" // The first stage that is not done has the trouble's tone.
	if c.Trouble != nil {
		next = c.Trouble.Tone
	}
	for i, done := range []bool{accepted, s.ControlPlane.Ready, started && groupsReady, started && addons == len(s.Addons)} {
		if stages[i].Tone = "good"; !done || !accepted && !s.Provisioned {
			stages[i].Tone, next = next, "idle"
		}
	}
	return stages
}

func groupsOf(c *cluster, children []*unstructured.Unstructured, machines []ops.Machine) ([]group, error) {
	pools := map[string]*infra.NodePool{}
	for _, child := range children {
		if pool := (&infra.NodePool{}); child.GetKind() == infra.NodePoolKind {
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(child.Object, pool); err != nil {
				return nil, err
			}
			pools[pool.Parameters().Group] = pool
		}
	}
	var groups []group
	for _, status := range c.Status.NodeGroups {
		g := group{NodeGroupStatus: status}
		if pool := pools[status.Name]; pool != nil {
			g.Spec, g.Request = pool.Parameters(), pool.Observation().GPURequest
			for _, m := range machines {
				if m.Pool.GetName() == pool.Name {
					g.Nodes = append(g.Nodes, nodeOf(m, pool.Observation().Unsettled))
				}
			}
		}
		slices.SortStableFunc(g.Nodes, func(a, b node) int { return strings.Compare(a.Host, b.Host) })
		groups = append(groups, g)
	}
	return groups, nil
}

func nodeOf(m ops.Machine, unsettled []infra.NodeStanding) node {
	record := kubevirt.RecordOf(m.VM)
	n := node{Name: m.VM.Name, Version: record.Revision.Version, State: "Starting", Created: m.VM.CreationTimestamp}
	if m.Instance != nil {
		n.Host = m.Instance.Status.NodeName
	}
	switch i := slices.IndexFunc(unsettled, func(s infra.NodeStanding) bool { return s.Name == n.Name }); {
	case i >= 0:
		n.State, n.Message = unsettled[i].Stage, unsettled[i].Message
	case record.Retirement != nil || m.VM.DeletionTimestamp != nil:
		n.State = "Leaving"
	case record.Proven && kubevirt.Runs(m.VM):
		n.State = "Ready"
	case record.Proven:
		n.State = "Not running"
	}
	return n
}

// events returns the latest of a cluster, its parts and its VMs. Crossplane's routine ones are left out.
func (v *visit) events(c *cluster, children []*unstructured.Unstructured, machines []ops.Machine) ([]event, error) {
	own := map[string]bool{string(c.object.GetUID()): true}
	for _, child := range children {
		own[string(child.GetUID())] = true
	}
	for _, m := range machines {
		if own[string(m.VM.UID)] = true; m.Instance != nil {
			own[string(m.Instance.UID)] = true
		}
	}
	ofLauncher := func(pod string) bool {
		return slices.ContainsFunc(machines, func(m ops.Machine) bool { return strings.HasPrefix(pod, "virt-launcher-"+m.VM.Name+"-") })
	}
	list := &corev1.EventList{}
	if err := v.host.List(v.Context(), list, client.InNamespace(c.Team)); err != nil {
		return nil, err
	}
	var events []event
	for _, e := range list.Items {
		about := e.InvolvedObject
		warns, routine := e.Type == corev1.EventTypeWarning, about.UID == c.object.GetUID() || strings.HasSuffix(e.Reason, "ExternalResource")
		if warns && ofLauncher(about.Name) || own[string(about.UID)] && (warns || !routine) {
			at := cmp.Or(e.LastTimestamp, metav1.Time(e.EventTime), e.CreationTimestamp)
			events = append(events, event{e.Type, e.Reason, about.Kind + " " + about.Name, e.Message, at})
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return b.At.Compare(a.At.Time) })
	return events[:min(len(events), maxEvents)], nil
}

type bootLog struct {
	tab
	Node, Text, Progress string
	Missing              error
}

func showBootLog(v *visit) (*page, error) {
	c, err := v.cluster()
	if err != nil {
		return nil, err
	}
	children, err := v.host.Children(v.Context(), c.object.Unstructured)
	if err != nil {
		return nil, err
	}
	machines, host, err := v.host.Machines(v.Context(), children)
	if err != nil {
		return nil, err
	}
	log := &bootLog{tab: tab{c, "overview"}, Node: v.PathValue("node")}
	i := slices.IndexFunc(machines, func(m ops.Machine) bool { return m.VM.Name == log.Node })
	if i < 0 {
		return nil, kerrors.NewNotFound(corev1.Resource("nodes"), log.Node)
	}
	p := c.page("bootlog", log)
	p.refresh = 3 * time.Second // A log has no watch.
	console, err := host.OpenConsole(v.Context(), machines[i], corev1.PodLogOptions{TailLines: new(int64(bootLogLines)), LimitBytes: new(int64(bootLogBytes))})
	if log.Missing = err; log.Missing != nil {
		return p, nil
	}
	defer console.Close()
	var text strings.Builder
	progress, err := ops.CopyConsole(&text, console)
	log.Text, log.Progress = text.String(), progress.String()
	return p, err
}
