package supervisor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/addons"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/upstream"
)

// Fetch gets the third-party programs that every sandbox needs.
func Fetch(ctx context.Context, store *programs.Store) error {
	return new(config).fetch(ctx, store)
}

func (c *config) fetch(ctx context.Context, store *programs.Store) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { _, err = store.Kubernetes(groupCtx, programs.DefaultMinor); return err })
	group.Go(func() error { return c.buildTools(groupCtx, store) })
	group.Go(func() error { c.Overlay = fetchNodePrograms(groupCtx, store); return nil })
	err := group.Wait()
	if err == nil {
		c.Releases, err = store.Installed(ctx)
	}
	return err
}

// buildTools builds one tool at a time. They share most of their packages, which
// concurrent builds would each compile.
func (c *config) buildTools(ctx context.Context, store *programs.Store) (err error) {
	if c.Etcd, err = store.Tool(ctx, programs.Etcd); err != nil {
		return err
	}
	if c.CrossplaneModule, err = store.ModuleDir(ctx, programs.Crossplane); err != nil {
		return err
	}
	if c.Crossplane, err = store.Tool(ctx, programs.Crossplane); err != nil || os.Geteuid() != 0 {
		return err // Without root, no machine runs a pod.
	}
	c.Addons = map[string]string{}
	for name, tool := range addons.Tools {
		if c.Addons[name], err = store.Tool(ctx, tool); err != nil {
			return err
		}
	}
	if c.has(PartPolicies) {
		c.Policies, err = store.Tool(ctx, programs.NetworkPolicies)
	}
	return err
}

// prepare does all that needs this machine's network or settings.
func prepare(ctx context.Context, store *programs.Store, o Options) (*config, error) {
	c := &config{Options: o, State: control.Sandbox{
		Dir: o.Dir, Without: o.Without, Real: o.Real, RealCRDs: os.Getenv("SKERRY_UPSTREAM") != "",
	}}
	if _, err := os.Stat(filepath.Join(o.Skerry.Bin, "provider")); err != nil && c.has(PartCrossplane) {
		return nil, fmt.Errorf("cannot find Skerry's programs, run `make build`: %w", err)
	}
	var err error
	if c.Upstream, err = upstream.Find(o.Real); err != nil {
		return nil, err
	}
	if err := c.fetch(ctx, store); err != nil {
		return nil, err
	}
	if c.isReal(control.Kamaji) {
		c.HostNode = true // Its control planes are pods.
		if c.Upstream.Konnectivity, err = store.Tool(ctx, programs.Konnectivity); err != nil {
			return nil, err
		}
	}
	for _, release := range c.Releases {
		c.State.Versions, c.State.Kubectl = append(c.State.Versions, release.Version), release.Path("kubectl")
	}
	return c, nil
}

// fetchNodePrograms returns a folder with what real machines lack here, if that
// can be had and would help. Without it, machines are simulated.
func fetchNodePrograms(ctx context.Context, store *programs.Store) (usr string) {
	missing := machine.MissingPackages()
	if _, err := exec.LookPath("apt-get"); err != nil || os.Geteuid() != 0 || len(missing) == 0 {
		return ""
	}
	usr, err := store.Unpacked(ctx, missing)
	if err != nil {
		_, _ = fmt.Fprintln(store.Progress, err)
	}
	return usr
}

// chooseMachines runs inside the sandbox, where those programs are in place.
func (c *config) chooseMachines() error {
	c.State.Machines = kubevirt.Real
	err := machine.Check()
	if err != nil {
		if c.Machines == kubevirt.Real || c.HostNode {
			return err
		}
		c.State.NoRealMachines = err.Error()
	}
	if err != nil || c.Machines == kubevirt.Simulated {
		c.State.Machines = kubevirt.Simulated
	}
	return nil
}
