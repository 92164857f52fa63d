// Package addons publishes the charts that the sandbox's Catalog names, and the
// images that they run. Upstream's own cannot be reached from a sandbox.
package addons

import (
	"context"
	"embed"
	"io/fs"
	"path"
	"strings"

	catalogv1alpha1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/dev/pack"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
)

const repository = "oci://" + control.Registry + "/charts"

// Tools are the addons that run their real program, by the name of their chart.
var Tools = map[string]programs.Tool{"coredns": programs.CoreDNS, "metrics-server": programs.MetricsServer}

//go:embed charts
var sources embed.FS

// PublishChart pushes the sandbox's chart of this name, and returns its entry for the Catalog.
func PublishChart(ctx context.Context, name string) (catalogv1alpha1.Chart, error) {
	chart, placeholder, err := load(name)
	if err != nil {
		return catalogv1alpha1.Chart{}, err
	}
	return catalogv1alpha1.Chart{Repository: repository, Name: name, Version: chart.Version, Placeholder: placeholder}, chart.Push(ctx, repository, nil)
}

// load adds the files under charts/<name>, if any, to an empty chart or a placeholder.
func load(name string) (chart pack.Chart, placeholder bool, err error) {
	chart = pack.Chart{Name: name, Version: "0.0.0-sandbox", Files: map[string]string{}}
	if _, runs := Tools[name]; !runs {
		chart, placeholder = pack.Placeholder(name, "0.0.0-placeholder"), true
	}
	root := path.Join("charts", name) + "/"
	err = fs.WalkDir(sources, ".", func(file string, entry fs.DirEntry, err error) error {
		below, ours := strings.CutPrefix(file, root)
		if err != nil || !ours || entry.IsDir() {
			return err
		}
		content, err := sources.ReadFile(file)
		chart.Files[below] = string(content)
		return err
	})
	return chart, placeholder, err
}
