package cli

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/schema"
)

// A view is a status as people read it.
type view struct {
	title, phase, message string
	ready, refused        bool
	rows                  []row
	notes                 []string
	summary               summary
}

// A summary is the output of `skerry status -o json`. Beside the status as it is
// stored, it has what follows from that and the conditions.
type summary struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Phase     string `json:"phase"`
	Message   string `json:"message,omitempty"`
	Ready     bool   `json:"ready"`
	Available bool   `json:"available"`
	// Stale is true while Crossplane's circuit breaker delays the status.
	Stale  bool `json:"stale,omitempty"`
	Status any  `json:"status,omitempty"`
}

// A row is one part of a cluster or stack.
type row struct{ name, state, detail string }

func viewOf(object written) (view, error) {
	v, err := statusView(object)
	if err != nil {
		return view{}, err
	}
	v.title = object.GetKind() + " " + strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")

	var machinery xpv2.ConditionedStatus
	_ = fieldpath.Pave(object.Object).GetValueInto("status", &machinery) // A new object has none.
	ready, synced := machinery.GetCondition(xpv2.TypeReady), machinery.GetCondition(xpv2.TypeSynced)
	switch {
	case object.GetDeletionTimestamp() != nil:
		v.phase, v.message, v.ready, v.refused = "Deleting", "", false, false
	case synced.Status == corev1.ConditionFalse:
		v.message, v.ready = "Crossplane cannot apply it: "+cmp.Or(synced.Message, string(synced.Reason)), false
	case v.phase == "" || synced.ObservedGeneration < object.GetGeneration():
		v.phase, v.message, v.ready, v.refused = "Pending", "Crossplane has yet to see this spec", false, false
	default:
		// Crossplane writes the phase first, and the condition after.
		settled := v.phase == string(v1alpha1.ClusterReady) || v.phase == string(v1alpha1.ClusterHibernated)
		v.ready = settled && ready.Status == corev1.ConditionTrue
	}
	v.summary = summary{
		Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName(), Phase: v.phase, Message: v.message, Ready: v.ready,
		Available: machinery.GetCondition(v1alpha1.TypeAvailable).Status == corev1.ConditionTrue,
		Stale:     machinery.GetCondition("Responsive").Status == corev1.ConditionFalse, Status: object.Object["status"],
	}
	if v.summary.Stale {
		v.notes = append(v.notes, `Stale: Crossplane's circuit breaker is open, so this may be a minute old, and edits wait as long. "kubectl get nodepools.infra.m.skerry.dev" is current.`)
	}
	return v, nil
}

func statusView(object written) (view, error) {
	if object.source == schema.SourceCluster {
		status, err := statusOf[v1alpha1.KubernetesClusterStatus](object)
		return clusterView(status), err
	}
	status, err := statusOf[v1alpha1.MLStatus](object)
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

// printable keeps a message, parts of which a tenant may have written, from
// steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || (r >= 0x7f && r < 0xa0) {
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "\n", "; "))
}
