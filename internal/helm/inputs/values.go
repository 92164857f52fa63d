package inputs

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/helm/values"
)

func (g *gathering) values(ctx context.Context, p *infra.AddonParameters) (err error) {
	if g.Values, err = parse(p.Values); err != nil {
		return err
	}
	for i, from := range p.ValuesFrom {
		layer, err := g.valueFrom(ctx, from)
		if err != nil {
			return fmt.Errorf("valuesFrom[%d]: %w", i, err)
		}
		g.Values = values.Merge(g.Values, layer)
	}
	g.Override, err = parse(p.ValuesOverride)
	return err
}

func parse(raw *runtime.RawExtension) (values.Values, error) {
	if raw == nil {
		return values.Values{}, nil
	}
	return values.Parse(raw.Raw)
}

func (g *gathering) valueFrom(ctx context.Context, from infra.AddonValueFrom) (values.Values, error) {
	if strings.Count(from.Path, ".") >= values.MaxDepth {
		return nil, fmt.Errorf("path is deeper than the limit of %d levels", values.MaxDepth)
	}
	if from.Fact != "" {
		fact, known := g.Facts[from.Fact]
		if !known {
			return nil, fmt.Errorf("the fact %s needs a control plane as the target", from.Fact)
		}
		if fact == nil { // The control plane has none, so the chart's default applies.
			return values.Values{}, nil
		}
		return values.At(from.Path, fact), nil
	}
	text, err := g.read(ctx, from.HostSecret, from.TargetSecret)
	if err != nil {
		return nil, err
	}
	if from.Path != "" {
		return values.At(from.Path, text), nil
	}
	file, err := values.Parse([]byte(text))
	g.Hidden.addLeaves(file)
	return file, err
}
