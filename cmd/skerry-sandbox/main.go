//go:build linux

// Command skerry-sandbox runs a whole Skerry host on one Linux machine.
package main

import (
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/command"
)

func main() {
	os.Exit(command.Main(signals.SetupSignalHandler(), os.Args[1:], os.Stdout, os.Stderr))
}
