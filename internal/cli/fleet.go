package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/ops"
)

type fleetCommand struct {
	ops.HostFlags
	allNamespacesFlag
	outputFlags
}

// A fleetRow is one element of `skerry fleet -o json`.
type fleetRow struct {
	ops.Summary
	Host       string       `json:"host,omitempty"`
	Version    string       `json:"version,omitempty"`
	Nodes      string       `json:"nodes,omitempty"`
	GPUs       int32        `json:"gpus"`
	Pending    []string     `json:"pending,omitempty"`
	LastBackup *metav1.Time `json:"lastBackup,omitempty"`
}

func (c *fleetCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.Connect()
	if err != nil {
		return err
	}
	namespace := c.Namespace
	if c.AllNamespaces {
		namespace = metav1.NamespaceAll
	}
	clusters, err := host.ListClusters(ctx, namespace)
	if kerrors.IsForbidden(err) && namespace == "" && !c.AllNamespaces {
		streams.Notef("You may not read every namespace, so this shows the clusters of %s.", host.Namespace)
		clusters, err = host.ListClusters(ctx, host.Namespace)
	}
	if err != nil {
		return err
	}
	rows := []fleetRow{}
	for _, cluster := range clusters {
		shown, viewErr := viewOf(cluster)
		s, statusErr := ops.StatusOf[v1alpha1.KubernetesClusterStatus](cluster)
		if err := errors.Join(viewErr, statusErr); err != nil {
			return err
		}
		shown.summary.Namespace, shown.summary.Status = cluster.Owner().Namespace, nil
		rows = append(rows, fleetRow{shown.summary, cmp.Or(s.HostName, s.Backend), s.Version, s.Nodes, s.GPUs, s.Pending, s.LastBackup})
	}
	slices.SortStableFunc(rows, func(a, b fleetRow) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	noteRollout(ctx, host, streams)
	if c.wantsJSON() {
		return writeJSON(streams.Out, rows)
	}
	return writeFleet(streams.Out, rows, time.Now())
}

func writeFleet(out io.Writer, rows []fleetRow, now time.Time) error {
	table := [][]string{{"NAMESPACE", "NAME", "HOST", "VERSION", "PHASE", "AVAILABLE", "NODES", "GPUS", "PENDING", "BACKUP", "MESSAGE"}}
	for _, r := range rows {
		backup := "none"
		if r.LastBackup != nil {
			backup = duration.HumanDuration(now.Sub(r.LastBackup.Time))
		}
		table = append(table, []string{
			r.Namespace, r.Name, cmp.Or(r.Host, "default"), cmp.Or(r.Version, "none"), r.Phase, strconv.FormatBool(r.Available),
			cmp.Or(r.Nodes, "0/0"), fmt.Sprint(r.GPUs), strconv.Itoa(len(r.Pending)), backup, r.Message,
		})
	}
	return writeTable(out, table)
}

// noteRollout tells of a rollout that is not complete.
func noteRollout(ctx context.Context, c *ops.Connection, streams *Streams) {
	revisions, _ := catalog.LoadRevisions(ctx, c) // A host with an earlier release has none.
	for _, r := range revisions {
		if s := r.Status; s.Phase != catalogv1.RolloutComplete && s.Phase != catalogv1.RolloutSuperseded && s.Phase != "" {
			streams.Notef("%s", printable(joinFilled(": ", fmt.Sprintf("The rollout of %s is %s, with %d clusters to go", r.Name, s.Phase, s.Pending), s.Message)))
		}
	}
}
