package console

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	eventStream = "text/event-stream"
	// ageRefresh keeps ages right, and proxies from closing a quiet stream.
	ageRefresh = 30 * time.Second
	minPause   = 250 * time.Millisecond
)

// stream sends a page's content again whenever something that it read has changed.
func stream(w http.ResponseWriter, v *visit, handle handler) {
	ctx := v.Context()
	reads := &watcher{WithWatch: v.host.WithWatch, ctx: ctx, changed: make(chan struct{}, 1)}
	v.host = v.host.In(v.host.Namespace)
	v.host.WithWatch = reads

	w.Header().Set("Content-Type", eventStream)
	w.Header().Set("X-Accel-Buffering", "no")
	var last []byte
	for ctx.Err() == nil {
		began := time.Now()
		p := answer(v, handle)
		if ctx.Err() != nil {
			return
		} else if !p.Live { // An error has passed, and the page behind it is a form.
			_, _ = fmt.Fprint(w, "event: reload\ndata: -\n\n")
			return
		}
		html, err := draw("main", v, p)
		if err != nil {
			return
		}
		event := ": unchanged\n\n"
		if !bytes.Equal(html, last) {
			var data strings.Builder
			encoder := json.NewEncoder(&data)
			encoder.SetEscapeHTML(false)
			_ = encoder.Encode(string(html)) // A string always encodes.
			event, last = "data: "+data.String()+"\n", html
		}
		if _, err := fmt.Fprint(w, event); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		// However busy the host is, a page reads it for at most half of the time.
		pause := time.After(max(minPause, time.Since(began)))
		select {
		case <-reads.changed:
			<-pause
		case <-time.After(cmp.Or(p.refresh, ageRefresh)):
		case <-ctx.Done():
		}
	}
}

// A watcher is a client that watches whatever is read through it.
type watcher struct {
	client.WithWatch
	ctx     context.Context
	changed chan struct{}
	watched sync.Map
}

// A subject is the objects of a kind in a namespace, or one of them.
type subject struct {
	kind            kschema.GroupVersionKind
	namespace, name string
}

func (w *watcher) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	err := w.WithWatch.Get(ctx, key, into, options...)
	if client.IgnoreNotFound(err) == nil {
		// The object's own version may be too old to watch from.
		w.follow(into, subject{namespace: key.Namespace, name: key.Name}, "")
	}
	return err
}

func (w *watcher) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	err := w.WithWatch.List(ctx, list, options...)
	if err == nil {
		w.follow(list, subject{namespace: (&client.ListOptions{}).ApplyOptions(options).Namespace}, list.GetResourceVersion())
	}
	return err
}

func (w *watcher) follow(read runtime.Object, s subject, version string) {
	kind, err := w.GroupVersionKindFor(read)
	if err != nil {
		return
	}
	s.kind = kind.GroupVersion().WithKind(strings.TrimSuffix(kind.Kind, "List") + "List")
	if _, already := w.watched.LoadOrStore(s, true); !already {
		go w.run(s, version)
	}
}

func (w *watcher) run(s subject, version string) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(s.kind)
	options := []client.ListOption{&client.ListOptions{Namespace: s.namespace, Raw: &metav1.ListOptions{ResourceVersion: version}}}
	if s.name != "" {
		options = append(options, client.MatchingFields{"metadata.name": s.name})
	}
	events, err := w.Watch(w.ctx, list, options...)
	if kerrors.IsForbidden(err) {
		return // What may be read but not watched is shown after ageRefresh.
	}
	if err == nil {
		for range events.ResultChan() {
			w.signal()
		}
	}
	// The next read starts the watch again.
	time.Sleep(time.Second)
	w.watched.Delete(s)
	w.signal()
}

func (w *watcher) signal() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}
