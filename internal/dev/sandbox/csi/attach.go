package csi

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
)

const (
	finalizer = "external-attacher/csi-kubevirt-io"
	// annotationNodeID remembers the VM for a detach that comes after its Node has gone.
	annotationNodeID = "csi.alpha.kubernetes.io/node-id"
)

// reconcileAttachment attaches or detaches a volume. An attach that has begun is
// finished even if it is no longer wanted, as a call to the driver would be.
func (c controller) reconcileAttachment(ctx context.Context, attachment *storagev1.VolumeAttachment) error {
	if attachment.DeletionTimestamp == nil && controllerutil.AddFinalizer(attachment, finalizer) {
		id, err := c.nodeID(ctx, attachment.Spec.NodeName)
		if err != nil {
			return err
		}
		metav1.SetMetaDataAnnotation(&attachment.ObjectMeta, annotationNodeID, id)
		return c.tenant.Update(ctx, attachment)
	}
	if c.stalled() {
		return nil
	}
	namespace, name, _ := strings.Cut(attachment.Annotations[annotationNodeID], "/")
	persistent := &corev1.PersistentVolume{}
	if err := c.tenant.Get(ctx, client.ObjectKey{Name: *attachment.Spec.Source.PersistentVolumeName}, persistent); err != nil {
		return err
	}
	vm, volume := client.ObjectKey{Namespace: namespace, Name: name}, persistent.Spec.CSI.VolumeHandle

	if !attachment.Status.Attached {
		done, err := c.publish(ctx, vm, volume)
		if attachment.Status.Attached = done; done {
			return c.tenant.Status().Update(ctx, attachment)
		}
		if err == nil || attachment.DeletionTimestamp == nil {
			return err
		}
	}
	if attachment.DeletionTimestamp == nil {
		return nil
	}
	if done, err := c.unpublish(ctx, vm, volume); !done {
		return err
	}
	controllerutil.RemoveFinalizer(attachment, finalizer)
	return c.tenant.Update(ctx, attachment)
}

// nodeID finds a Node's VM as the driver does: by its provider ID and an annotation.
func (c controller) nodeID(ctx context.Context, name string) (string, error) {
	node := &corev1.Node{}
	if err := c.tenant.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
		return "", err
	}
	vm, ours := strings.CutPrefix(node.Spec.ProviderID, "kubevirt://")
	if !ours || node.Annotations["cluster.x-k8s.io/cluster-namespace"] != c.namespace {
		return "", fmt.Errorf("the Node %s does not say which VM of namespace %s it is", name, c.namespace)
	}
	return c.namespace + "/" + vm, nil
}

// publish refuses a volume that another instance lists, and is done once this one has it.
func (c controller) publish(ctx context.Context, key client.ObjectKey, volume string) (done bool, err error) {
	var instances virtv1.VirtualMachineInstanceList
	if err := c.host.List(ctx, &instances, client.InNamespace(key.Namespace)); err != nil {
		return false, err
	}
	for _, vmi := range instances.Items {
		switch phase, listed := kubevirt.VolumePhase(&vmi, volume); {
		case listed && vmi.Name != key.Name:
			return false, fmt.Errorf("volume %s is attached to VM %s", volume, vmi.Name)
		case listed:
			done = phase == virtv1.VolumeReady
		}
	}
	plugged, err := c.plugged(ctx, key, volume)
	if err != nil || plugged {
		return done && plugged, err
	}
	return false, kubevirt.Plug(ctx, c.host, key, volume)
}

// unpublish keeps a bug of the driver's releases, which Skerry must cope with:
// it reports success once the VM is gone, whatever its instance still holds.
func (c controller) unpublish(ctx context.Context, key client.ObjectKey, volume string) (done bool, err error) {
	plugged, err := c.plugged(ctx, key, volume)
	if err != nil {
		return apierrors.IsNotFound(err), err
	}
	if plugged {
		return false, kubevirt.Unplug(ctx, c.host, key, volume)
	}
	vmi := &virtv1.VirtualMachineInstance{}
	if err := c.host.Get(ctx, key, vmi); err != nil {
		return apierrors.IsNotFound(err), err
	}
	_, listed := kubevirt.VolumePhase(vmi, volume)
	return !listed, nil
}

func (c controller) plugged(ctx context.Context, key client.ObjectKey, volume string) (bool, error) {
	vm := &virtv1.VirtualMachine{}
	if err := c.host.Get(ctx, key, vm); err != nil {
		return false, err
	}
	return slices.ContainsFunc(vm.Spec.Template.Spec.Volumes, func(v virtv1.Volume) bool { return v.Name == volume }), nil
}
