package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/ops"
	"github.com/skerry-dev/skerry/internal/schema"
)

var errDeleted = errors.New("it was deleted")

type statusCommand struct {
	ops.HostFlags
	outputFlags

	Name    string        `arg:"" help:"The cluster or ML stack, as NAME or KIND/NAME."`
	Watch   bool          `short:"w" help:"Show each stage as it passes, until it is Ready. A refusal ends the watch with status 1."`
	Timeout time.Duration `help:"Give up the watch after this long, such as 15m."`
}

func (c *statusCommand) Validate() error {
	if c.Timeout != 0 && !c.Watch {
		return errors.New("--timeout bounds a watch: add --watch")
	}
	return nil
}

func (c *statusCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.Connect()
	if err != nil {
		return err
	}
	object, err := host.Find(ctx, c.Name, schema.Variants)
	if err != nil {
		return err
	}
	shown, err := viewOf(object)
	if err != nil {
		return err
	}
	if c.Watch {
		shown, err = c.follow(ctx, host, object, shown, streams)
	}
	if c.wantsJSON() {
		return errors.Join(err, writeJSON(streams.Out, shown.summary))
	}
	_, writeErr := io.WriteString(streams.Out, shown.String())
	return errors.Join(err, writeErr)
}

// follow notes each change of stage, and returns the last view.
func (c *statusCommand) follow(ctx context.Context, host *ops.Connection, object ops.Written, current view, streams *Streams) (view, error) {
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("not Ready after %s", c.Timeout))
		defer cancel()
	}
	began, last := time.Now(), ""
	for {
		if stage := current.stage(); stage != last {
			streams.Notef("%5s  %s", time.Since(began).Round(time.Second), stage)
			last = stage
		}
		switch {
		case current.refused:
			return current, fmt.Errorf("%s is refused", c.Name)
		case current.ready:
			return current, nil
		}

		changed, err := nextChange(ctx, host, object.Unstructured)
		if err != nil {
			return current, fmt.Errorf("%s: %w", c.Name, err)
		}
		object.Unstructured = changed
		if current, err = viewOf(object); err != nil {
			return current, err
		}
	}
}

// nextChange waits for a version of the object other than the one at hand.
func nextChange(ctx context.Context, c *ops.Connection, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(object.GroupVersionKind())
	// The API server ends every watch in time; the next starts from the present.
	for ctx.Err() == nil {
		watcher, err := c.Watch(ctx, list, client.InNamespace(object.GetNamespace()), client.MatchingFields{"metadata.name": object.GetName()})
		if err != nil && ctx.Err() == nil {
			return nil, fmt.Errorf("cannot watch it: %w", err)
		} else if err != nil {
			break
		}
		for event := range watcher.ResultChan() {
			changed, ok := event.Object.(*unstructured.Unstructured)
			if !ok || event.Type == watch.Error || changed.GetResourceVersion() == object.GetResourceVersion() {
				continue
			}
			watcher.Stop()
			if event.Type == watch.Deleted {
				return nil, errDeleted
			}
			return changed, nil
		}
	}
	return nil, context.Cause(ctx)
}
