package cli

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/cli/juju"
	"github.com/skerry-dev/skerry/internal/safeyaml"
)

type importCommand struct {
	File      string `arg:"" help:"The bundle, with any overlays as further documents, or - for standard input."`
	Name      string `help:"The cluster's name. The default is the bundle's."`
	Namespace string `short:"n" help:"The team's namespace. The default is to name none."`
}

func (c *importCommand) Validate() error {
	for flag, value := range map[string]string{"--name": c.Name, "--namespace": c.Namespace} {
		if value != "" && len(validation.IsDNS1123Label(value)) > 0 {
			return fmt.Errorf("%s must be up to 63 lower-case letters, digits and dashes", flag)
		}
	}
	return nil
}

func (c *importCommand) Run(ctx context.Context, streams *Streams) error {
	bundle, err := safeyaml.ReadFile(c.File, streams.In, juju.MaxSize)
	if err != nil {
		return err
	}
	cluster, notes, err := juju.Import(bundle, catalog.Defaults())
	if err != nil {
		return fmt.Errorf("%s: %w", safeyaml.Name(c.File), err)
	}
	cluster.Name, cluster.Namespace = cmp.Or(c.Name, cluster.Name), c.Namespace
	text, err := yaml.Marshal(cluster)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	for _, note := range notes {
		streams.Notef("%s", printable(note.String()))
	}
	_, err = streams.Out.Write(text)
	return err
}
