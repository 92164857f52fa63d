package helm

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/skerry-dev/skerry/internal/helm/manifest"
)

// Uninstall removes a release, but for the objects that it keeps, and waits until
// they are gone. It leaves a Foreign release alone. Without hooks it works even
// in a cluster that cannot run a pod.
func (c Cluster) Uninstall(ctx context.Context, r Release, hooks bool) error {
	return c.attempt(ctx, r, func(ctx context.Context, s *session) error {
		if exists, err := c.Exists(ctx, r); err != nil || !exists {
			return err
		}
		s.actions.KubeClient = forgivingClient{s.actions.KubeClient}
		uninstall := action.NewUninstall(s.actions)
		// A delete hook cleans up after objects, which here all stay.
		uninstall.DisableHooks = !hooks || slices.Contains(r.Edits.Keep, manifest.EveryKind)
		uninstall.DeletionPropagation = "background"
		uninstall.WaitStrategy, uninstall.Timeout = kube.StatusWatcherStrategy, r.Timeout
		if _, err := uninstall.Run(r.Name); err != nil {
			return fmt.Errorf("cannot uninstall: %w", err)
		}
		return nil
	})
}

// forgivingClient skips objects whose CRD is gone, and they with it. Helm
// would refuse for ever to uninstall their release.
type forgivingClient struct{ kube.Interface }

func (c forgivingClient) Build(r io.Reader, validate bool) (kube.ResourceList, error) {
	resources, err := c.Interface.Build(r, validate)
	return resources, utilerrors.FilterOut(err, func(err error) bool {
		return strings.Contains(err.Error(), "no matches for kind")
	})
}
