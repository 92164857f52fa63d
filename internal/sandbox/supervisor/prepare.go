package supervisor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/skerry-dev/skerry/internal/sandbox/control"
	"github.com/skerry-dev/skerry/internal/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/sandbox/machine"
	"github.com/skerry-dev/skerry/internal/sandbox/programs"
)

// Fetch gets the third-party programs that every sandbox needs.
func Fetch(ctx context.Context, store *programs.Store) error {
	return new(config).fetch(ctx, store)
}

func (c *config) fetch(ctx context.Context, store *programs.Store) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { _, err = store.Kubernetes(groupCtx, programs.DefaultMinor); return err })
	group.Go(func() (err error) { c.Etcd, err = store.Tool(groupCtx, programs.Etcd); return err })
	group.Go(func() (err error) {
		if c.CrossplaneModule, err = store.ModuleDir(groupCtx, programs.Crossplane); err == nil {
			c.Crossplane, err = store.Tool(groupCtx, programs.Crossplane)
		}
		return err
	})
	err := group.Wait()
	if err == nil {
		c.Releases, err = store.Installed(ctx)
	}
	return err
}

// prepare does all that needs this machine's network or settings.
func prepare(ctx context.Context, store *programs.Store, o Options) (*config, error) {
	c := &config{Options: o, State: control.Sandbox{
		Dir: o.Dir, Machines: kubevirt.Real, Without: o.Without, RealCRDs: os.Getenv("SKERRY_UPSTREAM") != "",
	}}
	if _, err := os.Stat(filepath.Join(o.Skerry.Bin, "provider")); err != nil && c.has(PartCrossplane) {
		return nil, fmt.Errorf("cannot find Skerry's programs, run `make build`: %w", err)
	}
	if err := machine.Check(); err != nil {
		if o.Machines == kubevirt.Real || o.HostNode {
			return nil, err
		}
		c.State.NoRealMachines = err.Error()
	}
	if o.Machines == kubevirt.Simulated || c.State.NoRealMachines != "" {
		c.State.Machines = kubevirt.Simulated
	}
	if err := c.fetch(ctx, store); err != nil {
		return nil, err
	}
	for _, release := range c.Releases {
		c.State.Versions, c.State.Kubectl = append(c.State.Versions, release.Version), release.Path("kubectl")
	}
	return c, nil
}
