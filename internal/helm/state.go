package helm

import (
	"context"
	"fmt"

	"helm.sh/helm/v4/pkg/release/common"
)

// A State is how a cluster's release relates to the wanted one.
type State string

// The states of a release.
const (
	// Absent has no record, or was uninstalled.
	Absent State = "Absent"
	// Foreign was installed by someone else.
	Foreign State = "Foreign"
	// Locked was left in the middle of an operation.
	Locked State = "Locked"
	// InstallFailed has never been deployed.
	InstallFailed State = "InstallFailed"
	// UpgradeFailed has been deployed, but its last upgrade did not finish.
	UpgradeFailed State = "UpgradeFailed"
	// OutOfSync was deployed from another chart or other values.
	OutOfSync State = "OutOfSync"
	// Drifted has objects that were deleted or edited since they were applied, or a Job to rerun.
	Drifted State = "Drifted"
	// InSync is as wanted.
	InSync State = "InSync"
)

// Deployed reports whether the wanted chart and values are in place.
func (s State) Deployed() bool {
	return s == InSync || s == Drifted
}

// A Status is what Inspect found.
type Status struct {
	State State
	// Revision is that of the last record, or zero.
	Revision int

	// The rest is known only once State.Deployed.

	Chart, AppVersion string
	// UnknownValues are the keys of Override that the chart does not know.
	UnknownValues []string
	Health        Health
}

// Inspect finds the state of a release. It only reads.
func (c Cluster) Inspect(ctx context.Context, want Release) (Status, error) {
	records, err := c.history(ctx, want)
	if err != nil {
		return Status{}, err
	}
	status := Status{State: classify(records, want), Revision: records.last().revision}
	if status.State != InSync {
		return status, nil
	}
	summary, err := c.summarize(ctx, records.last())
	if err != nil {
		return Status{}, err
	}
	status.Chart, status.AppVersion, status.UnknownValues = summary.chart, summary.appVersion, summary.unknownValues

	var seen fieldsDigest
	jobDue := false
	for _, ref := range summary.objects {
		live, err := c.read(ctx, ref, want.Namespace)
		if err != nil {
			return Status{}, fmt.Errorf("cannot read %s %s: %w", ref.kind.Kind, ref.name, err)
		}
		seen.add(ref, live)
		status.Health.add(live)
		jobDue = jobDue || ref.dueAgain(live)
	}
	if jobDue || seen.String() != records.last().fieldsDigest {
		status.State = Drifted
	}
	return status, nil
}

// Exists reports whether the cluster has a release that Uninstall would remove.
func (c Cluster) Exists(ctx context.Context, r Release) (bool, error) {
	records, err := c.history(ctx, r)
	return records.last().digest != "", err
}

// classify reads the records alone, so it cannot tell Drifted from InSync.
func classify(records history, want Release) State {
	last := records.last()
	switch {
	case len(records) == 0 || last.status == common.StatusUninstalled:
		return Absent
	case last.digest == "":
		return Foreign
	case last.status != common.StatusDeployed && last.status != common.StatusFailed:
		return Locked
	case last.status == common.StatusFailed && !records.everDeployed():
		return InstallFailed
	case last.status == common.StatusFailed:
		return UpgradeFailed
	case last.digest != want.digestAt(last.revision):
		return OutOfSync
	default:
		return InSync
	}
}
