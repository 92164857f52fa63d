// Package kubevirt stands in for KubeVirt, and for the kubelets of the host
// beneath it. It serves each VirtualMachine by starting a machine from the VM's
// own cloud-init, and refuses, defaults and reports as KubeVirt does.
//
// Three controllers follow the real chain: a VM has an instance, an instance
// has a launcher pod, and a launcher pod on a host has a guest. The real
// kube-scheduler picks the host. Where the real virt-api and virt-controller
// run, only virt-handler and the launcher are stood in for.
package kubevirt

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	virtv1 "kubevirt.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/hooks"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/network"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
)

// The kinds of machine.
const (
	Real      = "real"
	Simulated = "simulated"
)

// retryInterval is how often something that waits is looked at again.
const retryInterval = 500 * time.Millisecond

// configKey names the KubeVirt resource, which holds the host's settings.
var configKey = client.ObjectKey{Namespace: "kubevirt", Name: "kubevirt"}

// Options are what the stand-in needs of the sandbox.
type Options struct {
	// Dir holds each machine's disks and console.
	Dir string
	// Kind is the kind of machine for a VM that no annotation gives another.
	Kind  string
	Hosts []Host
	// HandlerOnly leaves admission and the controllers to the real programs.
	HandlerOnly bool

	// Cgroup names the cgroup of the real machines.
	Cgroup string
	// Registry, as host:port, is where real machines pull every image.
	Registry string
	// Release has a version's programs, or not.
	Release func(ctx context.Context, version string) (programs.Release, error)
}

// Setup declares the hosts, registers the webhooks and adds the controllers to
// mgr. It must run in the sandbox's network namespace, and c must read past the
// cache. When mgr stops, so do all machines.
func Setup(ctx context.Context, mgr ctrl.Manager, c client.Client, o Options) error {
	return setup(ctx, mgr, c, o, map[string]machine.Kind{
		Simulated: machine.Simulated{Claim: claim},
		Real: machine.Real{
			Cgroup: o.Cgroup, Registry: o.Registry, Resolver: network.Gateway, Attach: network.Attach,
			Programs: func(ctx context.Context, version string) (string, error) {
				release, err := o.Release(ctx, version)
				return release.Dir, err
			},
		},
	})
}

func claim(address netip.Addr) (release func() error, err error) {
	return func() error { return network.RemoveLocal(address) }, network.AddLocal(address)
}

// api is the host as the controllers see it: read from a cache, written directly.
type api struct {
	cache  client.Reader
	client client.Client
}

func setup(ctx context.Context, mgr ctrl.Manager, c client.Client, o Options, kinds map[string]machine.Kind) error {
	if err := install(ctx, c, o.Hosts); err != nil {
		return err
	}
	host := api{cache: mgr.GetCache(), client: c}
	guests := newGuests(o.Dir)
	port, err := serveConsoles(ctx, guests)
	if err != nil {
		return err
	}
	err = errors.Join(
		hooks.Serve(ctx, mgr.GetConfig(), hooks.Hook{
			Name: "placement.sandbox.skerry.dev", Resource: "pods", Operation: admissionv1.Create, Labels: launcherLabels, Mutating: true, Handler: placement{host},
		}),
		mgr.Add(guests),
		hostController{api: host, kubeletPort: port}.setup(mgr),
		kubelet{api: host, guests: guests, kinds: kinds, defaultKind: o.Kind}.setup(mgr),
	)
	if o.HandlerOnly {
		return errors.Join(err, virtHandler{host}.setup(mgr))
	}
	group := virtv1.GroupVersion.Group
	return errors.Join(err, vmController{host}.setup(mgr), instanceController{host}.setup(mgr), hooks.Serve(ctx, mgr.GetConfig(),
		hooks.Hook{Name: "virtualmachines-mutator.kubevirt.io", Group: group, Resource: "virtualmachines", Mutating: true, Handler: defaulter{}},
		hooks.Hook{Name: "virtualmachine-validator.kubevirt.io", Group: group, Resource: "virtualmachines", Handler: validator{c}},
		hooks.Hook{Name: "virt-launcher-eviction-interceptor.kubevirt.io", Resource: "pods/eviction", Handler: evictionGuard{c}},
	))
}

// install creates what the admin of a host would have.
func install(ctx context.Context, c client.Client, hosts []Host) error {
	config := &virtv1.KubeVirt{ObjectMeta: metav1.ObjectMeta{Namespace: configKey.Namespace, Name: configKey.Name}}
	config.Spec.Configuration.DeveloperConfiguration = &virtv1.DeveloperConfiguration{FeatureGates: []string{"HotplugVolumes"}}
	objects := []client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: configKey.Namespace}}, config}
	for _, host := range hosts {
		objects = append(objects, host.Node())
	}
	for _, object := range objects {
		if err := c.Create(ctx, object); err != nil {
			return fmt.Errorf("cannot create %T %s: %w", object, object.GetName(), err)
		}
	}
	now := metav1.Now()
	config.Status = virtv1.KubeVirtStatus{
		Phase: virtv1.KubeVirtPhaseDeployed, ObservedKubeVirtVersion: "stand-in", DefaultArchitecture: runtime.GOARCH,
		Conditions: []virtv1.KubeVirtCondition{{Type: virtv1.KubeVirtConditionAvailable, Status: corev1.ConditionTrue, LastProbeTime: now, LastTransitionTime: now}},
	}
	if err := c.Status().Update(ctx, config); err != nil {
		return fmt.Errorf("cannot mark KubeVirt deployed: %w", err)
	}
	return nil
}

// settings returns KubeVirt's configuration.
func settings(ctx context.Context, reader client.Reader) (virtv1.KubeVirtConfiguration, error) {
	config := &virtv1.KubeVirt{}
	err := reader.Get(ctx, configKey, config)
	return config.Spec.Configuration, client.IgnoreNotFound(err)
}

func controllerOptions() controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: 8,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](20*time.Millisecond, 2*time.Second),
	}
}

// outcome keeps out of the log the errors that only mean a stale cache.
func outcome(again time.Duration, err error) (ctrl.Result, error) {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) {
		return ctrl.Result{RequeueAfter: retryInterval}, nil
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: again}, nil
}
