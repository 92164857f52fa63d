// Command skerry renders, plans and inspects Skerry's clusters.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/skerry-dev/skerry/internal/cli"
	"github.com/skerry-dev/skerry/internal/console"
)

// grace is how long a command has to wind down after a signal. One that is
// waiting for its input, or parsing it, never sees its context end.
const grace = 2 * time.Second

func main() {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		received := <-signals
		signal.Stop(signals) // A second one ends the process at once.
		cancel()
		time.Sleep(grace)
		os.Exit(128 + int(received.(syscall.Signal)))
	}()
	web := kong.DynamicCommand("console", "Serve the web console, and print its link.", "", &console.Command{})
	os.Exit(cli.Main(ctx, os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}, web))
}
