// Package doctor finds out whether a host can run Skerry, and what to fix.
// It changes nothing.
package doctor

import (
	"context"
	"fmt"
	"slices"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/catalog"
)

// A Level says how much a finding matters.
type Level string

// The levels.
const (
	OK Level = "ok"
	// Warning: clusters run, but something that teams may ask for does not.
	Warning Level = "warning"
	// Failed: clusters cannot run.
	Failed Level = "FAILED"
	// Skipped: the user may not read what the check needs.
	Skipped Level = "skipped"
)

// A Finding is one result of a check.
type Finding struct {
	// Host names a separate host.
	Host    string `json:"host,omitempty"`
	Subject string `json:"subject"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	// Remedy is set unless the level is OK.
	Remedy string `json:"remedy,omitempty"`
}

// An exam is one check in progress.
type exam struct {
	client.Client

	site          *catalog.Catalog
	host, subject string
	findings      []Finding
}

// A check returns an error for what it could not read. Otherwise it returns a
// line that stands as its result if it found nothing wrong.
type check func(context.Context, *exam) (healthy string, err error)

type namedCheck struct {
	subject string
	run     check
}

// homeChecks are of the cluster that Crossplane runs in.
var homeChecks = []namedCheck{
	{"Crossplane", checkCrossplane},
	{"Packages", checkPackages},
	{"RBAC", checkRBAC},
	{"Policies", checkPolicies},
	{"Catalog", checkCatalog},
	{"Clusters", checkClusters},
}

// hostChecks are of each cluster that runs control planes and VMs.
var hostChecks = []namedCheck{
	{"Kamaji", checkKamaji},
	{"KubeVirt", checkKubeVirt},
	{"GPUs", checkGPUs},
	{"CDI", checkCDI},
	{"Storage", checkStorage},
	{"Cilium", checkCilium},
	{"Ingress", checkIngress},
	{"Addresses", checkAddresses},
}

// Examine runs every check against a host that runs Crossplane, Kamaji and KubeVirt.
func Examine(ctx context.Context, host client.Client) []Finding {
	return examine(ctx, "", host, slices.Concat(homeChecks, hostChecks))
}

// ExamineHost runs the checks of a separate host. The client must also read the Catalog.
func ExamineHost(ctx context.Context, name string, host client.Client) []Finding {
	return examine(ctx, name, host, hostChecks)
}

func examine(ctx context.Context, name string, host client.Client, checks []namedCheck) []Finding {
	site, err := catalog.Load(ctx, host)
	if err != nil {
		site = catalog.Defaults() // The Catalog's own check says why.
	}
	var findings []Finding
	for _, c := range checks {
		e := &exam{Client: host, site: site, host: name, subject: c.subject}
		healthy, err := c.run(ctx, e)
		switch {
		case kerrors.IsForbidden(err):
			e.note(Skipped, "you may not read what this check needs", "run it as an admin of the host")
		case err != nil:
			e.note(Failed, err.Error(), "check that the host's API is healthy, and run this again")
		case len(e.findings) == 0:
			e.note(OK, healthy, "")
		}
		findings = append(findings, e.findings...)
	}
	return findings
}

func (e *exam) note(level Level, message, remedy string) {
	e.findings = append(e.findings, Finding{Host: e.host, Subject: e.subject, Level: level, Message: message, Remedy: remedy})
}

// absent is true of the error for a missing object, and for a missing kind.
func absent(err error) bool { return kerrors.IsNotFound(err) || meta.IsNoMatchError(err) }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
