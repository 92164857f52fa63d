package backups

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/backup"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/controller/controlplane"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/host/volumes"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
)

// A cluster is a ControlPlane and its host.
type cluster struct {
	scope.ControlPlane
	host *host.Host
}

func (c cluster) onHost() string { return names.OnHost(c) }

func (c cluster) heldBy() string { return c.GetAnnotations()[controlplane.AnnotationRestore] }

func (c cluster) tenantControlPlane(ctx context.Context) (*kamaji.TenantControlPlane, error) {
	tcp := &kamaji.TenantControlPlane{}
	if err := c.host.Live.Get(ctx, client.ObjectKey{Namespace: c.GetNamespace(), Name: c.onHost()}, tcp); err != nil {
		return nil, fmt.Errorf("cannot read the TenantControlPlane: %w", err)
	}
	return tcp, nil
}

func (c controller) findCluster(ctx context.Context, namespace string, ref v1alpha1.ClusterReference) (cluster, error) {
	found, err := controlplane.Named(ctx, c.live, namespace, ref)
	switch {
	case err != nil:
		return cluster{}, err
	case len(found) == 0:
		return cluster{}, failf("spec.clusterRef: this namespace has no cluster %s whose control plane runs on Kamaji", ref.Name)
	case len(found) > 1:
		return cluster{}, failf("spec.clusterRef: clusters of several kinds are named %s: set kind", ref.Name)
	}
	h, err := c.Hosts.Connect(ctx, found[0])
	return cluster{found[0], h}, err
}

// hostOf returns the cluster's host, or the provider's own if the cluster is gone.
func (c controller) hostOf(ctx context.Context, namespace string, ref v1alpha1.ClusterReference) (*host.Host, error) {
	found, err := c.findCluster(ctx, namespace, ref)
	if _, gone := errors.AsType[failure](err); gone {
		return c.Hosts.Own()
	}
	return found.host, err
}

// crossplaneFields are in a composite's spec, and in no manifest.
var crossplaneFields = []string{
	"crossplane", "claimRef", "resourceRefs", "writeConnectionSecretToRef",
	"compositionRef", "compositionSelector", "compositionRevisionRef", "compositionRevisionSelector", "compositionUpdatePolicy",
}

// describe fills in what is needed to make the cluster again.
func (c controller) describe(ctx context.Context, of cluster, into *v1alpha1.BackedUpCluster) error {
	spec := of.Parameters()
	into.Version, into.Network = cmp.Or(of.Observation().Version, spec.Version), spec.Network
	if into.Hosts = slices.Clone(spec.FormerHosts); spec.Host != "" {
		into.Hosts = append(into.Hosts, infra.Hostname(spec.Host))
	}
	owner := metav1.GetControllerOf(of)
	if owner == nil || into.Kind == "" {
		return nil
	}
	composite := &unstructured.Unstructured{Object: map[string]any{"apiVersion": owner.APIVersion, "kind": owner.Kind}}
	if err := c.live.Get(ctx, client.ObjectKey{Namespace: of.GetNamespace(), Name: owner.Name}, composite); err != nil {
		return fmt.Errorf("cannot read the cluster's spec: %w", err)
	}
	for _, field := range crossplaneFields {
		unstructured.RemoveNestedField(composite.Object, "spec", field)
	}
	encoded, err := json.Marshal(composite.Object["spec"])
	into.Spec = &runtime.RawExtension{Raw: encoded}
	return err
}

// operation returns the work on volumes of a backup or a restore. It can clean up, and with equip also copy.
func (c controller) operation(h *host.Host, object client.Object) volumes.Operation {
	return volumes.Operation{Host: h.Live, UID: object.GetUID(), Namespace: object.GetNamespace(), Workspace: c.Namespace}
}

func (c controller) equip(ctx context.Context, op *volumes.Operation, store *backup.Store, v *backup.Volumes) error {
	site, err := catalog.Load(ctx, c.kube)
	if err != nil {
		return err
	}
	op.Image, op.SnapshotClass = site.MirrorImage(site.Images.Restic), site.Backups.SnapshotClass
	op.Env = map[string]string{
		"AWS_ACCESS_KEY_ID": store.AccessKey, "AWS_SECRET_ACCESS_KEY": store.SecretKey, "AWS_DEFAULT_REGION": store.Region,
		"RESTIC_PASSWORD": v.Password, "CA": string(store.CA),
	}
	return nil
}

// copiesAtOnce bounds the Jobs of one backup or restore.
const copiesAtOnce = 4

// forEach takes a step for the volumes in order, until limit of them wait. It returns what the first waits for.
func forEach(all []v1alpha1.BackedUpVolume, limit int, step func(v1alpha1.BackedUpVolume) (string, error)) (waits string, err error) {
	for _, volume := range all {
		reason, err := step(volume)
		if err != nil {
			return "", err
		}
		if waits = cmp.Or(waits, reason); reason != "" {
			if limit--; limit == 0 {
				break
			}
		}
	}
	return waits, nil
}

func secretsKey(secrets kamaji.Secrets) *backup.SecretsKey {
	if name, key := kamaji.EncryptionKey(secrets[kamaji.ComponentEncryption]); name != "" {
		return &backup.SecretsKey{Name: name, Key: key}
	}
	return nil
}

func ignore(string, []byte) error { return nil }
