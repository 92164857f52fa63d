package kamaji

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	api "github.com/skerry-dev/skerry/internal/host/kamaji"
)

// A revision is the API server that plays all the pods of one template.
type revision struct {
	kube.ControlPlane
	name       string
	containers []corev1.Container
	readyPID   int
	// konnectivity is the folder of the tunnel's programs, if it has a tunnel.
	konnectivity string
	// egress stands in for the tunnel otherwise.
	egress io.Closer
}

// revisionOf returns the revision that plays a pod, and starts it if need be.
func (k *kubelet) revisionOf(ctx context.Context, key client.ObjectKey, running revisions, pod *corev1.Pod) (*revision, error) {
	hash := templateHash(pod)
	if rev, ok := running[hash]; ok {
		return rev, nil
	}
	tcp := &api.TenantControlPlane{}
	if err := k.live.Get(ctx, key, tcp); err != nil || !tcp.DeletionTimestamp.IsZero() {
		return nil, errors.Join(err, errors.New("the control plane has lost its access to the DataStore"))
	}
	rev := &revision{name: processes(key, "apiserver", hash), containers: pod.Spec.DeepCopy().Containers}
	rev.Dir = filepath.Join(k.Dir, key.Namespace, key.Name, hash)

	image := rev.containers[apiServer].Image
	var err error
	if rev.Release, err = k.Releases.Find(image[strings.LastIndex(image, ":")+1:]); err != nil {
		return nil, fmt.Errorf("cannot pull %s: %w", image, err)
	}
	if rev.Credentials, err = k.mount(ctx, key); err != nil {
		return nil, err
	}
	address, err := k.addresses.Take()
	if err != nil {
		return nil, err
	}
	rev.Listen, err = netip.ParseAddrPort(address.String() + ":" + strconv.Itoa(int(tcp.Spec.NetworkProfile.Port)))
	if err == nil {
		err = rev.Write()
	}
	if err == nil {
		err = k.mountVolumes(ctx, rev, pod)
	}
	var tunnelFlags []string
	if err == nil {
		tunnelFlags, err = k.startTunnel(ctx, key, rev)
	}
	if err != nil {
		k.addresses.Release(address)
		return nil, err
	}
	server := rev.APIServer(rev.name, append(rev.args(apiServer), tunnelFlags...)...)
	server.Env = append(server.Env, "SSL_CERT_DIR="+k.Trusted)
	server.Changed = func() { go func() { k.wake <- event.TypedGenericEvent[client.ObjectKey]{Object: key} }() }
	k.Processes.Ensure(server)
	running[hash] = rev
	return rev, nil
}

func (k *kubelet) mount(ctx context.Context, key client.ObjectKey) (c kube.Credentials, err error) {
	for source, into := range map[keyPair]*pki.Pair{
		caPair: &c.CA, serverPair: &c.Server, kubeletClientPair: &c.KubeletClient,
		frontProxyCAPair: &c.FrontProxyCA, frontProxyClientPair: &c.FrontProxyClient, accountsPair: &c.Accounts,
	} {
		secret := &corev1.Secret{}
		if err := k.live.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: key.Name + "-" + source.component}, secret); err != nil {
			return c, fmt.Errorf("cannot mount a Secret: %w", err)
		}
		*into = source.read(secret.Data)
	}
	return c, nil
}

// mountVolumes saves the API server's further volumes, and points its flags at them.
func (k *kubelet) mountVolumes(ctx context.Context, rev *revision, pod *corev1.Pod) error {
	container := &rev.containers[apiServer]
	for _, mount := range container.VolumeMounts {
		files, err := k.filesOf(ctx, pod, mount.Name)
		if err != nil {
			return fmt.Errorf("cannot mount volume %s: %w", mount.Name, err)
		}
		for name, data := range files {
			if err := os.WriteFile(rev.File(mount.Name+"-"+name), data, 0o600); err != nil {
				return err
			}
		}
		for i, arg := range container.Args {
			container.Args[i] = strings.Replace(arg, "="+mount.MountPath+"/", "="+rev.File(mount.Name+"-"), 1)
		}
	}
	return nil
}

func (k *kubelet) filesOf(ctx context.Context, pod *corev1.Pod, volume string) (map[string][]byte, error) {
	for _, v := range pod.Spec.Volumes {
		switch {
		case v.Name != volume:
		case v.Projected != nil:
			return nil, nil // The pod's token for the host, which an API server does not use.
		case v.Secret != nil:
			secret := &corev1.Secret{}
			err := k.live.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: v.Secret.SecretName}, secret)
			return secret.Data, err
		case v.ConfigMap != nil:
			config, files := &corev1.ConfigMap{}, map[string][]byte{}
			err := k.live.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: v.ConfigMap.Name}, config)
			for name, text := range config.Data {
				files[name] = []byte(text)
			}
			return files, err
		}
	}
	return nil, errors.New("the pod has no such Secret or ConfigMap")
}

// lead runs the controllers beside one revision, as their leases would.
func (k *kubelet) lead(key client.ObjectKey, rev *revision) {
	k.Processes.Ensure(rev.ControllerManager(processes(key, "controller-manager"), rev.args(controllerManager)...))
	k.Processes.Ensure(rev.Scheduler(processes(key, "scheduler"), rev.args(scheduler)...))
	if rev.konnectivity != "" {
		k.Processes.Ensure(rev.agent(key))
	}
}

// args are a container's, as a kubelet hands them over.
func (rev *revision) args(container int) []string {
	var args []string
	for _, arg := range rev.containers[container].Args {
		args = append(args, strings.ReplaceAll(arg, "$$", "$"))
	}
	return args
}

func (rev *revision) podStatus(ready bool) corev1.PodStatus {
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse}
	if ready {
		condition.Status = corev1.ConditionTrue
	}
	var containers []corev1.ContainerStatus
	for _, c := range rev.containers {
		containers = append(containers, corev1.ContainerStatus{Name: c.Name, Image: c.Image, Ready: ready, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}})
	}
	address := rev.Listen.Addr().String()
	return corev1.PodStatus{
		ContainerStatuses: containers,
		Phase:             corev1.PodRunning, PodIP: address, PodIPs: []corev1.PodIP{{IP: address}}, Conditions: []corev1.PodCondition{condition},
	}
}
