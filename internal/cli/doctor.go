package cli

import (
	"context"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/skerry-dev/skerry/internal/cli/doctor"
)

type doctorCommand struct {
	hostFlags
}

func (c *doctorCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.connect()
	if err != nil {
		return err
	}
	if err := ping(ctx, host.config); err != nil {
		return fmt.Errorf("cannot reach the host, check KUBECONFIG and --context: %w", err)
	}

	var failure error
	table := tabwriter.NewWriter(streams.Out, 0, 0, 2, ' ', 0)
	for _, f := range doctor.Examine(ctx, host) {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", f.Level, f.Subject, printable(f.Message))
		if f.Remedy != "" {
			_, _ = fmt.Fprintf(table, "\t\t→ %s\n", printable(f.Remedy))
		}
		if f.Level == doctor.Failed {
			failure = errors.New("this host cannot run Skerry yet: fix what failed")
		}
	}
	return errors.Join(table.Flush(), failure)
}

// ping spares a host that is down a failure for each check.
func ping(ctx context.Context, config *rest.Config) error {
	c, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	return c.RESTClient().Get().AbsPath("/version").Timeout(15 * time.Second).Do(ctx).Error()
}
