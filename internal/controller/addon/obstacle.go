package addon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	kerrors "k8s.io/apimachinery/pkg/api/errors"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/helm/inputs"
)

const awaitingAPI = "waiting for the cluster's API"

// An obstacle is an error that belongs in an Addon's Ready condition.
type obstacle struct {
	state   infra.AddonState
	message string
	// noTarget means that there is no cluster to uninstall from.
	noTarget bool
	// poll means that nothing will tell when it is out of the way.
	poll bool
}

func (o *obstacle) Error() string { return o.message }

func (o *obstacle) polled() *obstacle {
	o.poll = true
	return o
}

func waiting(format string, args ...any) *obstacle {
	return &obstacle{state: infra.AddonWaiting, message: fmt.Sprintf(format, args...)}
}

// absent waits for a target that does not exist.
func absent(format string, args ...any) *obstacle {
	return &obstacle{state: infra.AddonWaiting, message: fmt.Sprintf(format, args...), noTarget: true}
}

func failed(err error) *obstacle {
	return &obstacle{state: infra.AddonFailed, message: err.Error()}
}

// refused is a target that the Addon may not touch.
func refused(err error) *obstacle {
	return &obstacle{state: infra.AddonFailed, message: err.Error(), noTarget: true}
}

// blame turns an error from reading the target or an input into an obstacle. An
// outage gets fixed words, so that status stays the same while it lasts.
func blame(err error) *obstacle {
	_, unreachable := errors.AsType[net.Error](err)
	switch {
	case unreachable || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, io.ErrUnexpectedEOF) ||
		kerrors.IsTooManyRequests(err) || kerrors.IsServiceUnavailable(err) || kerrors.IsTimeout(err):
		return waiting(awaitingAPI).polled()
	case errors.Is(err, inputs.ErrNotYet):
		return waiting("%s", err).polled()
	case errors.Is(err, inputs.ErrMissing):
		return failed(err)
	default:
		return failed(err).polled()
	}
}
