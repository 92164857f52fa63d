package volumes

import (
	"context"
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/names"
)

// A volume is a device, or a folder with the file disk.img. Both are saved as
// /disk.img, so that either restores onto the other.
const (
	trustScript = `set -eu
[ -z "${CA:-}" ] || { printf %s "$CA" >"$TMPDIR/ca.pem" && export RESTIC_CACERT="$TMPDIR/ca.pem"; }
`
	saveScript = trustScript + `restic cat config >/dev/null 2>&1 || restic init --quiet
restic unlock --quiet
if [ -n "${DEVICE:-}" ]; then
	restic backup --quiet --host skerry --tag "$TAG" --stdin --stdin-filename disk.img <"$DEVICE"
else
	restic backup --quiet --host skerry --tag "$TAG" --exclude "$PWD/lost+found" .
fi
restic dump --tag "$TAG" latest / >/dev/null
# A restore may hold a lock, and the next backup prunes as well.
[ $# -eq 0 ] || restic forget --quiet --group-by '' --prune "$@" || true
`
	loadScript = trustScript + `if [ -n "${DEVICE:-}" ]; then
	restic dump --retry-lock 30m --tag "$TAG" latest /disk.img 1<>"$DEVICE"
else
	restic restore --quiet --retry-lock 30m --tag "$TAG" --sparse --target . latest
fi
`
)

// qemuUser owns the disks that CDI makes.
const qemuUser = 107

func (o Operation) runRestic(ctx context.Context, volume, repository, tag, script string, args ...string) (waits string, err error) {
	credentials := &corev1.Secret{ObjectMeta: o.meta(o.Workspace, names.Derive("restic", string(o.UID))), StringData: o.Env}
	claim := &corev1.PersistentVolumeClaim{}
	if err := o.ensure(ctx, credentials); err != nil {
		return "", fmt.Errorf("cannot store restic's credentials: %w", err)
	}
	if err := o.Host.Get(ctx, client.ObjectKey{Namespace: o.Workspace, Name: o.NameOf(volume)}, claim); err != nil {
		return "", fmt.Errorf("cannot read the copy of volume %s: %w", volume, err)
	}
	job := o.job(claim, corev1.Container{
		Command: append([]string{"sh", "-c", script, "sh"}, args...),
		Env:     []corev1.EnvVar{{Name: "RESTIC_REPOSITORY", Value: repository}, {Name: "TAG", Value: tag}},
		EnvFrom: []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: credentials.Name}}}},
	})
	if err := o.ensure(ctx, job); err != nil {
		return "", fmt.Errorf("cannot start restic for volume %s: %w", volume, err)
	}
	for _, c := range job.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			return "", nil
		case c.Type == batchv1.JobFailed:
			return "", fmt.Errorf("%w: restic failed on %s: %s", ErrFailed, volume, o.lastWords(ctx, job, c.Message))
		}
	}
	return "restic is copying volume " + volume, nil
}

func (o Operation) job(claim *corev1.PersistentVolumeClaim, restic corev1.Container) *batchv1.Job {
	const scratch, folder, device = "/scratch", "/volume", "/dev/volume"
	restic.Name, restic.Image, restic.TerminationMessagePolicy = "restic", o.Image, corev1.TerminationMessageFallbackToLogsOnError
	restic.Env = append(restic.Env, corev1.EnvVar{Name: "TMPDIR", Value: scratch}, corev1.EnvVar{Name: "RESTIC_CACHE_DIR", Value: scratch})
	restic.VolumeMounts = []corev1.VolumeMount{{Name: "scratch", MountPath: scratch}}
	restic.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("250m"), corev1.ResourceMemory: resource.MustParse("256Mi")}
	restic.SecurityContext = &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	if ptr.Deref(claim.Spec.VolumeMode, "") == corev1.PersistentVolumeBlock {
		restic.VolumeDevices = []corev1.VolumeDevice{{Name: "volume", DevicePath: device}}
		restic.Env = append(restic.Env, corev1.EnvVar{Name: "DEVICE", Value: device})
	} else {
		restic.VolumeMounts, restic.WorkingDir = append(restic.VolumeMounts, corev1.VolumeMount{Name: "volume", MountPath: folder}), folder
	}

	user, meta := new(int64(qemuUser)), o.meta(o.Workspace, claim.Name)
	job := &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{BackoffLimit: new(int32(2))}}
	job.Spec.Template.Labels = meta.Labels
	job.Spec.Template.Spec = corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, AutomountServiceAccountToken: new(false), Containers: []corev1.Container{restic},
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: user, RunAsGroup: user, FSGroup: user,
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Volumes: []corev1.Volume{
			{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			{Name: "volume", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}},
		},
	}
	return job
}

// lastWords returns the end of the log of one of a Job's failed pods.
func (o Operation) lastWords(ctx context.Context, job *batchv1.Job, otherwise string) string {
	pods := &corev1.PodList{}
	_ = o.Host.List(ctx, pods, client.InNamespace(job.Namespace), client.MatchingLabels{batchv1.JobNameLabel: job.Name})
	for _, pod := range pods.Items {
		for _, container := range pod.Status.ContainerStatuses {
			if ended := container.State.Terminated; ended != nil && ended.Message != "" {
				words := strings.Join(strings.Fields(ended.Message), " ")
				return words[max(0, len(words)-400):]
			}
		}
	}
	return otherwise
}
