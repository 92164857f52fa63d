package gpu

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"k8s.io/apimachinery/pkg/api/meta"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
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
}

// HostReport counts a whole host. It takes an admin's rights.
func HostReport(ctx context.Context, host client.Reader) (Report, error) {
	inventory, err := ReadInventory(ctx, host)
	if err != nil {
		return nil, err
	}
	choices, err := catalog.Load(ctx, host)
	if err != nil {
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
		inventory.Pools = append(inventory.Pools, pools...)
	}

	var report Report
	for _, model := range slices.Sorted(maps.Keys(choices.GPUs)) {
		if count, teams := inventory.Count(model); wanted[model] || count != (infra.GPUDeviceObservation{}) {
			report = append(report, Row{count, model, choices.GPUs[model], teams})
		}
	}
	return report, nil
}

// TeamReport needs only a team's rights in its namespace. The host's numbers
// come from its GPUDevices.
func TeamReport(ctx context.Context, host client.Reader, namespace string) (Report, error) {
	choices, err := catalog.Load(ctx, host)
	if err != nil {
		return nil, err
	}
	own := client.InNamespace(namespace)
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

	rows := map[string]Row{}
	for _, device := range devices {
		model := device.Parameters().Model
		_, teams := Inventory{Instances: instances.Items, Pools: pools}.Count(model)
		rows[model] = Row{*device.Observation(), model, choices.GPUs[model], teams}
	}
	return slices.SortedFunc(maps.Values(rows), func(a, b Row) int { return strings.Compare(a.Model, b.Model) }), nil
}

// KeepTeam drops the shares of all other namespaces.
func (r Report) KeepTeam(namespace string) {
	for _, row := range r {
		maps.DeleteFunc(row.Teams, func(team string, _ Share) bool { return team != namespace })
	}
}

// Write prints the models, and then the teams that use or wait for any.
func (r Report) Write(out io.Writer) error {
	var models, teams strings.Builder
	for _, row := range r {
		fmt.Fprintf(&models, "%s\t%d\t%d\t%d\t%d\n", row.Model, row.Total, row.Used, row.Free, row.Queued)
		for _, team := range slices.Sorted(maps.Keys(row.Teams)) {
			limit := "none"
			if n, capped := row.Device.Limit(team); capped {
				limit = strconv.Itoa(int(n))
			}
			fmt.Fprintf(&teams, "%s\t%s\t%d\t%d\t%s\n", row.Model, team, row.Teams[team].Used, row.Teams[team].Queued, limit)
		}
	}
	text := "MODEL\tTOTAL\tUSED\tFREE\tQUEUED\n" + models.String()
	if teams.Len() > 0 {
		text += "\nMODEL\tNAMESPACE\tUSED\tQUEUED\tCAP\n" + teams.String()
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	if _, err := io.WriteString(table, text); err != nil {
		return err
	}
	return table.Flush()
}
