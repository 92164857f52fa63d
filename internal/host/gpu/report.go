package gpu

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
)

// A Report has a row for each model that is offered or asked for, by name.
type Report []Row

// A Row is one model's numbers.
type Row struct {
	infra.GPUDeviceObservation
	Model  string
	Device catalogv1.GPUModel
	Teams  map[string]Share
	Line   []Waiter
}

// A Waiter is a node group in the line for a model.
type Waiter struct {
	infra.GPURequest
	Namespace string `json:"namespace"`
	Group     string `json:"group"`
}

// HostReport counts a whole host. It takes an admin's rights.
func HostReport(ctx context.Context, host client.Reader) (Report, error) {
	inventory, err := ReadInventory(ctx, host)
	if err != nil {
		return nil, err
	}
	records := Records{Inventory: inventory}
	if err := records.readForReport(ctx, host); err != nil {
		return nil, err
	}
	wanted := map[string]bool{}
	for _, s := range []scope.Scope{scope.Namespaced, scope.Cluster} {
		devices, err := s.GPUDevices.List(ctx, host)
		if meta.IsNoMatchError(err) {
			continue // The admin has not activated this scope.
		}
		if err != nil {
			return nil, err
		}
		for _, device := range devices {
			wanted[device.Parameters().Model] = true
		}
		pools, err := s.NodePools.List(ctx, host)
		if err != nil {
			return nil, err
		}
		records.Pools = append(records.Pools, pools...)
	}

	var report Report
	for _, model := range slices.Sorted(maps.Keys(records.Catalog.GPUs)) {
		if row := records.row(model, time.Now()); wanted[model] || row.GPUDeviceObservation != (infra.GPUDeviceObservation{}) {
			report = append(report, row)
		}
	}
	return report, nil
}

// TeamReport needs only a team's rights in its namespace. The host's numbers
// come from its GPUDevices.
func TeamReport(ctx context.Context, host client.Reader, namespace string) (Report, error) {
	records, own := Records{}, client.InNamespace(namespace)
	if err := records.readForReport(ctx, host, own); err != nil {
		return nil, err
	}
	devices, err := scope.Namespaced.GPUDevices.List(ctx, host, own)
	if err != nil {
		return nil, err
	}
	pools, err := scope.Namespaced.NodePools.List(ctx, host, own)
	if err != nil {
		return nil, err
	}
	instances := &virtv1.VirtualMachineInstanceList{}
	if err := host.List(ctx, instances, own); err != nil {
		return nil, fmt.Errorf("cannot list the namespace's VirtualMachineInstances: %w", err)
	}

	records.Instances, records.Pools = instances.Items, pools
	rows := map[string]Row{}
	for _, device := range devices {
		row := records.row(device.Parameters().Model, time.Now())
		row.GPUDeviceObservation = *device.Observation()
		rows[row.Model] = row
	}
	report := Report(slices.SortedFunc(maps.Values(rows), func(a, b Row) int { return strings.Compare(a.Model, b.Model) }))
	report.KeepTeam(namespace)
	return report, nil
}

// KeepTeam drops the shares of all other namespaces.
func (r Report) KeepTeam(namespace string) {
	for i, row := range r {
		maps.DeleteFunc(row.Teams, func(team string, _ Share) bool { return team != namespace })
		r[i].Line = slices.DeleteFunc(row.Line, func(w Waiter) bool { return w.Namespace != namespace })
	}
}

// Overpromised says which models are guaranteed more often than the host has them.
func (r Report) Overpromised() []string {
	var found []string
	for _, row := range r {
		if row.Total > 0 && row.guaranteed() > row.Total {
			found = append(found, fmt.Sprintf("%d of %s are guaranteed, and the host has %d: lower the Catalog's guarantees, or those who ask last will wait",
				row.guaranteed(), row.Model, row.Total))
		}
	}
	return found
}

func (r Row) guaranteed() (sum int64) {
	for _, count := range r.Device.Guarantees {
		sum += int64(count)
	}
	return sum
}

// row counts one model. Only the VMs' annotations tell which GPUs are idle.
func (r Records) row(model string, now time.Time) Row {
	row := Row{Model: model, Device: r.Catalog.GPUs[model]}
	row.GPUDeviceObservation, row.Teams = r.Count(model)
	change := func(team string, edit func(*Share)) {
		share := row.Teams[team]
		edit(&share)
		row.Teams[team] = share
	}
	for team := range row.Device.Guarantees {
		change(team, func(*Share) {})
	}
	for _, reservation := range r.Reservations {
		if spec := reservation.Spec; spec.Model == model && !now.Before(spec.Start.Time) && now.Before(spec.End.Time) {
			change(spec.Namespace, func(s *Share) { s.Reserved += int64(spec.Count) })
		}
	}
	for i := range r.VMs {
		vm := &r.VMs[i]
		if record, inUse := kubevirt.RecordOf(vm), kubevirt.ActivityOf(vm).GPUsInUse; record.Proven && record.Retirement == nil && inUse >= 0 {
			if idle := Devices(&vm.Spec.Template.Spec)[model] - int64(inUse); idle > 0 {
				change(vm.Namespace, func(s *Share) { s.Idle += idle })
			}
		}
	}
	for _, pool := range r.Pools {
		if request := pool.Observation().GPURequest; request != nil && PerNode(pool, model) > 0 {
			group := strings.TrimPrefix(pool.GetLabels()[names.LabelCluster]+"/"+cmp.Or(pool.Parameters().Group, pool.GetName()), "/")
			row.Line = append(row.Line, Waiter{*request, pool.HostNamespace(), group})
		}
	}
	// Those that are not in line have no position, and come last.
	slices.SortStableFunc(row.Line, func(a, b Waiter) int { return cmp.Compare(uint32(a.Position-1), uint32(b.Position-1)) })
	return row
}

// readForReport reads what both kinds of report need.
func (r *Records) readForReport(ctx context.Context, host client.Reader, where ...client.ListOption) (err error) {
	if r.Catalog, err = catalog.Load(ctx, host); err != nil {
		return err
	}
	vms, reservations := &virtv1.VirtualMachineList{}, &catalogv1.GPUReservationList{}
	if err := host.List(ctx, vms, append(where, client.MatchingLabels{names.LabelManagedBy: names.ManagedBy})...); err != nil {
		return fmt.Errorf("cannot list VirtualMachines: %w", err)
	}
	// A host with an earlier release of Skerry, or of its chart, does not show them.
	if err := host.List(ctx, reservations); err != nil && !meta.IsNoMatchError(err) && !apierrors.IsForbidden(err) {
		return fmt.Errorf("cannot list GPUReservations: %w", err)
	}
	r.VMs = slices.DeleteFunc(vms.Items, func(vm virtv1.VirtualMachine) bool { return !HasDevices(&vm) })
	r.Reservations = reservations.Items
	return nil
}
