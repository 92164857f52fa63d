package addon

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/helm"
	"github.com/skerry-dev/skerry/internal/helm/inputs"
	"github.com/skerry-dev/skerry/internal/helm/manifest"
	"github.com/skerry-dev/skerry/internal/helm/values"
	"github.com/skerry-dev/skerry/internal/scope"
)

const defaultTimeout = 5 * time.Minute

// desiredRelease is the merged spec of all Addons that target one Helm release. Each of them
// arrives at the same one.
type desiredRelease struct {
	// members are in order of rank.
	members []scope.Addon
	// lead chooses the chart. It is nil where only inputs are wanted.
	lead    scope.Addon
	release helm.Release
	inputs  *inputs.Inputs
	// access changes when a download that failed deserves another try at once.
	access string
}

// desiredReleaseOf merges an Addon with its sharers.
func (c *Controller) desiredReleaseOf(ctx context.Context, a scope.Addon, sharers []scope.Addon, t *target, site *catalog.Catalog) (*desiredRelease, error) {
	w := &desiredRelease{inputs: inputs.New()}
	candidates := append(slices.Clone(sharers), a)
	slices.SortFunc(candidates, byRank)
	for _, member := range slices.Backward(candidates) {
		from := inputs.Sources{
			Host: c.hostReader(member), Target: t.Client, HostNamespace: member.HostNamespace(),
			Facts: t.facts, Trust: site.TrustBundle, BackupCA: c.backupCA(site),
		}
		gathered, err := inputs.Gather(ctx, from, member.Parameters())
		switch {
		case err == nil:
			w.inputs.Add(gathered)
			w.members = slices.Insert(w.members, 0, member)
		case member == a:
			return nil, blame(err)
		case member.Observation().Revision > 0:
			// Going on without it would take its settings out of the release.
			return nil, waiting("it shares its release with Addon %s: %s", member.GetName(), blame(err)).polled()
		}
	}

	w.release = releaseOf(w.members...)
	w.release.Values, w.release.Override = w.inputs.Values, w.inputs.Override
	w.release.Edits.ImageMirror = site.Mirror.Images
	if i := slices.IndexFunc(w.members, hasContent); i >= 0 {
		w.lead = w.members[i]
		access, refusal := c.content(ctx, w.lead, &site.CatalogSpec, &w.release)
		w.access = fmt.Sprint(access, refusal)
		w.inputs.Hidden = append(w.inputs.Hidden, access.Password)
	}
	return w, nil
}

func (c *Controller) backupCA(site *catalog.Catalog) func(context.Context) (string, error) {
	if site.Backups.CASecretName == "" {
		return nil
	}
	return func(ctx context.Context) (string, error) {
		return inputs.ReadKey(ctx, c.live, c.Namespace, infra.AddonSecretKey{Name: site.Backups.CASecretName, Key: "ca.crt"})
	}
}

// releaseOf holds what is needed to uninstall, which takes no inputs.
func releaseOf(members ...scope.Addon) helm.Release {
	first := members[0].Parameters()
	r := helm.Release{Name: first.ReleaseName, Namespace: first.Namespace}
	var keep []string
	for _, member := range members {
		p := member.Parameters()
		keep = append(keep, p.KeepOnRemoval...)
		if p.Timeout != nil {
			r.Timeout = max(r.Timeout, p.Timeout.Duration)
		}
	}
	if r.Timeout == 0 {
		r.Timeout = defaultTimeout
	}
	slices.Sort(keep)
	r.Edits = manifest.Edits{Keep: slices.Compact(keep)}
	return r
}

func ownerOf(r helm.Release) inputs.Owner {
	return inputs.Owner{Namespace: r.Namespace, Name: r.Name, Keeps: r.Edits.Keeps}
}

// blocker says what holds back an install or upgrade for these Addons, or "".
func blocker(peers []scope.Addon, running string, members ...scope.Addon) string {
	for _, member := range members {
		if least := member.Parameters().MinVersion; least != "" && !reached(running, least) {
			return "waiting for the control plane to run " + least
		}
		if unmet, _ := unmetDependency(member, peers); unmet != "" {
			return unmet
		}
	}
	return ""
}

func reached(running, least string) bool {
	have, haveErr := version.ParseGeneric(running)
	want, wantErr := version.ParseGeneric(least)
	return haveErr == nil && wantErr == nil && have.AtLeast(want)
}

func (w *desiredRelease) placeholder() bool {
	return w.lead != nil && w.lead.Parameters().Chart != nil && w.lead.Parameters().Chart.Placeholder
}

// mixedMIG reports whether the values give each size of MIG device its own resource.
func (w *desiredRelease) mixedMIG() bool {
	override := w.release.Override
	if w.lead != nil && w.lead.Parameters().Chart != nil {
		override = values.Unwrap(override, w.lead.Parameters().Chart.Name)
	}
	strategy, _, _ := unstructured.NestedString(values.Merge(w.release.Values, override), "mig", "strategy")
	return strategy == "mixed"
}
