package nodepool

import (
	"context"
	"errors"
	"slices"

	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
)

// findMislabelled notes the launcher pods that get the load balancers' traffic
// and should not, or should and do not.
func (e *external) findMislabelled(ctx context.Context, snapshot rollout.Snapshot) error {
	launchers, err := kubevirt.ReadLaunchers(ctx, e.host.Client, e.pool.Namespace, e.pool.Name)
	serving := rollout.Serving(snapshot)
	e.mislabelled = slices.DeleteFunc(launchers, func(l kubevirt.Launcher) bool {
		want, known := serving[l.InstanceID()]
		return !known || want == l.Serving()
	})
	return err
}

func (e *external) syncLaunchers(ctx context.Context) error {
	var failures []error
	for _, launcher := range e.mislabelled {
		failures = append(failures, launcher.SetServing(ctx, e.host.Client, !launcher.Serving()))
	}
	return errors.Join(failures...)
}
