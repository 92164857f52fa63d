package storage

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// pods runs a pod's command as a process, with its environment. A path at which
// a volume would be mounted is replaced by that volume's folder.
type pods struct {
	client.Client
	Folders
	programs string
}

func (p pods) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	pod := &corev1.Pod{}
	if err := p.Get(ctx, req.NamespacedName, pod); err != nil || pod.Status.Phase != corev1.PodPending || pod.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	before, ended := pod.DeepCopy(), &corev1.ContainerStateTerminated{}
	pod.Status.Phase = corev1.PodSucceeded
	if output, err := p.run(ctx, pod); err != nil {
		pod.Status.Phase, ended.ExitCode, ended.Message = corev1.PodFailed, 1, fmt.Sprintf("%s%v", output, err)
	}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: pod.Spec.Containers[0].Name, State: corev1.ContainerState{Terminated: ended}}}
	return reconcile.Result{}, client.IgnoreNotFound(p.Status().Patch(ctx, pod, client.MergeFrom(before)))
}

func (p pods) run(ctx context.Context, pod *corev1.Pod) (output []byte, err error) {
	scratch, err := os.MkdirTemp("", "pod")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	container, folders, mounted := pod.Spec.Containers[0], map[string]string{}, map[string]string{}
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			folders[volume.Name] = p.volume(pod.Namespace, claim.ClaimName)
		}
	}
	for _, mount := range container.VolumeMounts {
		mounted[mount.MountPath] = cmp.Or(folders[mount.Name], scratch)
	}

	command := exec.CommandContext(ctx, container.Command[0], container.Command[1:]...)
	command.Dir, command.Env = mounted[container.WorkingDir], []string{"PATH=" + p.programs + ":" + os.Getenv("PATH")}
	for _, variable := range container.Env {
		command.Env = append(command.Env, variable.Name+"="+cmp.Or(mounted[variable.Value], variable.Value))
	}
	for _, source := range container.EnvFrom {
		secret := &corev1.Secret{}
		if err := p.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: source.SecretRef.Name}, secret); err != nil {
			return nil, err
		}
		for name, value := range secret.Data {
			command.Env = append(command.Env, name+"="+string(value))
		}
	}
	return command.CombinedOutput()
}
