package addon

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/helm"
	"github.com/skerry-dev/skerry/internal/helm/inputs"
	"github.com/skerry-dev/skerry/internal/helm/source"
	"github.com/skerry-dev/skerry/internal/scope"
)

func hasContent(a scope.Addon) bool {
	return a.Parameters().Chart != nil || a.Parameters().Manifests != nil
}

// content says where a release comes from. The site's rules are checked when it
// is fetched, so that a stricter Catalog leaves a running release as it is.
func (c *Controller) content(ctx context.Context, a scope.Addon, site *catalogv1.CatalogSpec, into *helm.Release) (source.Access, error) {
	p := a.Parameters()
	site = c.offering(ctx, p, site)
	access, refusal := permit(a, site)
	if p.Chart != nil && p.Chart.CredentialsSecretName != "" {
		secret := &corev1.Secret{}
		key := client.ObjectKey{Namespace: a.HostNamespace(), Name: p.Chart.CredentialsSecretName}
		if err := inputs.ReadHost(ctx, c.hostReader(a), "Secret", key, secret); err != nil {
			refusal = err
		}
		access.Username, access.Password = oneLine(secret.Data["username"]), oneLine(secret.Data["password"])
		access.CA = string(secret.Data["ca.crt"])
	}

	var fetch func(context.Context) (helm.Content, error)
	switch {
	case p.Chart != nil:
		chart := source.Chart{Repository: p.Chart.Repository, Name: p.Chart.Name, Version: p.Chart.Version}
		into.Source, into.Untrusted = chart.String(), a.GetNamespace() != "" && (!inCatalog(p, site) || hasUserTemplates(into))
		fetch = func(ctx context.Context) (content helm.Content, err error) {
			content.Archive, err = c.charts.Chart(ctx, chart, access)
			return content, err
		}
	case p.Manifests.URL != "":
		file := *p.Manifests
		into.Source = file.URL + " " + file.SHA256
		fetch = func(ctx context.Context) (content helm.Content, err error) {
			content.Manifests, err = c.charts.File(ctx, file.URL, file.SHA256, access)
			return content, err
		}
	default:
		inline := []byte(p.Manifests.Inline)
		into.Source = fmt.Sprintf("%x", sha256.Sum256(inline))
		fetch = func(context.Context) (helm.Content, error) { return helm.Content{Manifests: inline}, nil }
	}
	if into.Fetch = fetch; refusal != nil {
		into.Fetch = func(context.Context) (helm.Content, error) { return helm.Content{}, refusal }
	}
	return access, refusal
}

// offering returns the Catalog at a revision that offers an Addon's source, if any does.
// A cluster whose wave has yet to come still has the sources of an earlier one.
func (c *Controller) offering(ctx context.Context, p *infra.AddonParameters, latest *catalogv1.CatalogSpec) *catalogv1.CatalogSpec {
	if inCatalog(p, latest) {
		return latest
	}
	revisions, _ := catalog.LoadRevisions(ctx, c.kube) // Without them the source is a team's, and trusted less.
	for i := range revisions {
		if earlier := &(&catalog.Catalog{CatalogSpec: *latest}).At(&revisions[i]).CatalogSpec; inCatalog(p, earlier) {
			return earlier
		}
	}
	return latest
}

// hasUserTemplates reports whether values may make even a trusted chart loop: charts
// count up to numbers in them, and run text in them as templates.
func hasUserTemplates(r *helm.Release) bool {
	return len(r.Override) > 0 || strings.Contains(fmt.Sprint(r.Values), "{{")
}

// oneLine drops the line ending that a Secret made from a file often has.
func oneLine(value []byte) string { return strings.TrimRight(string(value), "\r\n") }

// permit says how far an Addon's source is trusted. What the admin chose may be
// anywhere. What a team chose must be listed or, with no list, public.
func permit(a scope.Addon, site *catalogv1.CatalogSpec) (source.Access, error) {
	p := a.Parameters()
	var location string
	if p.Chart != nil {
		location = strings.TrimSuffix(p.Chart.Repository, "/") + "/" + p.Chart.Name
	} else {
		location = p.Manifests.URL
	}
	listed := slices.ContainsFunc(site.AllowedRepositories, func(prefix string) bool { return within(location, prefix) })
	switch {
	case location == "" || a.GetNamespace() == "" || listed || inCatalog(p, site):
		return source.Access{}, nil
	case len(site.AllowedRepositories) == 0:
		return source.Access{PublicOnly: true}, nil
	default:
		return source.Access{}, fmt.Errorf("%s is not in a repository that the Catalog allows: use %s, or ask an admin to add it to allowedRepositories",
			location, strings.Join(site.AllowedRepositories, ", "))
	}
}

func inCatalog(p *infra.AddonParameters, site *catalogv1.CatalogSpec) bool {
	for key, chart := range site.Charts {
		if p.Chart != nil && (p.Chart.Name == key || p.Chart.Name == chart.Name) &&
			(sameRepository(p.Chart.Repository, chart.Repository) || sameRepository(p.Chart.Repository, site.Mirror.Charts)) {
			return true
		}
		if p.Manifests != nil && offers(chart, p.Manifests.URL) {
			return true
		}
	}
	return false
}

func sameRepository(a, b string) bool {
	return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/")
}

func offers(chart catalogv1.Chart, manifests string) bool {
	at := func(version string) bool {
		return strings.ReplaceAll(chart.Manifests, "{version}", version) == manifests
	}
	for _, version := range chart.VersionByMinor {
		if at(version) {
			return true
		}
	}
	return at(chart.Version)
}

// within compares whole hosts and path segments, so that neither a longer host
// name nor ".." passes for the prefix.
func within(location, prefix string) bool {
	have, haveErr := url.Parse(location)
	want, wantErr := url.Parse(prefix)
	if haveErr != nil || wantErr != nil || have.Scheme != want.Scheme || !strings.EqualFold(have.Host, want.Host) {
		return false
	}
	return strings.HasPrefix(path.Clean("/"+have.Path)+"/", strings.TrimSuffix(want.Path, "/")+"/")
}
