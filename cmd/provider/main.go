// Command provider is provider-skerry: the controllers of Skerry's managed resources.
package main

import (
	"os"
	"runtime/debug"

	"github.com/alecthomas/kong"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/skerry-dev/skerry/internal/provider"
	"github.com/skerry-dev/skerry/internal/version"
)

func main() {
	var flags struct {
		provider.Settings
		Version kong.VersionFlag `help:"Print the version."`
	}
	command := kong.Parse(&flags,
		kong.Name("provider-skerry"),
		kong.Description("Runs Skerry's control planes, node pools, GPU devices and addons."),
		kong.Vars{"version": version.Version},
	)
	if os.Getenv("GOGC") == "" {
		// Most of the heap is caches, and at rest there is little to collect. Go's
		// default would keep as much again in reserve.
		debug.SetGCPercent(35)
	}
	command.FatalIfErrorf(provider.Run(signals.SetupSignalHandler(), flags.Settings))
}
