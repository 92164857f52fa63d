package helm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/skerry-dev/skerry/internal/helm/manifest"
	"github.com/skerry-dev/skerry/internal/helm/values"
)

// rendererName is the name under which a program starts itself to render a chart.
const rendererName = "skerry-chart-renderer"

// Any program that can install a chart can so render one, and none can forget to.
func init() {
	if len(os.Args) > 0 && os.Args[0] == rendererName {
		if serveRender(json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)) != nil {
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// A renderJob is the parent's first message.
type renderJob struct {
	Archive      []byte
	Values       values.Values
	Release      map[string]any
	Capabilities *common.Capabilities
}

// A renderMessage is a question of the child's or, without one, its last word.
type renderMessage struct {
	// Lookup holds the arguments of Helm's lookup function.
	Lookup          *[4]string
	Rendered, Error string
}

type lookupAnswer struct {
	Object json.RawMessage
	Error  string
}

func serveRender(from *json.Decoder, to *json.Encoder) error {
	debug.SetMemoryLimit(maxRenderBytes / 2)
	// The limit on CPU time ends a child whose parent was killed.
	seconds := uint64(2 * maxRenderTime.Seconds())
	var job renderJob
	if err := errors.Join(
		syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: maxRenderBytes, Max: maxRenderBytes}),
		syscall.Setrlimit(syscall.RLIMIT_CPU, &syscall.Rlimit{Cur: seconds, Max: seconds}),
		from.Decode(&job),
	); err != nil {
		return to.Encode(renderMessage{Error: "cannot start rendering: " + err.Error()})
	}
	rendered, err := render(job, func(apiVersion, kind, namespace, name string) (found map[string]any, err error) {
		var answer lookupAnswer
		if err := errors.Join(to.Encode(renderMessage{Lookup: &[4]string{apiVersion, kind, namespace, name}}), from.Decode(&answer)); err != nil {
			return nil, err
		}
		if answer.Error != "" {
			return nil, errors.New(answer.Error)
		}
		// Unlike the standard decoder, this one keeps whole numbers whole.
		err = utiljson.Unmarshal(answer.Object, &found)
		return found, err
	})
	if err != nil {
		return to.Encode(renderMessage{Error: err.Error()})
	}
	return to.Encode(renderMessage{Rendered: rendered})
}

// render does what Helm does between loading a chart and sorting its objects.
func render(job renderJob, lookup func(apiVersion, kind, namespace, name string) (map[string]any, error)) (string, error) {
	c, err := loadArchive(job.Archive)
	if err != nil {
		return "", err
	}
	dropOutwardSchemas(c)
	if err := chartutil.ProcessDependencies(c, job.Values); err != nil {
		return "", err
	}
	scope, err := util.ToRenderValuesWithSchemaValidation(c, job.Values, common.ReleaseOptions{}, job.Capabilities, false)
	if err != nil {
		return "", err
	}
	revision, _ := job.Release["Revision"].(float64)
	job.Release["Revision"], scope["Release"] = int(revision), job.Release

	// The parent bounds this process, so it needs no deadline of its own.
	files, err := engine.Engine{CustomTemplateFuncs: template.FuncMap{"lookup": lookup}}.RenderWithContext(context.Background(), c, scope)
	if err != nil {
		return "", err
	}
	var all strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if text := files[name]; !strings.HasSuffix(name, "NOTES.txt") && strings.TrimSpace(text) != "" {
			all.WriteString("\n---\n" + text)
		}
	}
	if all.Len() > manifest.MaxBytes {
		return "", fmt.Errorf("the chart renders more than the limit of %d MiB", manifest.MaxBytes>>20)
	}
	return all.String(), nil
}
