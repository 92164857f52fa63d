package crossplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	xpextv1 "github.com/crossplane/crossplane/apis/v2/apiextensions/v1"
	pkgv1 "github.com/crossplane/crossplane/apis/v2/pkg/v1"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/hostchart"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/xpkg"
)

var release = xpkg.Release{Registry: control.Registry + "/skerry", Version: "v0.0.1"}

const packageObject = `
apiVersion: pkg.crossplane.io/v1
kind: %s
metadata: {name: %s}
spec: {package: %q, skipDependencyResolution: %t}
`

// Skerry says which Skerry to install.
type Skerry struct {
	// Source is its source tree, and Bin the folder of its programs.
	Source, Bin string
	// Without lists the last parts of the names of packages to leave out, such as ml.
	Without       []string
	Providers     int
	ProviderFlags []string
}

// AddToScheme registers the kinds that an Installation's client needs.
func AddToScheme(s *runtime.Scheme) error {
	return errors.Join(pkgv1.AddToScheme(s), xpextv1.AddToScheme(s))
}

// Install applies Skerry's chart, installs its packages from the sandbox's
// registry, and waits until its kinds are served.
func (i Installation) Install(ctx context.Context, s Skerry) error {
	packages, err := xpkg.PublishDefinitions(os.DirFS(s.Source), release)
	if err != nil {
		return err
	}
	packages = slices.DeleteFunc(packages, func(p xpkg.Package) bool {
		return slices.Contains(s.Without, p.Folder[strings.LastIndex(p.Folder, "-")+1:])
	})
	chart, err := hostchart.Render(s.Source, Namespace, map[string]any{"registry": release.Registry, "hostAddons": true})
	if err != nil {
		return err
	}
	if err := kube.Apply(ctx, i.Client, chart...); err != nil {
		return err
	}
	// Programs come first: a Configuration that misses a dependency backs off.
	for _, programs := range []bool{true, false} {
		group, ctx := errgroup.WithContext(ctx)
		for n, p := range packages {
			if p.HasProgram() == programs {
				group.Go(func() error { return i.install(ctx, s, p, n) })
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return kube.Retry(ctx, "Skerry's kinds", func() error { return i.definitionsServed(ctx) })
}

func (i Installation) install(ctx context.Context, s Skerry, p xpkg.Package, n int) error {
	// OVHcloud's provider would have to come from the internet.
	alone := strings.HasSuffix(p.Folder, "-ovh")
	if err := kube.ApplyYAML(ctx, i.Client, fmt.Sprintf(packageObject, p.Kind, release.ObjectName(p), release.Reference(p), alone)); err != nil {
		return err
	}
	switch p.Kind {
	case xpkg.KindProvider:
		return i.runProvider(ctx, s, p)
	case xpkg.KindFunction:
		return i.runFunction(ctx, s, p, n)
	default:
		_, err := i.waitHealthy(ctx, p, &pkgv1.ConfigurationRevisionList{})
		return err
	}
}

// waitRevision returns the revision that the package manager makes of a package.
func (i Installation) waitRevision(ctx context.Context, p xpkg.Package, list pkgv1.PackageRevisionList, check func(pkgv1.PackageRevision) error) (revision pkgv1.PackageRevision, err error) {
	err = kube.Retry(ctx, "package "+p.Name, func() error {
		if err := i.Client.List(ctx, list, client.MatchingLabels{pkgv1.LabelParentPackage: release.ObjectName(p)}); err != nil {
			return err
		}
		for _, revision = range list.GetRevisions() {
			return check(revision)
		}
		return errors.New("it has no revision")
	})
	return revision, err
}

func (i Installation) waitHealthy(ctx context.Context, p xpkg.Package, list pkgv1.PackageRevisionList) (pkgv1.PackageRevision, error) {
	return i.waitRevision(ctx, p, list, func(revision pkgv1.PackageRevision) error {
		if health := revision.GetCondition(pkgv1.TypeRevisionHealthy); health.Status != corev1.ConditionTrue {
			return fmt.Errorf("it is not healthy: %s", health.Message)
		}
		return nil
	})
}

func (i Installation) definitionsServed(ctx context.Context) error {
	var definitions xpextv1.CompositeResourceDefinitionList
	if err := i.Client.List(ctx, &definitions); err != nil {
		return err
	}
	for _, d := range definitions.Items {
		if d.Status.GetCondition(xpextv1.TypeEstablished).Status != corev1.ConditionTrue ||
			d.OffersClaim() && d.Status.GetCondition(xpextv1.TypeOffered).Status != corev1.ConditionTrue {
			return fmt.Errorf("%s is not established", d.Name)
		}
	}
	return nil
}
