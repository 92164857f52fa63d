package controlplane

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/scope"
)

const annotationIdentity = "skerry.dev/identity"

// An identity tells a cluster from another of the same name. It is an annotation
// of the ControlPlane, which outlives both its status and its TenantControlPlane.
type identity struct {
	DataStore string `json:"dataStore,omitempty"`
	Schema    string `json:"schema,omitempty"`
	CA        string `json:"ca,omitempty"`
	// CARotation is Kamaji's mark of the last rotation. A new CA without a new mark was not asked for.
	CARotation string `json:"caRotation,omitempty"`
	// Key names the key that encrypts Secrets.
	Key string `json:"key,omitempty"`
	// Interrupted names a restore that was cancelled after it had begun to replace the data.
	Interrupted string `json:"interrupted,omitempty"`
	// Cluster is the UID of the tenant's kube-system namespace, which is as old as its data.
	Cluster types.UID `json:"cluster,omitempty"`
	// Found is another such UID that the tenant last answered with. With it, a
	// loss stays known while the tenant does not answer.
	Found types.UID `json:"found,omitempty"`
}

func identityOf(cp scope.ControlPlane) (id identity, err error) {
	stored, recorded := cp.GetAnnotations()[annotationIdentity]
	if AwaitsFirstRestore(cp) {
		return identity{}, nil
	}
	if !recorded {
		// A release that recorded no identity still pinned the CA in the status.
		return identity{CA: cp.Observation().CACertHash}, nil
	}
	if err := json.Unmarshal([]byte(stored), &id); err != nil {
		return id, fmt.Errorf("cannot read the annotation %s (remove it to have it recorded again): %w", annotationIdentity, err)
	}
	return id, nil
}

// compare returns the identity to record, and says what is lost, if anything.
func (id identity) compare(s *snapshot) (next identity, loss string) {
	if s.tcp == nil || s.tcp.DeletionTimestamp != nil {
		// A kubeconfig outlives a ControlPlane that was composed again.
		if id.CA != "" || len(s.published) > 0 {
			id.CA = cmp.Or(id.CA, "unknown") // No later TenantControlPlane has that one.
			return id, "its TenantControlPlane was deleted, and with it the cluster's objects and its CA"
		}
		return id, ""
	}
	switch schema := s.tcp.Spec.DataStoreSchema; {
	case id.Interrupted != "":
		return id, "the ClusterRestore " + id.Interrupted + " was cancelled while it replaced the cluster's objects"
	case id.Key != "" && s.pki.EncryptionKey != id.Key:
		return id, "the key in Secret " + s.name + "-" + kamaji.ComponentEncryption + " was deleted or replaced, so none of the cluster's Secrets can be read"
	case id.Schema != "" && schema != id.Schema:
		return id, fmt.Sprintf("its TenantControlPlane uses the datastore schema %s, but the cluster's objects are in %s", schema, id.Schema)
	case id.CA != "" && s.pki.CAHash != "" && s.pki.CAHash != id.CA && (s.pki.CARotation == "" || s.pki.CARotation == id.CARotation):
		return id, "its CA in Secret " + s.tcp.Status.Certificates.CA.SecretName + " was deleted or replaced, so no node or kubeconfig is accepted"
	}

	// Kamaji moves the data along when the DataStore is changed.
	next = id
	next.DataStore, next.Schema = s.tcp.Spec.DataStore, s.tcp.Spec.DataStoreSchema
	next.Key = s.pki.EncryptionKey
	if s.pki.CAHash != "" {
		next.CA, next.CARotation = s.pki.CAHash, s.pki.CARotation
	}
	if s.polled != nil {
		if next.Cluster, next.Found = cmp.Or(id.Cluster, s.polled.ClusterUID), ""; s.polled.ClusterUID != next.Cluster {
			next.Found = s.polled.ClusterUID
		}
	}
	if next.Found != "" {
		return next, "the datastore no longer has the cluster's objects"
	}
	return next, ""
}

// checkIdentity sets what is to be recorded and what is lost. It is asked before
// the tenant is, and again after.
func (s *snapshot) checkIdentity(cp scope.ControlPlane, recorded identity) {
	next, loss := recorded.compare(s)
	// The token is another for each loss, so one that stays in a manifest accepts no later one.
	token := hashOf([]any{cp.GetUID(), next.Schema, next.CA, next.Cluster, loss})[:8]
	switch {
	case loss == "":
		s.identity, s.lost = next, ""
	case cp.GetAnnotations()[infra.AnnotationStartAnew] != token:
		s.identity = next
		s.lost = fmt.Sprintf("%s. Its VMs and volumes are kept. Restore a backup, or accept the loss: annotate the cluster with %s=%s", loss, infra.AnnotationStartAnew, token)
	case s.tcp == nil:
		s.identity, s.lost, s.startsAnew = identity{}, "", true
	case s.tcp.DeletionTimestamp != nil:
		s.identity, s.lost = next, "it starts anew once Kamaji has removed its TenantControlPlane"
	default:
		s.identity, _ = identity{}.compare(s)
		s.lost = ""
	}
}

// storeIdentity records the host at once, and the rest when the API has first run.
func (e *external) storeIdentity(ctx context.Context, cp scope.ControlPlane, s *snapshot) error {
	hostID, err := e.host.ID(ctx)
	if err != nil {
		return err
	}
	annotations := map[string]string{host.AnnotationHost: hostID}
	_, recorded := cp.GetAnnotations()[annotationIdentity]
	// The tenant's first answer is a moment away, and each write reconciles the composite.
	answerDue := s.nodesKnown && s.polled == nil
	if s.restore != "" {
		annotations[AnnotationRestore] = s.restore
	} else if started := s.tcp != nil && s.tcp.Status.Kubernetes.Version.Version != ""; recorded || s.lost != "" || s.startsAnew || started && !answerDue {
		encoded, err := json.Marshal(s.identity)
		if err != nil {
			return err
		}
		annotations[annotationIdentity] = string(encoded)
	}
	if s.startsAnew {
		// The old kubeconfig would otherwise count as a loss again.
		if err := remove(ctx, e.home.Live, s.published...); err != nil {
			return err
		}
	}
	return e.annotate(ctx, cp, annotations)
}

// annotate patches a copy, because the response would overwrite the status that is being set.
func (e *external) annotate(ctx context.Context, cp scope.ControlPlane, annotations map[string]string) error {
	before := cp.DeepCopyObject().(client.Object)
	if meta.AddAnnotations(cp, annotations); maps.Equal(before.GetAnnotations(), cp.GetAnnotations()) {
		return nil
	}
	if !meta.FinalizerExists(cp, managed.FinalizerName) {
		return nil // The write that adds the finalizer stores them.
	}
	stored := cp.DeepCopyObject().(client.Object)
	if err := e.kube.Patch(ctx, stored, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("cannot record the cluster's identity: %w", err)
	}
	cp.SetResourceVersion(stored.GetResourceVersion())
	return nil
}
