package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/helm/manifest"
)

// DriftAnnotation, set to "ignore" on a live object, leaves edits to it alone.
const DriftAnnotation = "skerry.dev/drift"

// A part is an object of a release.
type part struct {
	*manifest.Object
	// bundled is set for the crds folder. Several charts may bundle one CRD, so
	// only its absence is drift.
	bundled bool
}

// A reference names a part.
type reference struct {
	kind            schema.GroupVersionKind
	namespace, name string
	bundled         bool
	// rerun is set for a Job with manifest.RerunAnnotation.
	rerun bool
}

func (p part) reference() reference {
	kind := p.GroupVersionKind()
	kind = schema.GroupVersionKind{Group: clip(kind.Group), Version: clip(kind.Version), Kind: clip(kind.Kind)}
	rerun := manifest.IsJob(p.Object) && p.GetAnnotations()[manifest.RerunAnnotation] == "true"
	return reference{kind: kind, namespace: clip(p.GetNamespace()), name: clip(p.GetName()), bundled: p.bundled, rerun: rerun}
}

// runsOnce tells the kinds that must not be made again when they have gone.
func (r reference) runsOnce() bool {
	return r.kind.GroupKind().String() == "Job.batch"
}

// dueAgain reports whether a Job that asks to be rerun has failed, or has gone.
func (r reference) dueAgain(live client.Object) bool {
	return r.rerun && (live == nil || jobFailed(live))
}

// read returns the live object, or nil. It reads only the metadata of an object
// that has no health to check.
func (c Cluster) read(ctx context.Context, ref reference, defaultNamespace string) (client.Object, error) {
	var live client.Object = &metav1.PartialObjectMetadata{}
	if hasHealth(ref.kind.GroupKind()) {
		live = &manifest.Object{}
	}
	live.GetObjectKind().SetGroupVersionKind(ref.kind)
	key := client.ObjectKey{Namespace: ref.namespace, Name: ref.name}
	if key.Namespace == "" {
		key.Namespace = defaultNamespace
	}
	err := c.Client.Get(ctx, key, live)
	if kerrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil, nil
	}
	return live, err
}

// A fieldsDigest is a digest of the managed fields that we own in a release's
// objects. Whoever edits or removes a field takes it from its owner, so one that
// still matches proves that nothing has drifted. Unlike a diff, it needs neither
// a dry run nor whole objects.
type fieldsDigest struct{ sum string }

func (s *fieldsDigest) add(ref reference, live client.Object) {
	var fields string
	switch {
	case ref.runsOnce():
		return
	case live == nil:
		fields = "absent"
	case !ref.bundled && !ignored(live):
		for _, entry := range live.GetManagedFields() {
			if entry.Manager == FieldManager && entry.FieldsV1 != nil {
				fields += canonical(entry.FieldsV1.String())
			}
		}
	}
	s.sum = digest([]string{s.sum, fields})
}

// canonical orders JSON's keys. The API server lists port 80 before 443, and an
// object that has been decoded in full lists them the other way round.
func canonical(text string) string {
	var decoded any
	if json.Unmarshal([]byte(text), &decoded) != nil {
		return text
	}
	return digest(decoded)
}

func (s *fieldsDigest) String() string { return digest(s.sum) }

func ignored(live client.Object) bool {
	return live.GetAnnotations()[DriftAnnotation] == "ignore"
}

// repair applies the last revision's objects again and records their digest.
// It runs no hook and makes no revision.
func (s *session) repair(ctx context.Context) error {
	last, rel, err := s.openLast(ctx, s.want)
	if err != nil {
		return err
	}
	parts, err := partsOf(rel)
	if err != nil {
		return err
	}
	var applied fieldsDigest
	for _, p := range parts {
		live, err := s.restore(ctx, p)
		if err != nil {
			return fmt.Errorf("cannot repair %s: %w", manifest.Name(p.Object), err)
		}
		applied.add(p.reference(), live)
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.want.Namespace, Name: last.key.Name}}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, fieldsDigestAnnotation, applied.String())
	if err := s.Client.Patch(ctx, secret, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return fmt.Errorf("cannot record the release's managed fields: %w", err)
	}
	return nil
}

// restore puts one part back, and returns it as it then is. A CRD that was
// just deployed is taken as it is, since applying one is costly for the server.
func (s *session) restore(ctx context.Context, p part) (client.Object, error) {
	live, err := s.read(ctx, p.reference(), s.want.Namespace)
	if err == nil && p.reference().dueAgain(live) {
		return live, s.rerun(ctx, p.Object)
	}
	trusted := p.bundled || (s.deployed && manifest.IsCRD(p.Object))
	if err != nil || p.reference().runsOnce() || (live != nil && (trusted || ignored(live))) {
		return live, err
	}
	o := p.DeepCopy()
	if !p.bundled {
		manifest.Own(o, s.want.Namespace, s.want.Name)
	}
	err = s.apply(ctx, o)
	if kerrors.IsConflict(err) {
		for _, conflict := range conflictsIn(err) {
			leaveToController(o, conflict)
		}
		err = s.apply(ctx, o, client.ForceOwnership)
	}
	if err == nil && live == nil {
		err = s.awaitKinds(ctx, []*manifest.Object{o})
	}
	return o, err
}

// rerun replaces a Job. Its own back-off limit paces this.
func (s *session) rerun(ctx context.Context, job *manifest.Object) error {
	job = s.owned(job)
	job.SetNamespace(cmp.Or(job.GetNamespace(), s.want.Namespace))
	if err := s.deleteJobs(ctx, []*manifest.Object{job.DeepCopy()}); err != nil {
		return err
	}
	return s.apply(ctx, job)
}

// conflictsIn lists the fields that an apply would take from other managers.
func conflictsIn(err error) []metav1.StatusCause {
	var status kerrors.APIStatus
	if !kerrors.IsConflict(err) || !errors.As(err, &status) || status.Status().Details == nil {
		return nil
	}
	return status.Status().Details.Causes
}

// leaveToController removes a field from an object if a controller is meant to
// set it, such as an injected CA bundle. Taking it back would start an endless fight.
func leaveToController(o *manifest.Object, conflict metav1.StatusCause) {
	byKubernetes := strings.Contains(conflict.Message, `"kube-controller-manager"`) || strings.Contains(conflict.Message, `"clusterrole-aggregation-controller"`)
	if !byKubernetes && !strings.HasSuffix(conflict.Field, ".caBundle") {
		return
	}
	unstructured.RemoveNestedField(o.Object, strings.Split(conflict.Field, ".")[1:]...)
	webhooks, _ := o.Object["webhooks"].([]any)
	for _, item := range webhooks {
		if hook, ok := item.(map[string]any); ok && conflict.Field == fmt.Sprintf(".webhooks[name=%q].clientConfig.caBundle", hook["name"]) {
			unstructured.RemoveNestedField(hook, "clientConfig", "caBundle")
		}
	}
}
