package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

type backupCommand struct {
	hostFlags

	Name     string `arg:"" help:"The cluster, as NAME or KIND/NAME."`
	Volumes  bool   `default:"true" negatable:"" help:"Include the data of its volumes."`
	Rehearse bool   `help:"Also load the backup into a scratch control plane."`
}

func (c *backupCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.connect()
	if err != nil {
		return err
	}
	cluster, err := host.findCluster(ctx, c.Name)
	if err != nil {
		return err
	}
	b, err := host.backUp(ctx, cluster, v1alpha1.ClusterBackupSpec{Volumes: &c.Volumes, Rehearse: c.Rehearse}, streams)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(streams.Out, b.Name)
	return err
}

func (w written) reference() v1alpha1.ClusterReference {
	return v1alpha1.ClusterReference{Name: w.GetName(), Kind: w.GetKind()}
}

// operationOn names a backup or a restore after its cluster and the time.
func operationOn(cluster written) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: cluster.owner().Namespace, GenerateName: fmt.Sprintf("%.40s-%s-", cluster.GetName(), time.Now().UTC().Format("20060102-1504"))}
}

func (c *connection) backUp(ctx context.Context, cluster written, spec v1alpha1.ClusterBackupSpec, streams *Streams) (*v1alpha1.ClusterBackup, error) {
	spec.ClusterRef = cluster.reference()
	b := &v1alpha1.ClusterBackup{ObjectMeta: operationOn(cluster), Spec: spec}
	return b, c.run(ctx, b, streams, func() (v1alpha1.OperationPhase, string) {
		if r := b.Status.Rehearsal; spec.Rehearse && b.Status.Phase == v1alpha1.PhaseCompleted {
			return cmp.Or(r.Phase, v1alpha1.PhaseRunning), "rehearsal: " + r.Message
		}
		return b.Status.Phase, b.Status.Message
	})
}

// run creates a backup or a restore, and notes its progress until it has finished.
func (c *connection) run(ctx context.Context, object client.Object, streams *Streams, progress func() (v1alpha1.OperationPhase, string)) error {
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
	hostFlags
	allNamespacesFlag
	outputFlags
}

func (c *backupsCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.connect()
	if err != nil {
		return err
	}
	if c.AllNamespaces {
		host.namespace = metav1.NamespaceAll
	}
	list := &v1alpha1.ClusterBackupList{}
	if err := host.List(ctx, list, client.InNamespace(host.namespace)); err != nil {
		return fmt.Errorf("cannot list the backups: %w", err)
	}
	slices.SortStableFunc(list.Items, func(a, b v1alpha1.ClusterBackup) int { return strings.Compare(takenAt(&a), takenAt(&b)) })
	if c.wantsJSON() {
		return writeJSON(streams.Out, append([]v1alpha1.ClusterBackup{}, list.Items...))
	}
	if len(list.Items) == 0 {
		streams.Notef(`Namespace %s has no backups. "skerry backup NAME" takes one.`, cmp.Or(host.namespace, "*"))
		return nil
	}
	rows := [][]string{{"NAMESPACE", "NAME", "CLUSTER", "PHASE", "TAKEN", "OBJECTS", "VOLUMES", "MESSAGE"}}
	for _, b := range list.Items {
		s := b.Status
		rows = append(rows, []string{
			b.Namespace, b.Name, b.Spec.ClusterRef.Name, string(s.Phase), takenAt(&b), fmt.Sprint(s.Objects.Count), volumesOf(&b), cmp.Or(s.Message, s.Rehearsal.Message),
		})
	}
	for i := range rows {
		if !c.AllNamespaces {
			rows[i] = rows[i][1:]
		}
	}
	return writeTable(streams.Out, rows)
}

func takenAt(b *v1alpha1.ClusterBackup) string {
	return cmp.Or(b.Status.Taken, &b.CreationTimestamp).UTC().Format(time.RFC3339)
}

func volumesOf(b *v1alpha1.ClusterBackup) string {
	var bytes int64
	for _, volume := range b.Status.Volumes {
		bytes += volume.Bytes
	}
	if bytes == 0 {
		return "0"
	}
	return fmt.Sprintf("%d (%s)", len(b.Status.Volumes), resource.NewQuantity(bytes, resource.BinarySI))
}
