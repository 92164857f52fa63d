package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/ops"
)

type confirmFlags struct {
	Yes bool `short:"y" help:"Do not ask."`
}

func (f confirmFlags) confirm(streams *Streams, format string, args ...any) error {
	if streams.Notef(format, args...); f.Yes {
		return nil
	}
	streams.Notef("Go on? [y/N]")
	answer, _ := bufio.NewReader(streams.In).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("nothing was changed: answer y, or pass --yes")
	}
	return nil
}

type restoreCommand struct {
	ops.HostFlags
	confirmFlags

	Name   string `arg:"" help:"The cluster, as NAME or KIND/NAME."`
	Backup string `required:"" help:"The backup, as \"skerry backups\" names it."`
}

func (c *restoreCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.Connect()
	if err != nil {
		return err
	}
	b, err := host.GoodBackup(ctx, c.Backup)
	if err != nil {
		return err
	}
	cluster, err := host.FindCluster(ctx, c.Name)
	if _, missing := errors.AsType[ops.NotFoundError](err); missing && nameOf(c.Name) == b.Spec.ClusterRef.Name {
		if err := c.confirm(streams, "This makes %s again as it was at %s, with its keys and its volumes: %s.\nIf it still runs on another host, stop it there first.",
			c.Name, ops.TakenAt(b), ops.VolumesOf(b)); err != nil {
			return err
		}
		return createFrom(ctx, host, b, b.Spec.ClusterRef.Name, infra.RestoreMove, streams)
	} else if err != nil {
		return err
	}

	if err := c.confirm(streams, "This stops %s, replaces its nodes, and takes it back to %s as that was at %s. Volumes in the backup: %s.\n"+
		"What has been written since is lost, but for a backup that is taken first.", c.Name, b.Spec.ClusterRef.Name, ops.TakenAt(b), ops.VolumesOf(b)); err != nil {
		return err
	}
	r := &v1alpha1.ClusterRestore{ObjectMeta: ops.OperationOn(cluster), Spec: v1alpha1.ClusterRestoreSpec{ClusterRef: cluster.Reference(), Backup: b.Name}}
	if err := run(ctx, host, r, streams, func() (v1alpha1.OperationPhase, string) { return r.Status.Phase, r.Status.Message }); err != nil {
		return err
	}
	for _, warning := range r.Status.Warnings {
		streams.Notef("warning: %s", warning)
	}
	streams.Notef("To undo this, restore %s. Follow the new nodes with \"skerry status %s --watch\".", r.Status.SafetyBackup, c.Name)
	return nil
}

type cloneCommand struct {
	ops.HostFlags
	confirmFlags

	Name   string `arg:"" help:"The cluster, as NAME or KIND/NAME."`
	New    string `arg:"" help:"The name of the clone."`
	Backup string `help:"One of the cluster's backups. By default a new one is taken."`
}

func (c *cloneCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.Connect()
	if err != nil {
		return err
	}
	if _, err := host.FindCluster(ctx, c.New); err == nil {
		return fmt.Errorf("a cluster %s exists: choose another name", c.New)
	}
	var b *v1alpha1.ClusterBackup
	var original ops.Written
	if c.Backup == "" {
		original, err = host.FindCluster(ctx, c.Name)
	} else if b, err = host.GoodBackup(ctx, c.Backup); err == nil && b.Spec.ClusterRef.Name != nameOf(c.Name) {
		err = fmt.Errorf("%s is a backup of %s, not of %s", b.Name, b.Spec.ClusterRef.Name, c.Name)
	}
	if err != nil {
		return err
	}
	if err := c.confirm(streams, "This makes the cluster %s with copies of the objects and volumes of %s, its own keys, and none of its host names.\n"+
		"Its workloads start at once, and reach whatever the original's do.", c.New, c.Name); err != nil {
		return err
	}
	if b == nil {
		if b, err = backUp(ctx, host, original, v1alpha1.ClusterBackupSpec{}, streams); err != nil {
			return err
		}
	}
	return createFrom(ctx, host, b, c.New, infra.RestoreClone, streams)
}

func nameOf(reference string) string { return reference[strings.LastIndex(reference, "/")+1:] }

// createFrom makes a cluster with the spec that a backup holds.
func createFrom(ctx context.Context, c *ops.Connection, b *v1alpha1.ClusterBackup, name string, mode infra.RestoreMode, streams *Streams) error {
	cluster, err := ops.FromBackup(b, name, mode)
	if err != nil {
		return err
	}
	if err := c.Create(ctx, cluster); err != nil {
		return fmt.Errorf("cannot create %s: %w", name, err)
	}
	streams.Notef("Created %s. Follow it with \"skerry status %[1]s --watch\".", name)
	return nil
}
