package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/ops"
)

type backupCommand struct {
	ops.HostFlags

	Name     string `arg:"" help:"The cluster, as NAME or KIND/NAME."`
	Volumes  bool   `default:"true" negatable:"" help:"Include the data of its volumes."`
	Rehearse bool   `help:"Also load the backup into a scratch control plane."`
}

func (c *backupCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.Connect()
	if err != nil {
		return err
	}
	cluster, err := host.FindCluster(ctx, c.Name)
	if err != nil {
		return err
	}
	b, err := backUp(ctx, host, cluster, v1alpha1.ClusterBackupSpec{Volumes: &c.Volumes, Rehearse: c.Rehearse}, streams)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(streams.Out, b.Name)
	return err
}

func backUp(ctx context.Context, c *ops.Connection, cluster ops.Written, spec v1alpha1.ClusterBackupSpec, streams *Streams) (*v1alpha1.ClusterBackup, error) {
	spec.ClusterRef = cluster.Reference()
	b := &v1alpha1.ClusterBackup{ObjectMeta: ops.OperationOn(cluster), Spec: spec}
	return b, run(ctx, c, b, streams, func() (v1alpha1.OperationPhase, string) {
		if r := b.Status.Rehearsal; spec.Rehearse && b.Status.Phase == v1alpha1.PhaseCompleted {
			return cmp.Or(r.Phase, v1alpha1.PhaseRunning), "rehearsal: " + r.Message
		}
		return b.Status.Phase, b.Status.Message
	})
}

// run creates a backup or a restore, and notes its progress until it has finished.
func run(ctx context.Context, c *ops.Connection, object client.Object, streams *Streams, progress func() (v1alpha1.OperationPhase, string)) error {
	if err := c.Create(ctx, object); err != nil {
		return err
	}
	streams.Notef("Started %s. It goes on if you stop this command.", object.GetName())
	began, last := time.Now(), ""
	return wait.PollUntilContextCancel(ctx, 500*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		if err := c.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return false, err
		}
		phase, message := progress()
		if phase == v1alpha1.PhaseFailed {
			return false, fmt.Errorf("%s has failed: %s", object.GetName(), printable(message))
		}
		if line := strings.TrimSuffix(string(phase)+": "+printable(message), ": "); line != last {
			streams.Notef("%5s  %s", time.Since(began).Round(time.Second), line)
			last = line
		}
		return phase == v1alpha1.PhaseCompleted, nil
	})
}

type backupsCommand struct {
	ops.HostFlags
	allNamespacesFlag
	outputFlags
}

func (c *backupsCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.Connect()
	if err != nil {
		return err
	}
	if c.AllNamespaces {
		host.Namespace = metav1.NamespaceAll
	}
	list := &v1alpha1.ClusterBackupList{}
	if err := host.List(ctx, list, client.InNamespace(host.Namespace)); err != nil {
		return fmt.Errorf("cannot list the backups: %w", err)
	}
	slices.SortStableFunc(list.Items, func(a, b v1alpha1.ClusterBackup) int { return strings.Compare(ops.TakenAt(&a), ops.TakenAt(&b)) })
	if c.wantsJSON() {
		return writeJSON(streams.Out, append([]v1alpha1.ClusterBackup{}, list.Items...))
	}
	if len(list.Items) == 0 {
		streams.Notef(`Namespace %s has no backups. "skerry backup NAME" takes one.`, cmp.Or(host.Namespace, "*"))
		return nil
	}
	rows := [][]string{{"NAMESPACE", "NAME", "CLUSTER", "PHASE", "TAKEN", "OBJECTS", "VOLUMES", "MESSAGE"}}
	for _, b := range list.Items {
		s := b.Status
		rows = append(rows, []string{
			b.Namespace, b.Name, b.Spec.ClusterRef.Name, string(s.Phase), ops.TakenAt(&b), fmt.Sprint(s.Objects.Count), ops.VolumesOf(&b), cmp.Or(s.Message, s.Rehearsal.Message),
		})
	}
	for i := range rows {
		if !c.AllNamespaces {
			rows[i] = rows[i][1:]
		}
	}
	return writeTable(streams.Out, rows)
}
