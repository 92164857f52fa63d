package helm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"text/template"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
	"k8s.io/utils/keymutex"

	"github.com/skerry-dev/skerry/internal/helm/manifest"
)

// A template can loop for ever and allocate without end, and Go can stop neither.
// So a chart that is not trusted is rendered by a child process, within limits.
const (
	maxRenderTime  = 30 * time.Second
	maxRenderBytes = 512 << 20

	// relay replaces the chart's templates, so that Helm asks the child for their output.
	relay = `{{ renderApart .Release .Capabilities }}`
)

var (
	renderers = make(chan struct{}, 2)
	// renderTurns keeps one cluster from taking every renderer.
	renderTurns = keymutex.NewHashed(1024)

	errRenderLimit = fmt.Errorf("rendering the chart takes more than the limit of %s or %d MiB", maxRenderTime, maxRenderBytes>>20)
)

// isolate makes b's chart one whose templates and schemas only a child sees.
func (s *session) isolate(ctx context.Context, b bundle, archive []byte) {
	strip(b.chart)
	b.chart.Templates = []*common.File{{Name: "templates/rendered.yaml", Data: []byte(relay)}}
	s.actions.CustomTemplateFuncs = template.FuncMap{
		"renderApart": func(release map[string]any, capabilities *common.Capabilities) (string, error) {
			var rendered string
			rendered, s.renderErr = s.renderApart(ctx, renderJob{Archive: archive, Values: b.values, Release: release, Capabilities: capabilities})
			return rendered, s.renderErr
		},
	}
}

func strip(c *chart.Chart) {
	c.Templates, c.Schema = nil, nil
	for _, sub := range c.Dependencies() {
		strip(sub)
	}
}

func (s *session) renderApart(ctx context.Context, job renderJob) (string, error) {
	renderTurns.LockKey(s.Config.Host)
	defer renderTurns.UnlockKey(s.Config.Host) //nolint:errcheck // It never fails.
	select {
	case renderers <- struct{}{}:
		defer func() { <-renderers }()
	case <-ctx.Done():
		return "", ctx.Err()
	}

	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot find the program that renders charts: %w", err)
	}
	limited, cancel := context.WithTimeout(ctx, maxRenderTime)
	defer cancel()
	child := exec.CommandContext(limited, self)
	child.Args[0], child.Env = rendererName, []string{}
	in, inErr := child.StdinPipe()
	out, outErr := child.StdoutPipe()
	if err := errors.Join(inErr, outErr, child.Start()); err != nil {
		return "", fmt.Errorf("cannot start the program that renders charts: %w", err)
	}
	defer func() { cancel(); _ = child.Wait() }()

	last, err := s.converse(limited, job, json.NewEncoder(in), json.NewDecoder(io.LimitReader(out, 4*manifest.MaxBytes)))
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil:
		return "", errRenderLimit
	case last.Error != "":
		return "", errors.New(last.Error)
	}
	return last.Rendered, nil
}

// converse sends the job, and answers the chart's lookups: the child holds no credentials.
func (s *session) converse(ctx context.Context, job renderJob, to *json.Encoder, from *json.Decoder) (renderMessage, error) {
	config := *s.getter.config
	config.Transport = boundTransport{next: config.Transport, done: ctx}
	lookup := engine.NewLookupFunction(&config)

	for next := any(job); ; {
		var message renderMessage
		if err := to.Encode(next); err != nil {
			return message, err
		}
		if err := from.Decode(&message); err != nil || message.Lookup == nil {
			return message, err
		}
		var answer lookupAnswer
		found, err := lookup(message.Lookup[0], message.Lookup[1], message.Lookup[2], message.Lookup[3])
		if err == nil {
			answer.Object, err = json.Marshal(found)
		}
		if err != nil {
			answer.Error = err.Error()
		}
		next = answer
	}
}
