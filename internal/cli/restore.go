package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/schema"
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
	hostFlags
	confirmFlags

	Name   string `arg:"" help:"The cluster, as NAME or KIND/NAME."`
	Backup string `required:"" help:"The backup, as \"skerry backups\" names it."`
}

func (c *restoreCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.connect()
	if err != nil {
		return err
	}
	b, err := host.goodBackup(ctx, c.Backup)
	if err != nil {
		return err
	}
	cluster, err := host.findCluster(ctx, c.Name)
	if _, missing := errors.AsType[notFoundError](err); missing && nameOf(c.Name) == b.Spec.ClusterRef.Name {
		if err := c.confirm(streams, "This makes %s again as it was at %s, with its keys and its volumes: %s.\nIf it still runs on another host, stop it there first.",
			c.Name, takenAt(b), volumesOf(b)); err != nil {
			return err
		}
		return host.createFrom(ctx, b, b.Spec.ClusterRef.Name, infra.RestoreMove, streams)
	} else if err != nil {
		return err
	}

	if err := c.confirm(streams, "This stops %s, replaces its nodes, and takes it back to %s as that was at %s. Volumes in the backup: %s.\n"+
		"What has been written since is lost, but for a backup that is taken first.", c.Name, b.Spec.ClusterRef.Name, takenAt(b), volumesOf(b)); err != nil {
		return err
	}
	r := &v1alpha1.ClusterRestore{ObjectMeta: operationOn(cluster), Spec: v1alpha1.ClusterRestoreSpec{ClusterRef: cluster.reference(), Backup: b.Name}}
	if err := host.run(ctx, r, streams, func() (v1alpha1.OperationPhase, string) { return r.Status.Phase, r.Status.Message }); err != nil {
		return err
	}
	for _, warning := range r.Status.Warnings {
		streams.Notef("warning: %s", warning)
	}
	streams.Notef("To undo this, restore %s. Follow the new nodes with \"skerry status %s --watch\".", r.Status.SafetyBackup, c.Name)
	return nil
}

type cloneCommand struct {
	hostFlags
	confirmFlags

	Name   string `arg:"" help:"The cluster, as NAME or KIND/NAME."`
	New    string `arg:"" help:"The name of the clone."`
	Backup string `help:"One of the cluster's backups. By default a new one is taken."`
}

func (c *cloneCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.connect()
	if err != nil {
		return err
	}
	if _, err := host.findCluster(ctx, c.New); err == nil {
		return fmt.Errorf("a cluster %s exists: choose another name", c.New)
	}
	var b *v1alpha1.ClusterBackup
	var original written
	if c.Backup == "" {
		original, err = host.findCluster(ctx, c.Name)
	} else if b, err = host.goodBackup(ctx, c.Backup); err == nil && b.Spec.ClusterRef.Name != nameOf(c.Name) {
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
		if b, err = host.backUp(ctx, original, v1alpha1.ClusterBackupSpec{}, streams); err != nil {
			return err
		}
	}
	return host.createFrom(ctx, b, c.New, infra.RestoreClone, streams)
}

func nameOf(reference string) string { return reference[strings.LastIndex(reference, "/")+1:] }

func (c *connection) goodBackup(ctx context.Context, name string) (*v1alpha1.ClusterBackup, error) {
	b := &v1alpha1.ClusterBackup{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: name}, b); err != nil {
		return nil, fmt.Errorf(`cannot read the backup ("skerry backups" lists them): %w`, err)
	}
	if b.Status.Phase != v1alpha1.PhaseCompleted {
		return nil, fmt.Errorf("the backup %s is not Completed: %s", name, printable(b.Status.Message))
	}
	return b, nil
}

// createFrom makes a cluster with the spec that a backup holds.
func (c *connection) createFrom(ctx context.Context, b *v1alpha1.ClusterBackup, name string, mode infra.RestoreMode, streams *Streams) error {
	was, spec := b.Status.Cluster, map[string]any{}
	kinds := kindsOf(schema.Over(schema.SourceCluster), was.Kind)
	if was.Spec == nil || len(kinds) == 0 || json.Unmarshal(was.Spec.Raw, &spec) != nil {
		return fmt.Errorf("the backup %s holds no cluster's spec: write a manifest with spec.restoreFrom", b.Name)
	}
	spec["restoreFrom"] = map[string]any{"backup": b.Name, "mode": string(mode)}
	spec["version"] = catalog.Minor(was.Version)
	if mode == infra.RestoreClone {
		for _, path := range [][]string{{"host"}, {"addons", "ingressNginx", "hosts"}, {"deletionProtection"}} {
			unstructured.RemoveNestedField(spec, path...)
		}
	}
	cluster := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	cluster.SetGroupVersionKind(kinds[0].GroupVersionKind)
	cluster.SetNamespace(c.namespace)
	cluster.SetName(name)
	if err := c.Create(ctx, cluster); err != nil {
		return fmt.Errorf("cannot create %s: %w", name, err)
	}
	streams.Notef("Created %s. Follow it with \"skerry status %[1]s --watch\".", name)
	return nil
}
