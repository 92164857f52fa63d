// Package command is the command line of skerry-sandbox.
package command

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/alecthomas/kong"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/supervisor"
	"github.com/skerry-dev/skerry/internal/version"
)

type commands struct {
	Dir string `default:"${dir}" env:"SKERRY_SANDBOX" type:"path" help:"The sandbox's folder."`

	Up        upCommand        `cmd:"" help:"Start the sandbox, unless it is running."`
	Status    statusCommand    `cmd:"" help:"Say what is real and what stands in, and list the programs."`
	Env       envCommand       `cmd:"" help:"Print the exports that point kubectl and skerry at the sandbox."`
	Down      downCommand      `cmd:"" help:"End the sandbox and all its clusters."`
	Fetch     fetchCommand     `cmd:"" help:"Get the programs that the sandbox runs, and those of further Kubernetes minors."`
	Fault     faultCommand     `cmd:"" help:"Restart, kill, stop, freeze or start some of its programs."`
	Supervise superviseCommand `cmd:"" hidden:""`

	Version kong.VersionFlag `help:"Print the version."`
}

// A call is what every command is given.
type call struct {
	ctx      context.Context
	dir      control.Dir
	out, err io.Writer
}

func (c *call) printf(format string, args ...any) { _, _ = fmt.Fprintf(c.out, format, args...) }

// Main runs the command that args name, and returns the exit status.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	cache, _ := os.UserCacheDir()
	var all commands
	parsed, err := kong.Must(&all,
		kong.Name("skerry-sandbox"),
		kong.Description("A whole Skerry host on this machine, with stand-ins for Kamaji and KubeVirt."),
		kong.Vars{"version": version.Version, "dir": filepath.Join(cache, "skerry", "sandbox")},
		kong.Writers(stdout, stderr),
	).Parse(args)
	if err != nil {
		_, _ = fmt.Fprintf(stderr, "skerry-sandbox: %v\nRun \"skerry-sandbox --help\" for usage.\n", err)
		return 2
	}
	if err := parsed.Run(&call{ctx, control.Dir(all.Dir), stdout, stderr}); err != nil {
		_, _ = fmt.Fprintf(stderr, "skerry-sandbox: %v\n", err)
		return 1
	}
	return 0
}

type downCommand struct{}

func (downCommand) Run(c *call) error { return supervisor.Down(c.ctx, c.dir) }

type superviseCommand struct{}

func (superviseCommand) Run(c *call) error { return supervisor.Run(c.ctx, c.dir) }

type faultCommand struct {
	Action process.Action `arg:"" enum:"restart,kill,stop,freeze,start" help:"One of ${enum}."`
	Name   string         `arg:"" help:"A program, or the first parts of several names, as status lists them."`
}

func (f faultCommand) Run(c *call) error {
	sandbox, err := control.Open(c.dir)
	if err != nil {
		return err
	}
	return sandbox.Do(c.ctx, f.Action, f.Name)
}
