package backups

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/backup"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/datastore"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/tenant"
)

const rehearsalTimeout = 30 * time.Minute

func wantsRehearsal(b *v1alpha1.ClusterBackup) bool {
	return b.Status.Phase == v1alpha1.PhaseCompleted && (b.Spec.Rehearse && b.Status.Rehearsal.Phase == "" || b.Status.Rehearsal.Phase == v1alpha1.PhaseRunning)
}

// scratch names a rehearsal's control plane. It is in the provider's namespace, so it takes none of the team's quota.
func (c controller) scratch(b *v1alpha1.ClusterBackup) *kamaji.TenantControlPlane {
	return &kamaji.TenantControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: names.Derive("rehearsal", string(b.UID))}}
}

func (c controller) advanceRehearsal(ctx context.Context, b *v1alpha1.ClusterBackup) error {
	r := &b.Status.Rehearsal
	r.Phase, r.Started = v1alpha1.PhaseRunning, cmp.Or(r.Started, new(metav1.NewTime(c.Clock.Now())))
	message, done, err := c.rehearse(ctx, b)
	if r.Message = message; err != nil {
		r.Message = err.Error()
	}
	if !done && !permanent(err) && c.Clock.Since(r.Started.Time) < rehearsalTimeout {
		return err
	}
	if err := c.cleanUp(ctx, b); err != nil {
		return err
	}
	if r.Phase = v1alpha1.PhaseFailed; done {
		r.Phase = v1alpha1.PhaseCompleted
	}
	return nil
}

func (c controller) rehearse(ctx context.Context, b *v1alpha1.ClusterBackup) (message string, done bool, err error) {
	h, err := c.hostOf(ctx, b.Namespace, b.Spec.ClusterRef)
	if err != nil {
		return "", false, err
	}
	tcp := c.scratch(b)
	if err := h.Live.Get(ctx, client.ObjectKeyFromObject(tcp), tcp); apierrors.IsNotFound(err) {
		return "a scratch control plane is being made", false, c.createScratch(ctx, h, b)
	} else if err != nil {
		return "", false, err
	}
	loaded := *tcp.Spec.ControlPlane.Deployment.Replicas > 0
	if !tcp.Settled() || tcp.DeletionTimestamp != nil {
		return "it waits for Kamaji to run the scratch control plane", false, nil
	}

	store, err := c.openStore(ctx, b.Namespace)
	if err != nil {
		return "", false, err
	}
	defer store.Close()
	m, err := store.ReadManifest(ctx, store.At(b.Spec.ClusterRef.Name, b.Name))
	if err != nil {
		return "", false, err
	}
	if !loaded {
		return "its API is starting", false, loadScratch(ctx, h, tcp, store, m)
	}
	count, err := compare(ctx, h, tcp, store, m)
	return fmt.Sprintf("a scratch control plane served all %d objects", count), err == nil, err
}

func (c controller) createScratch(ctx context.Context, h *host.Host, b *v1alpha1.ClusterBackup) error {
	site, err := catalog.Load(ctx, c.kube)
	if err != nil {
		return err
	}
	tcp := kamaji.Build(c.scratch(b).ObjectMeta, &infra.ControlPlaneParameters{Network: b.Status.Cluster.Network}, kamaji.Options{
		Version: b.Status.Cluster.Version, Asleep: true, Encryption: kamaji.EncryptionDone,
		DataStore: site.ControlPlanes.DataStore, ServiceType: corev1.ServiceTypeClusterIP, Registry: site.Mirror.Images,
	})
	// With one harmless controller, nothing acts on the objects.
	tcp.Spec.ControlPlane.Deployment.ExtraArgs.ControllerManager = []string{"--controllers=ttl"}
	return h.Live.Create(ctx, tcp)
}

// rehearsed leaves out webhooks, whose pods do not run, and which must not be called from here.
func rehearsed(visit backup.Visitor) backup.Visitor {
	return func(key string, value []byte) error {
		if folder, _, _ := strings.Cut(key, "/"); strings.HasSuffix(folder, "webhookconfigurations") {
			return nil
		}
		return visit(key, value)
	}
}

func loadScratch(ctx context.Context, h *host.Host, tcp *kamaji.TenantControlPlane, store *backup.Store, m *backup.Manifest) error {
	if err := h.Live.Create(ctx, kamaji.NewEncryptionSecret(tcp)); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	secrets, err := kamaji.ReadSecrets(ctx, h.Live, tcp)
	if err != nil {
		return err
	}
	schema, err := datastore.Open(ctx, h.Live, tcp)
	if err != nil {
		return err
	}
	defer schema.Close()
	rewrite := backup.Rewrite{From: m.SecretsKey, To: secretsKey(secrets)}
	if _, err := schema.Replace(ctx, func(put func(string, []byte) error) error {
		return store.ReadObjects(ctx, m.Location, m.Objects, rehearsed(rewrite.Onto(put)))
	}); err != nil {
		return err
	}
	return h.Live.Patch(ctx, tcp, client.RawPatch(client.Merge.Type(), []byte(`{"spec":{"controlPlane":{"deployment":{"replicas":1}}}}`)))
}

// apiServersOwn are the folders in which an API server itself replaces objects.
var apiServersOwn = map[string]bool{"ipaddresses": true, "flowschemas": true, "prioritylevelconfigurations": true, "apiregistration.k8s.io": true}

// compare fails unless the scratch API lists every object of the backup, which it must decode and decrypt for that.
func compare(ctx context.Context, h *host.Host, tcp *kamaji.TenantControlPlane, store *backup.Store, m *backup.Manifest) (count int, err error) {
	secrets := &corev1.SecretList{}
	if err := h.Live.List(ctx, secrets, client.InNamespace(tcp.Namespace), client.MatchingLabels{kamaji.LabelName: tcp.Name}); err != nil {
		return 0, err
	}
	pki := kamaji.ReadPKI(tcp, secrets.Items)
	if pki.Fault != nil {
		return 0, pki.Fault
	}
	missing := map[types.UID]string{}
	if err := store.ReadObjects(ctx, m.Location, m.Objects, rehearsed(backup.Rewrite{From: m.SecretsKey}.Onto(func(key string, value []byte) error {
		if folder, _, _ := strings.Cut(key, "/"); !apiServersOwn[folder] {
			missing[backup.UIDOf(value)] = key
		}
		return nil
	}))); err != nil {
		return 0, err
	}
	delete(missing, "")
	count = len(missing)
	if err := tenant.EachObject(ctx, &rest.Config{
		Host:            "https://" + tcp.Status.ControlPlaneEndpoint,
		TLSClientConfig: rest.TLSClientConfig{CAData: pki.Admin.CA, CertData: pki.Admin.Certificate, KeyData: pki.Admin.Key},
	}, func(object *metav1.PartialObjectMetadata) { delete(missing, object.UID) }); err != nil {
		return 0, fmt.Errorf("cannot read from the scratch control plane: %w", err)
	}
	if len(missing) > 0 {
		return 0, failf("a scratch control plane does not serve %d of the %d objects, such as %s", len(missing), count, slices.Min(slices.Collect(maps.Values(missing))))
	}
	return count, nil
}
