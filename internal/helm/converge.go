package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
)

// ErrTimeout is an attempt that ran out of time, most often in a hook whose pod
// has no node. What it applied stays, and the next attempt goes on from there.
var ErrTimeout = errors.New("timed out")

// maxSteps allows for the longest way to InSync: unlock, deploy, record the digest, inspect.
const maxSteps = 4

// Converge brings a release to InSync. It does not wait for workloads, only for
// hooks and CRDs. The caller must run one Converge or Uninstall on a release at a
// time: a pending release is taken for the remains of a crash.
func (c Cluster) Converge(ctx context.Context, want Release) error {
	return c.attempt(ctx, want, func(ctx context.Context, s *session) error {
		for range maxSteps {
			status, err := c.Inspect(ctx, want)
			if err != nil {
				return err
			}
			switch status.State {
			case InSync:
				return nil
			case Drifted:
				return s.repair(ctx)
			case Foreign:
				return Refusal(want)
			case Locked:
				err = s.unlock(ctx)
			case Absent, InstallFailed:
				err = s.install(ctx, status.Revision+1)
			case OutOfSync, UpgradeFailed:
				err = s.upgrade(ctx, status.Revision+1)
			}
			if err != nil {
				return err
			}
			s.deployed = status.State != Locked
		}
		return errors.New("something else keeps changing the release")
	})
}

// Refusal says why a Foreign release is left alone, and how to hand it over.
func Refusal(r Release) error {
	return fmt.Errorf("release %s was installed by someone else: uninstall it, or hand it over with "+
		"kubectl label secret -n %s -l owner=helm,name=%s %s=adopt", r.Name, r.Namespace, r.Name, DigestLabel)
}

func (c Cluster) attempt(ctx context.Context, r Release, do func(context.Context, *session) error) error {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	s, end, err := c.begin(ctx, r)
	if err != nil {
		return err
	}
	defer end()
	err = do(ctx, s)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("%w after %s: %w", ErrTimeout, r.Timeout, err)
	}
	return err
}

// unlock marks the last revision failed, after which Helm works on it again.
func (s *session) unlock(ctx context.Context) error {
	last, rel, err := s.openLast(ctx, s.want)
	if err != nil {
		return err
	}
	rel.SetStatus(common.StatusFailed, "Interrupted while "+last.status.String())
	if err := s.actions.Releases.Update(rel); err != nil {
		return fmt.Errorf("cannot unlock the release: %w", err)
	}
	return nil
}

// install also takes up a failed install, whose objects it adopts. An upgrade
// would do that too, but would skip the install hooks that never finished.
func (s *session) install(ctx context.Context, revision int) error {
	b, err := s.load(ctx)
	if err != nil {
		return err
	}
	install := action.NewInstall(s.actions)
	install.ReleaseName, install.Namespace = s.want.Name, s.want.Namespace
	install.Replace = true
	install.Labels = map[string]string{DigestLabel: s.want.digestAt(revision)}
	install.Description = describe(b.unknownValues)
	install.PostRenderer = s.postRenderer(ctx, b, revision)
	install.ForceConflicts, install.DisableOpenAPIValidation = true, true
	install.WaitStrategy, install.Timeout = kube.HookOnlyStrategy, s.want.Timeout
	if _, err := install.Run(b.chart, b.values); err != nil {
		return fmt.Errorf("cannot install: %w", cmp.Or(s.renderErr, err))
	}
	return nil
}

func (s *session) upgrade(ctx context.Context, revision int) error {
	b, err := s.load(ctx)
	if err != nil {
		return err
	}
	upgrade := action.NewUpgrade(s.actions)
	upgrade.Namespace, upgrade.MaxHistory = s.want.Namespace, keptRevisions
	upgrade.ResetValues, upgrade.ServerSideApply = true, "true"
	upgrade.Labels = map[string]string{DigestLabel: s.want.digestAt(revision)}
	upgrade.Description = describe(b.unknownValues)
	upgrade.PostRenderer = s.postRenderer(ctx, b, revision)
	upgrade.ForceConflicts, upgrade.DisableOpenAPIValidation = true, true
	upgrade.WaitStrategy, upgrade.Timeout = kube.HookOnlyStrategy, s.want.Timeout
	if _, err := upgrade.Run(s.want.Name, b.chart, b.values); err != nil {
		return fmt.Errorf("cannot upgrade: %w", cmp.Or(s.renderErr, err))
	}
	return nil
}
