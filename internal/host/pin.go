package host

import (
	"context"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
)

// AnnotationHost, on a ControlPlane, holds the ID of the host that it was made on.
// The cluster's resources stay there, wherever their provider config later leads.
const AnnotationHost = "skerry.dev/host"

// ownID is not a UID, so that a host that is restored as a whole is still its own.
const ownID = "own"

// ID tells hosts apart. That of a separate one is the UID of its kube-system namespace.
func (h *Host) ID(ctx context.Context) (string, error) {
	if !h.Separate {
		return ownID, nil
	}
	if id := h.id.Load(); id != nil {
		return *id, nil
	}
	namespace := &corev1.Namespace{}
	if err := h.Live.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, namespace); err != nil {
		return "", fmt.Errorf("cannot identify the host: %w", err)
	}
	h.id.Store(new(string(namespace.UID)))
	return string(namespace.UID), nil
}

// pinnedHost returns the ID of the host that a resource's cluster was made on, or "".
func pinnedHost(ctx context.Context, kube client.Reader, managed resource.Managed) (string, error) {
	s, key := scope.Namespaced, client.ObjectKey{}
	switch cluster := managed.GetLabels()[names.LabelCluster]; {
	case scope.LinkOf(managed) != nil:
		if key = scope.ControlPlaneKey(managed); key.Name == "" {
			return "", nil
		}
		if key.Namespace == "" {
			s = scope.Cluster
		}
		cp, err := s.ControlPlanes.Get(ctx, kube, key)
		return cp.GetAnnotations()[AnnotationHost], client.IgnoreNotFound(err)
	case isGPUDevice(managed) && cluster != "" && managed.GetNamespace() != "":
		siblings, err := s.ControlPlanes.List(ctx, kube, client.InNamespace(managed.GetNamespace()),
			client.MatchingLabels{names.LabelCluster: cluster, names.LabelClusterKind: managed.GetLabels()[names.LabelClusterKind]})
		if len(siblings) == 0 {
			return "", err
		}
		return siblings[0].GetAnnotations()[AnnotationHost], nil
	}
	return managed.GetAnnotations()[AnnotationHost], nil
}

func isGPUDevice(managed resource.Managed) bool {
	_, is := managed.(scope.GPUDevice)
	return is
}
