package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/ops"
	"github.com/skerry-dev/skerry/internal/schema"
)

// A view is a status as people read it.
type view struct {
	title, phase, message string
	ready, refused        bool
	rows                  []row
	notes                 []string
	summary               ops.Summary
}

// A row is one part of a cluster or stack.
type row struct{ name, state, detail string }

func viewOf(object ops.Written) (view, error) {
	v, err := statusView(object)
	if err != nil {
		return view{}, err
	}
	v.title = object.GetKind() + " " + strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")

	v.summary = object.Summary()
	v.refused = v.refused && v.summary.Phase == v.phase
	v.phase, v.message, v.ready = v.summary.Phase, v.summary.Message, v.summary.Ready
	if v.summary.Stale {
		v.notes = append(v.notes, `Stale: Crossplane's circuit breaker is open, so this may be a minute old, and edits wait as long. "kubectl get nodepools.infra.m.skerry.dev" is current.`)
	}
	return v, nil
}

func statusView(object ops.Written) (view, error) {
	if object.Source == schema.SourceCluster {
		status, err := ops.StatusOf[v1alpha1.KubernetesClusterStatus](object)
		return clusterView(status), err
	}
	status, err := ops.StatusOf[v1alpha1.MLStatus](object)
	return mlView(status), err
}

func clusterView(s v1alpha1.KubernetesClusterStatus) view {
	v := view{phase: string(s.Phase), message: s.Message, refused: s.Phase == v1alpha1.ClusterRefused || s.Phase == v1alpha1.ClusterLost}
	if s.Phase == "" {
		return v
	}
	v.add("control plane", s.ControlPlane, s.Version, s.Endpoint)
	for _, group := range s.NodeGroups {
		details := []string{fmt.Sprintf("%d/%d nodes", group.ReadyNodes, group.DesiredNodes)}
		if group.UpToDateNodes < group.ReadyNodes {
			details = append(details, fmt.Sprintf("%d up to date", group.UpToDateNodes))
		}
		if group.GPUs > 0 {
			details = append(details, fmt.Sprintf("GPUs: %d", group.GPUs))
		}
		v.add("node group "+group.Name, group.Progress, details...)
	}
	for _, addon := range s.Addons {
		v.add("addon "+addon.Name, addon.Progress, addon.Version)
	}

	if s.KubeconfigSecret != "" {
		v.notes = append(v.notes, "Kubeconfig: Secret "+s.KubeconfigSecret)
	}
	if s.CertificatesExpire != nil {
		v.notes = append(v.notes, "Earliest certificate expiry: "+s.CertificatesExpire.UTC().Format(time.RFC3339))
	}
	v.note("Pending", s.Pending)
	v.note("Warning", s.Warnings)
	return v
}

func (v *view) add(name string, progress v1alpha1.Progress, details ...string) {
	state := progress.Stage
	if progress.Ready {
		state = "Ready"
	}
	v.rows = append(v.rows, row{name, state, joinFilled(", ", append(details, progress.Message)...)})
}

func (v *view) note(label string, lines []string) {
	for _, line := range lines {
		v.notes = append(v.notes, label+": "+line)
	}
}

// stage is the view in one line.
func (v view) stage() string { return printable(joinFilled("  ", v.phase, v.message)) }

func (v view) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s  %s\n", v.title, v.stage())
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for i, r := range v.rows {
		branch := "├─"
		if i == len(v.rows)-1 {
			branch = "└─"
		}
		_, _ = fmt.Fprintf(table, "%s %s\t%s\t%s\n", branch, r.name, r.state, printable(r.detail))
	}
	_ = table.Flush() // A strings.Builder never fails.
	for _, note := range v.notes {
		text.WriteString(printable(note) + "\n")
	}
	return text.String()
}

func joinFilled(separator string, parts ...string) string {
	var filled []string
	for _, part := range parts {
		if part != "" {
			filled = append(filled, part)
		}
	}
	return strings.Join(filled, separator)
}
