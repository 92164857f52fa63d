package helm

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/postrenderer"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/helm/manifest"
)

type postRenderFunc func(*bytes.Buffer) (*bytes.Buffer, error)

func (f postRenderFunc) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) { return f(rendered) }

// postRenderer runs at the one point where the chart is known to render and Helm
// has changed nothing yet. It edits the objects and readies the cluster for them.
func (s *session) postRenderer(ctx context.Context, b bundle, revision int) postrenderer.PostRenderer {
	return postRenderFunc(func(rendered *bytes.Buffer) (_ *bytes.Buffer, failure error) {
		defer func() { s.renderErr = failure }()
		objects, err := manifest.Decode(rendered.Bytes())
		if err != nil {
			return nil, fmt.Errorf("cannot read the rendered objects: %w", err)
		}
		objects = append(objects, b.manifests...)
		for _, o := range objects {
			s.want.Edits.Apply(o)
		}
		// By now Helm has dropped the subcharts that are switched off.
		bundled, err := bundledCRDs(b.chart)
		if err != nil {
			return nil, err
		}
		if revision > 1 {
			if err := s.migrate(ctx, slices.Concat(objects, bundled)); err != nil {
				return nil, err
			}
			if err := s.rehearse(ctx, objects, bundled); err != nil {
				return nil, err
			}
		} else {
			bundled = nil // Helm has just installed them.
		}
		if err := s.establish(ctx, objects, bundled); err != nil {
			return nil, err
		}
		return manifest.Encode(objects)
	})
}

// rehearse applies the objects as a dry run, so that one that the API server
// refuses stops the upgrade before it has changed any. It then deletes the Jobs
// that have changed, since a Job can only be made anew.
func (s *session) rehearse(ctx context.Context, objects, bundled []*manifest.Object) error {
	// A hook or a new CRD may be what makes an object valid.
	hooked := slices.ContainsFunc(objects, func(o *manifest.Object) bool {
		return strings.Contains(o.GetAnnotations()[manifest.HookAnnotation], "pre-upgrade")
	})
	defined := definedKinds(slices.Concat(objects, bundled))

	var changedJobs []*manifest.Object
	for _, o := range objects {
		if _, custom := defined[o.GroupVersionKind().GroupKind()]; custom || manifest.IsHook(o) {
			continue
		}
		trial := s.owned(o)
		err := s.apply(ctx, trial, client.ForceOwnership, client.DryRunAll)
		immutable := kerrors.IsInvalid(err) && strings.Contains(err.Error(), "field is immutable")
		switch {
		case immutable && manifest.IsJob(o):
			changedJobs = append(changedJobs, trial)
		case malformed(err) || (kerrors.IsInvalid(err) && (!immutable || !hooked)):
			return fmt.Errorf("the cluster refuses %s: %w", manifest.Name(o), err)
		}
	}
	return s.deleteJobs(ctx, changedJobs)
}

// malformed tells an unknown field or a wrong type, which server-side apply
// reports as an internal error.
func malformed(err error) bool {
	return err != nil && strings.Contains(err.Error(), "failed to create typed patch object")
}

func (s *session) deleteJobs(ctx context.Context, jobs []*manifest.Object) error {
	for _, job := range jobs {
		live, err := s.read(ctx, part{Object: job}.reference(), s.want.Namespace)
		if err == nil && live != nil && manifest.Owned(live.GetAnnotations(), s.want.Namespace, s.want.Name) {
			err = s.Client.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground))
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cannot replace %s: %w", manifest.Name(job), err)
		}
	}
	return nil
}

// owned returns a copy of o as Helm would apply it.
func (s *session) owned(o *manifest.Object) *manifest.Object {
	o = o.DeepCopy()
	manifest.Own(o, s.want.Namespace, s.want.Name)
	return o
}

// apply applies o server-side, and leaves the server's answer in it.
func (s *session) apply(ctx context.Context, o *manifest.Object, opts ...client.ApplyOption) error {
	namespaced, err := s.Client.IsObjectNamespaced(o)
	if err != nil {
		return err
	}
	if !namespaced {
		o.SetNamespace("")
	} else if o.GetNamespace() == "" {
		o.SetNamespace(s.want.Namespace)
	}
	return s.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(o), append(opts, client.FieldOwner(FieldManager))...)
}
