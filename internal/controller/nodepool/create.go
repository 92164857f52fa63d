package nodepool

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	tokenutil "k8s.io/cluster-bootstrap/token/util"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/skerry-dev/skerry/internal/controller/arbiter"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/node/workers"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
	"github.com/skerry-dev/skerry/internal/planner/sharing"
)

// create makes a Secret, then its token, then its VM. Whatever a crash leaves
// of that is found by the Secret and swept.
func (e *external) create(ctx context.Context, record rollout.Record) error {
	token, err := tokenutil.GenerateBootstrapToken()
	if err != nil {
		return fmt.Errorf("cannot make a join token: %w", err)
	}
	worker := e.pool.WorkerAt(e.state.Catalog, e.nextSerial(), record)
	if worker.LimitRanges, err = kubevirt.ReadLimitRanges(ctx, e.host.Live, e.pool.Namespace); err != nil {
		return err
	}
	userData, err := e.pool.CloudInit(worker, workers.Join{Endpoint: e.state.ControlPlane.InternalEndpoint, Token: token, CACert: e.tenant.Config.CAData})
	if err != nil {
		return err
	}

	if err := e.host.Client.Create(ctx, worker.Secret(userData, token)); err != nil {
		return fmt.Errorf("cannot create Secret %s: %w", worker.Name, err)
	}
	if err := e.putToken(ctx, worker.Name, token, record.TokenExpires); err != nil {
		return err
	}
	if err := e.createVM(ctx, worker); err != nil {
		return err
	}
	e.memory.lastSerial, e.memory.waitingSince = worker.Serial, nil
	e.events.Event(e.resource, event.Normal("CreatedVM", "Created VM "+worker.Name))
	return nil
}

func (e *external) createVM(ctx context.Context, worker kubevirt.Worker) error {
	var err error
	if len(worker.GPUs) == 0 {
		err = e.host.Client.Create(ctx, worker.VirtualMachine())
	} else {
		err = e.arbiter.Create(ctx, e.host, e.resource, func(grant sharing.Grant) *virtv1.VirtualMachine {
			worker.Grant = grant
			return worker.VirtualMachine()
		})
	}
	if errors.Is(err, arbiter.ErrRevoked) {
		return errStalePlan
	}
	if apierrors.IsAlreadyExists(err) {
		// A request from before a restart has gone through after all.
		return errStalePlan
	}
	if err != nil {
		return fmt.Errorf("cannot create VM %s: %w", worker.Name, err)
	}
	return nil
}

// nextSerial skips every name that something may still refer to.
func (e *external) nextSerial() int {
	last := e.memory.lastSerial
	for _, name := range slices.Concat(e.pool.Spec.RemoveNodes, e.state.Fleet.Secrets) {
		last = max(last, e.pool.Serial(name))
	}
	return last + 1
}
