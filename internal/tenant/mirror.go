package tenant

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	watchSeconds = 600
	firstRetry   = 250 * time.Millisecond
	longestRetry = 5 * time.Second
	// oversizeRetry follows an answer that was cut off, which is costly to read.
	oversizeRetry = 30 * time.Second
)

type object interface {
	metav1.Object
	runtime.Object
	// Size is the object's encoded length.
	Size() int
}

// A mirror follows one kind of object. Unlike an informer it has a ceiling on
// what it holds, and knows whether its view is current.
type mirror[T object] struct {
	list    func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch   func(context.Context, metav1.ListOptions) (watch.Interface, error)
	fields  string
	limit   int
	trim    func(T)
	changed func()
	// account outlasts a view, so that what was held can always be listed again.
	account *account

	mu    sync.Mutex
	held  *holding[T] // Nil while there is no current view.
	since time.Time
	fault error
}

func (m *mirror[T]) snapshot() (objects []T, partial bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held == nil {
		if m.fault == nil {
			return nil, false, ErrUnavailable
		}
		return nil, false, fmt.Errorf("%w: %s", ErrUnavailable, describe(m.fault))
	}
	for _, key := range slices.Sorted(maps.Keys(m.held.objects)) {
		objects = append(objects, m.held.objects[key])
	}
	return objects, m.held.partial, nil
}

// describe keeps ports and the tenant's own words out of a message, which must
// stay the same while the fault does.
func describe(fault error) string {
	if reason := apierrors.ReasonForError(fault); reason == metav1.StatusReasonUnauthorized || reason == metav1.StatusReasonForbidden {
		return "it refuses the provider's credentials"
	}
	return "it does not answer"
}

func (m *mirror[T]) syncedSince() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.since
}

// run keeps the view current, and calls tried after each attempt to list.
func (m *mirror[T]) run(ctx context.Context, tried func()) {
	m.account = &account{budget: mirrorBudget, allowance: mirrorAllowance}
	delay := firstRetry
	for {
		began := time.Now()
		version, err := m.fill(ctx)
		if err != nil {
			m.lose(err)
		}
		if tried(); err == nil {
			// However a watch ends, the next list tells whether the API is gone.
			m.follow(ctx, version)
		}
		if time.Since(began) > longestRetry {
			delay = firstRetry
		}
		if tooLarge(err) {
			delay = oversizeRetry
		}
		select {
		case <-ctx.Done():
			m.lose(ctx.Err())
			return
		case <-time.After(delay):
			delay = min(2*delay, longestRetry)
		}
	}
}

// fill replaces the view with a fresh list, and returns the version to watch from.
func (m *mirror[T]) fill(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()

	held := &holding[T]{objects: map[string]T{}, limit: m.limit, account: m.account}
	version, err := Each(ctx, m.list, m.fields, func(item T) error {
		m.trim(item)
		if held.put(item); held.partial {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return "", err
	}
	m.gain(held)
	return version, nil
}

// follow applies changes until the watch ends, or until there is room for
// objects that were left out.
func (m *mirror[T]) follow(ctx context.Context, version string) {
	ctx, cancel := context.WithTimeout(ctx, watchSeconds*time.Second+RequestTimeout)
	defer cancel()
	ctx, taken := inPages(ctx, MaxResponseBytes)
	events, err := m.watch(ctx, metav1.ListOptions{FieldSelector: m.fields, ResourceVersion: version, TimeoutSeconds: new(int64(watchSeconds))})
	if err != nil {
		return
	}
	defer events.Stop()

	for event := range events.ResultChan() {
		item, ok := event.Object.(T)
		if !ok {
			return
		}
		taken()
		m.trim(item)
		m.mu.Lock()
		significant := m.held.apply(event.Type, item)
		m.account.shrink(m.held.bytes)
		refill := m.held.partial && m.held.halfEmpty()
		m.mu.Unlock()
		if significant {
			m.changed()
		}
		if refill {
			return
		}
	}
}

func (m *mirror[T]) gain(held *holding[T]) {
	m.mu.Lock()
	m.held, m.fault = held, nil
	m.account.shrink(held.bytes)
	if m.since.IsZero() {
		m.since = time.Now()
	}
	m.mu.Unlock()
	m.changed()
}

func (m *mirror[T]) lose(fault error) {
	m.mu.Lock()
	hadView := m.held != nil
	m.held, m.fault, m.since = nil, fault, time.Time{}
	m.account.shrink(0)
	m.mu.Unlock()
	if hadView && !errors.Is(fault, context.Canceled) {
		m.changed()
	}
}
