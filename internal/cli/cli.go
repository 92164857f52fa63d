// Package cli is the skerry command. Each subcommand is one file, whose Run
// method takes any of a context.Context and *Streams.
package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/alecthomas/kong"
	"github.com/go-logr/logr"
	"github.com/willabides/kongplete"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/skerry-dev/skerry/internal/version"
)

// The exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

type commands struct {
	Render renderCommand `cmd:"" help:"Validate manifests offline, and print the resources that they compose."`

	Status statusCommand `cmd:"" help:"Show a cluster or an ML stack as a tree, with stages and reasons."`

	Fleet fleetCommand `cmd:"" help:"List every cluster that you may read, with its health, pending changes and last backup."`

	Catalog catalogCommand `cmd:"" help:"List the versions, instance types, GPU models and hosts that a team may choose."`

	Kubeconfig kubeconfigCommand `cmd:"" help:"Print a cluster's kubeconfig: the admin's, or a short-lived one in your own name."`

	Credential credentialCommand `cmd:"" hidden:"" help:"Serve as kubectl's credential plugin."`

	Logs logsCommand `cmd:"" help:"Print a worker's console, with cloud-init and kubeadm."`

	Plan planCommand `cmd:"" help:"Show what applying a manifest or a Catalog would change. Nothing is written."`

	Backup backupCommand `cmd:"" help:"Back a cluster up, and wait for that."`

	Backups backupsCommand `cmd:"" help:"List the namespace's backups, those of deleted clusters too."`

	Restore restoreCommand `cmd:"" help:"Bring a cluster back from a backup, in place or after its deletion."`

	Clone cloneCommand `cmd:"" help:"Make a new cluster from a backup of another."`

	Import importCommand `cmd:"" help:"Turn a Charmed Kubernetes bundle into a KubernetesCluster."`

	GPUs gpusCommand `cmd:"" name:"gpus" help:"Show who holds, borrows and waits for GPUs, by model and team."`

	Usage usageCommand `cmd:"" help:"Show a period's GPU and node hours, by team, cluster and model."`

	Doctor doctorCommand `cmd:"" help:"Check whether this host can run Skerry, and say what to fix."`

	Completion kongplete.InstallCompletions `cmd:"" help:"Print the command that turns on completion in your shell."`

	Version kong.VersionFlag `help:"Print the version."`
}

// Streams carry a command's input, its results, and its progress and warnings.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Notef writes a line of progress or a warning.
func (s *Streams) Notef(format string, args ...any) {
	_, _ = fmt.Fprintf(s.Err, format+"\n", args...)
}

// Main runs the command that args name, and returns the exit status. Options can add
// commands of other packages, which get standard output as an io.Writer.
func Main(ctx context.Context, args []string, streams Streams, options ...kong.Option) int {
	// The client libraries' logs would only repeat the error that they return.
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	answered := false // by --help or --version
	parser := kong.Must(&commands{}, append(options,
		kong.Name("skerry"),
		kong.Description("Render, plan, inspect and back up Skerry's clusters."),
		kong.Vars{"version": version.Version},
		kong.Writers(streams.Out, streams.Err),
		kong.Exit(func(int) { answered = true }),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(&streams),
		kong.BindTo(streams.Out, (*io.Writer)(nil)),
	)...)
	// A shell asks for completions through the environment.
	if kongplete.Complete(parser, kongplete.WithExitFunc(func(int) { answered = true })); answered {
		return exitDone
	}
	command, err := parser.Parse(args)
	switch {
	case answered:
		return exitDone
	case err != nil:
		streams.Notef("skerry: %v\nRun \"skerry --help\" for usage.", err)
		return exitUsage
	}
	if err := command.Run(); err != nil {
		streams.Notef("skerry: %v", err)
		return exitFailed
	}
	return exitDone
}
