package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/skerry-dev/skerry/internal/helm/manifest"
	"github.com/skerry-dev/skerry/internal/helm/values"
)

// manifestsChart names the empty chart that carries plain manifests. They join
// after rendering, so that nothing in them is taken for a template.
const manifestsChart = "skerry-manifests"

// A bundle is a release's content, ready for Helm.
type bundle struct {
	chart         *chart.Chart
	manifests     []*manifest.Object
	values        values.Values
	unknownValues []string
}

func (s *session) load(ctx context.Context) (bundle, error) {
	content, err := s.want.Fetch(ctx)
	if err != nil {
		return bundle{}, err
	}
	b, err := load(content, s.want)
	if err == nil && s.want.Untrusted && content.Archive != nil {
		s.isolate(ctx, b, content.Archive)
	}
	return b, err
}

func load(content Content, want Release) (bundle, error) {
	if content.Archive == nil {
		objects, err := manifest.Decode(content.Manifests)
		if err != nil {
			return bundle{}, fmt.Errorf("cannot read the manifests: %w", err)
		}
		metadata := &chart.Metadata{APIVersion: chart.APIVersionV2, Name: manifestsChart, Version: "1.0.0"}
		return bundle{chart: &chart.Chart{Metadata: metadata}, manifests: objects}, nil
	}
	c, err := loadArchive(content.Archive)
	if err != nil {
		return bundle{}, fmt.Errorf("cannot read the chart: %w", err)
	}
	if !want.Untrusted {
		dropOutwardSchemas(c)
	}
	known := values.Merge(defaults(c), want.Values)
	override := want.Override
	if _, ownKey := known[c.Name()]; !ownKey {
		override = values.Unwrap(override, c.Name())
	}
	unknown := slices.DeleteFunc(values.Unknown(override, known), func(path string) bool { return mentions(c, path) })
	return bundle{chart: c, values: values.Merge(want.Values, override), unknownValues: unknown}, nil
}

func loadArchive(data []byte) (*chart.Chart, error) {
	if err := new(allowance(MaxChartBytes)).measure(data, 0); err != nil {
		return nil, err
	}
	files, err := archive.LoadArchiveFiles(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	c, err := loader.LoadFiles(files)
	if err != nil {
		return nil, err
	}
	return c, new(allowance(MaxChartBytes)).measureCopies(c)
}

// defaults are a chart's values with those of its subcharts, enabled or not.
func defaults(c *chart.Chart) values.Values {
	all := values.Values{}
	for _, sub := range c.Dependencies() {
		all[sub.Name()] = defaults(sub)
	}
	for _, d := range c.Metadata.Dependencies {
		if d.Alias != "" {
			all[d.Alias] = all[d.Name]
		}
	}
	return values.Merge(all, c.Values)
}

// mentions finds keys that a template reads although they have no default.
func mentions(c *chart.Chart, path string) bool {
	return slices.ContainsFunc(c.Templates, func(f *common.File) bool {
		for _, after := range bytes.Split(f.Data, []byte(".Values."+path))[1:] {
			if len(after) == 0 || strings.IndexByte(" .|)}\n", after[0]) >= 0 {
				return true
			}
		}
		return false
	})
}

// dropOutwardSchemas gives up each schema that refers to another document. Helm
// would fetch that from any URL, or from the provider's own files.
func dropOutwardSchemas(c *chart.Chart) {
	var schema any
	if json.Unmarshal(c.Schema, &schema) == nil && refersOutward(schema) {
		c.Schema = nil
	}
	for _, sub := range c.Dependencies() {
		dropOutwardSchemas(sub)
	}
}

func refersOutward(node any) bool {
	switch node := node.(type) {
	case []any:
		return slices.ContainsFunc(node, refersOutward)
	case map[string]any:
		for key, child := range node {
			if target, ok := child.(string); (ok && outward(key, target)) || refersOutward(child) {
				return true
			}
		}
	}
	return false
}

func outward(keyword, target string) bool {
	switch keyword {
	case "$ref", "$dynamicRef", "$recursiveRef":
		return !strings.HasPrefix(target, "#")
	case "$schema":
		// The drafts are built into the validator.
		return !strings.HasPrefix(target, "http://json-schema.org/") && !strings.HasPrefix(target, "https://json-schema.org/")
	default:
		return false
	}
}

// bundledCRDs are the objects in a chart's crds folder.
func bundledCRDs(c *chart.Chart) ([]*manifest.Object, error) {
	var all []*manifest.Object
	for _, file := range c.CRDObjects() {
		objects, err := manifest.Decode(file.File.Data)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", file.Name, err)
		}
		if all = append(all, objects...); len(all) > manifest.MaxObjects {
			return nil, fmt.Errorf("the chart has more than the limit of %d CRDs", manifest.MaxObjects)
		}
	}
	return all, nil
}
