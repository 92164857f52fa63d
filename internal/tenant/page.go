package tenant

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	pageSize = 500
	// maxPageBytes holds a few of the largest objects that an API server stores.
	maxPageBytes = 8 << 20
	maxPages     = 400
)

var (
	// ErrEndless means that a list had more pages than the provider reads.
	ErrEndless = fmt.Errorf("the list does not end within %d pages", maxPages)

	// errEnough ends a list early, without fault.
	errEnough = errors.New("enough has been read")
)

// Each visits every object of a list that matches a field selector, and
// returns the list's resource version. It holds one page at a time, and asks
// for smaller pages when the objects are large.
func Each[List, Item runtime.Object](
	ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error), fields string, visit func(Item) error,
) (string, error) {
	ctx, _ = inPages(ctx, maxPageBytes)
	options := metav1.ListOptions{FieldSelector: fields, Limit: pageSize}
	for range maxPages {
		page, err := list(ctx, options)
		if tooLarge(err) && options.Limit > 1 {
			options.Limit = max(options.Limit/5, 1)
			continue
		}
		if err != nil {
			return "", err
		}
		listed := any(page).(metav1.ListInterface)
		// Each item is allocated apart, so that holding one does not hold the page.
		err = meta.EachListItemWithAlloc(page, func(item runtime.Object) error { return visit(item.(Item)) })
		if options.Continue = listed.GetContinue(); err != nil || options.Continue == "" {
			return listed.GetResourceVersion(), err
		}
	}
	return "", ErrEndless
}

func tooLarge(err error) bool {
	_, cutOff := errors.AsType[*http.MaxBytesError](err)
	return cutOff
}
