package tenant

import (
	"errors"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

const (
	// RequestTimeout is the longest that a tenant may take over an answer.
	RequestTimeout = 20 * time.Second
	// MaxResponseBytes is the most that is read of one answer.
	MaxResponseBytes = 16 << 20
)

// Bound returns a copy of config whose requests end in time, and whose answers
// end in size.
func Bound(config *rest.Config) *rest.Config {
	bounded := rest.CopyConfig(config)
	bounded.Timeout = RequestTimeout
	bounded.QPS, bounded.Burst = 50, 200
	// Warnings are the tenant's text, which has no place in the provider's log.
	bounded.WarningHandler = rest.NoWarnings{}
	bounded.Wrap(func(next http.RoundTripper) http.RoundTripper { return boundedTransport{next} })
	return bounded
}

type boundedTransport struct{ next http.RoundTripper }

func (t boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// A redirect would send the provider to an address of the tenant's choosing.
	if request.Response != nil {
		return nil, errors.New("the tenant's API answered with a redirect, which is not followed")
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Body = boundBody(request.Context(), response.Body)
	return response, nil
}

// WrappedRoundTripper lets client-go close the idle connections underneath.
func (t boundedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }
