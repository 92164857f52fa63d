package nodepool

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	tokenutil "k8s.io/cluster-bootstrap/token/util"

	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/node/workers"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
)

// gpuCap makes the pools that share a cap, in either scope, take turns in counting and creating.
var gpuCap sync.Mutex

// create makes a Secret, then its token, then its VM. Whatever a crash leaves
// of that is found by the Secret and swept.
func (p *pass) create(ctx context.Context, record rollout.Record) error {
	token, err := tokenutil.GenerateBootstrapToken()
	if err != nil {
		return fmt.Errorf("cannot make a join token: %w", err)
	}
	worker := p.pool.Worker(p.nextSerial(), record)
	userData, err := p.pool.CloudInit(worker, workers.Join{Endpoint: p.world.ControlPlane.InternalEndpoint, Token: token, CACert: p.tenant.Config.CAData})
	if err != nil {
		return err
	}

	if err := p.host.Client.Create(ctx, worker.Secret(userData, token)); err != nil {
		return fmt.Errorf("cannot create Secret %s: %w", worker.Name, err)
	}
	if err := p.putToken(ctx, worker.Name, token, record.TokenExpires); err != nil {
		return err
	}
	if err := p.createVM(ctx, worker); err != nil {
		return err
	}
	p.memory.lastSerial = worker.Serial
	p.events.Event(p.resource, event.Normal("CreatedVM", "Created VM "+worker.Name))
	return nil
}

func (p *pass) createVM(ctx context.Context, worker kubevirt.Worker) error {
	if p.pool.Capped(p.world.Catalog) {
		gpuCap.Lock()
		defer gpuCap.Unlock()
		neighbours, err := kubevirt.ReadNeighbours(ctx, p.host.Live, p.pool.Namespace)
		if err != nil {
			return err
		}
		if p.pool.Limit(p.world.Catalog, kubevirt.Room{Neighbours: neighbours}).Room == 0 {
			return errOvertaken
		}
	}
	err := p.host.Client.Create(ctx, worker.VirtualMachine())
	if apierrors.IsAlreadyExists(err) {
		// A request from before a restart has gone through after all.
		return errOvertaken
	}
	if err != nil {
		return fmt.Errorf("cannot create VM %s: %w", worker.Name, err)
	}
	return nil
}

// nextSerial passes over every name that something may still refer to.
func (p *pass) nextSerial() int {
	last := p.memory.lastSerial
	for _, name := range slices.Concat(p.pool.Spec.RemoveNodes, p.world.Fleet.Secrets) {
		last = max(last, p.pool.Serial(name))
	}
	return last + 1
}
