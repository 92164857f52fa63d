package command

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/crossplane"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/supervisor"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/upstream"
)

type upCommand struct {
	Machines       string   `default:"auto" enum:"auto,real,simulated" help:"The kind of machine behind each VM: ${enum}. Real ones need root."`
	Without        []string `enum:"kamaji,kubevirt,crossplane,policies,cozystack,ml,nova,ovh" env:"SKERRY_SANDBOX_WITHOUT" placeholder:"PART" help:"Leave out a stand-in, Crossplane with Skerry, the enforcement of NetworkPolicies, or an optional package: ${enum}."`
	Real           []string `enum:"kamaji,kubevirt" env:"SKERRY_SANDBOX_REAL" placeholder:"PART" help:"Run the real programs in place of a stand-in: ${enum}."`
	HostNode       bool     `help:"Join a real machine to the host, so that the host can run pods."`
	Providers      int      `default:"1" help:"Replicas of the provider. Two or more elect a leader."`
	ProviderFlag   []string `sep:"none" placeholder:"FLAG" help:"A further flag for the provider."`
	CrossplaneFlag []string `sep:"none" placeholder:"FLAG" help:"A further flag for Crossplane's core."`
	Lifeline       bool     `help:"End the sandbox when standard input closes."`
	Quiet          bool     `help:"Print only downloads and errors."`
}

func (u upCommand) Run(c *call) error {
	progress := c.err
	if u.Quiet {
		progress = io.Discard
	}
	sandbox, err := control.Open(c.dir)
	// A lifeline promises a sandbox of one's own.
	if err == nil && !u.Lifeline {
		_, _ = fmt.Fprintln(progress, "The sandbox is already running, with the settings that it was started with.")
	} else if sandbox, err = u.start(c, progress); err != nil {
		return err
	}
	describe(progress, sandbox)
	return nil
}

func (u upCommand) start(c *call, progress io.Writer) (*control.Sandbox, error) {
	store, err := programs.Open(c.err)
	if err != nil {
		return nil, err
	}
	return supervisor.Up(c.ctx, store, supervisor.Options{
		Dir: c.dir, Machines: u.Machines, Without: u.Without, Real: u.Real, HostNode: u.HostNode, Lifeline: u.Lifeline, CrossplaneFlags: u.CrossplaneFlag,
		Skerry: crossplane.Skerry{Source: store.Source, Bin: bin(), Without: u.Without, Providers: u.Providers, ProviderFlags: u.ProviderFlag},
	}, progress)
}

// bin is the folder of this program, where `make build` puts the others too.
func bin() string {
	self, _ := os.Executable()
	return filepath.Dir(self)
}

type fetchCommand struct {
	Minors []string `arg:"" optional:"" help:"Kubernetes minors, such as v1.33."`
	Real   []string `hidden:"" enum:"kamaji,kubevirt" env:"SKERRY_SANDBOX_REAL"`
}

func (f fetchCommand) Run(c *call) error {
	store, err := programs.Open(c.err)
	if err != nil {
		return err
	}
	// A missing program is better found before Kubernetes has been compiled.
	if _, err := upstream.Find(f.Real); err != nil {
		return err
	}
	for _, minor := range f.Minors {
		minor = "v" + strings.TrimPrefix(minor, "v")
		release, err := store.Kubernetes(c.ctx, minor)
		if err != nil && store.CanCompile(catalog.Minor(minor)) && c.ctx.Err() == nil {
			_, _ = fmt.Fprintf(c.err, "No ready-built Kubernetes %s can be reached.\n", minor)
			release, err = store.Compile(c.ctx, catalog.Minor(minor))
		}
		if err != nil {
			return err
		}
		c.printf("%s is in %s\n", release.Version, release.Dir)
	}
	if len(f.Minors) > 0 && c.dir.Running() {
		_, _ = fmt.Fprintln(c.err, "The running sandbox offers what it found at its start: end it, and start it again.")
	}
	return supervisor.Fetch(c.ctx, store)
}
