// Command chart writes the host's Helm chart as an archive, for one release.
package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/skerry-dev/skerry/internal/dev/hostchart"
)

type command struct {
	Registry string `required:"" help:"Where the release's packages will be."`
	Version  string `required:"" help:"The release's semantic version."`
	Folder   string `arg:"" help:"Gets the archive."`
}

func main() {
	ctx := kong.Parse(&command{})
	ctx.FatalIfErrorf(ctx.Run())
}

func (c *command) Run() error {
	chart, err := loader.LoadDir(hostchart.Folder)
	if err != nil {
		return err
	}
	chart.Metadata.Version, chart.Metadata.AppVersion = strings.TrimPrefix(c.Version, "v"), c.Version
	for _, file := range chart.Raw {
		if file.Name == chartutil.ValuesfileName {
			file.Data = regexp.MustCompile(`(?m)^registry: .*`).ReplaceAllLiteral(file.Data, fmt.Appendf(nil, "registry: %q", c.Registry))
		}
	}
	_, err = chartutil.Save(chart, c.Folder)
	return err
}
