package gpudevice

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	clusterinfra "github.com/skerry-dev/skerry/apis/infra/cluster/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/test/apiserver"
	"github.com/skerry-dev/skerry/test/must"
)

const l40s = "nvidia.com/AD102GL_L40S"

// A rig is a host with the controllers of both scopes. They share no lock, so
// they race as two providers would.
type rig struct{ client.Client }

func start(t *testing.T) rig {
	log.SetLogger(logr.Discard())
	server := apiserver.Start(t, apiserver.Host)
	server.Config.QPS = -1
	mgr, options, err := setup.NewManager(t.Context(), server.Config, manager.Options{
		Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	must.Succeed(t, err)
	must.Succeed(t, errors.Join(Setup(mgr, options, scope.Namespaced), Setup(mgr, options, scope.Cluster)))
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(t.Context()) }()
	t.Cleanup(func() { must.Succeed(t, <-stopped) })

	kube, err := client.New(server.Config, client.Options{Scheme: host.NewScheme()})
	must.Succeed(t, err)
	must.Succeed(t, kube.Create(t.Context(), &virtv1.KubeVirt{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "kubevirt"}}))
	return rig{kube}
}

func eventually(ctx context.Context, check func() error) (last error) {
	_ = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	})
	return last
}

func newDevice(s scope.Scope, name, model string) scope.GPUDevice {
	device := s.GPUDevices.New()
	device.SetName(name)
	if admins, ok := device.(*clusterinfra.GPUDevice); ok {
		admins.Spec.TargetNamespace = "default"
	} else {
		device.SetNamespace("default")
	}
	device.Parameters().Model = model
	return device
}

// awaitReady waits for a Ready condition with that status and those words.
func (r rig) awaitReady(ctx context.Context, device scope.GPUDevice, status corev1.ConditionStatus, words string) error {
	return eventually(ctx, func() error {
		err := r.Get(ctx, client.ObjectKeyFromObject(device), device)
		if c := device.GetCondition(xpv2.TypeReady); err == nil && (c.Status != status || !strings.Contains(c.Message, words)) {
			return fmt.Errorf("%s has %+v", device.GetName(), c)
		}
		return err
	})
}

func (r rig) remove(ctx context.Context, device scope.GPUDevice) error {
	return errors.Join(r.Delete(ctx, device), eventually(ctx, func() error {
		if err := r.Get(ctx, client.ObjectKeyFromObject(device), device); !apierrors.IsNotFound(err) {
			return fmt.Errorf("%s is still there", device.GetName())
		}
		return nil
	}))
}

func (r rig) listed(ctx context.Context) (models []string) {
	if kubevirt, err := gpu.Find(ctx, r); err == nil && kubevirt.Spec.Configuration.PermittedHostDevices != nil {
		for _, d := range kubevirt.Spec.Configuration.PermittedHostDevices.PciHostDevices {
			models = append(models, d.ResourceName)
		}
	}
	slices.Sort(models)
	return models
}

func (r rig) awaitListed(t *testing.T, want ...string) {
	t.Helper()
	slices.Sort(want)
	must.Succeed(t, eventually(t.Context(), func() error {
		if got := r.listed(t.Context()); !slices.Equal(got, want) {
			return fmt.Errorf("KubeVirt permits %v, want %v", got, want)
		}
		return nil
	}))
}

// edit changes the list as `kubectl edit` does.
func (r rig) edit(ctx context.Context, change func([]virtv1.PciHostDevice) []virtv1.PciHostDevice) error {
	return eventually(ctx, func() error {
		kubevirt, err := gpu.Find(ctx, r)
		if err != nil {
			return err
		}
		section := &kubevirt.Spec.Configuration.PermittedHostDevices
		if *section == nil {
			*section = &virtv1.PermittedHostDevices{}
		}
		(*section).PciHostDevices = change((*section).PciHostDevices)
		return r.Update(ctx, kubevirt)
	})
}

func TestGPUDevices(t *testing.T) {
	if testing.Short() {
		t.Skip("starts an API server")
	}
	r := start(t)
	t.Run("a model outside the Catalog is not permitted", r.unknownModel)
	t.Run("an entry is counted, restored, and outlasts its last VM", r.lifeOfAnEntry)
	t.Run("twenty clusters beside an admin lose no entry", r.crowd)
}

func (r rig) unknownModel(t *testing.T) {
	ctx, device := t.Context(), newDevice(scope.Namespaced, "disk", "example.com/nvme")
	must.Succeed(t, r.Create(ctx, device))
	must.Succeed(t, r.awaitReady(ctx, device, corev1.ConditionFalse, "choose one of"))
	r.awaitListed(t)
	must.Succeed(t, r.remove(ctx, device))
}

func (r rig) lifeOfAnEntry(t *testing.T) {
	ctx, device := t.Context(), newDevice(scope.Namespaced, "one", l40s)
	must.Succeed(t, r.Create(ctx, device))
	must.Succeed(t, r.awaitReady(ctx, device, corev1.ConditionTrue, "lspci -nnk -d 10DE:26B9"))
	if report, err := gpu.HostReport(ctx, r); err != nil || len(report.Unoffered()) != 1 {
		t.Errorf("the advice is %q, %v", report.Unoffered(), err)
	}

	vmi := &virtv1.VirtualMachineInstance{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "desktop"}}
	vmi.Spec.Domain.Devices.GPUs = []virtv1.GPU{{Name: "gpu", DeviceName: l40s}}
	must.Succeed(t, r.Create(ctx, vmi))
	must.Succeed(t, r.Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "host"},
		Status:     corev1.NodeStatus{Allocatable: corev1.ResourceList{l40s: resource.MustParse("2")}},
	}))
	must.Succeed(t, eventually(ctx, func() error {
		err := r.Get(ctx, client.ObjectKeyFromObject(device), device)
		if count := device.Observation(); count.Total != 2 || count.Free != 2 || count.Queued != 1 {
			return fmt.Errorf("it counts %+v", count)
		}
		return err
	}))

	must.Succeed(t, r.edit(ctx, func([]virtv1.PciHostDevice) []virtv1.PciHostDevice { return nil }))
	r.awaitListed(t, l40s)

	// Once a second model has come and gone, a sweep has seen the first unheld.
	marker := newDevice(scope.Namespaced, "marker", "nvidia.com/GH100_H100_PCIE")
	must.Succeed(t, errors.Join(r.remove(ctx, device), r.Create(ctx, marker), r.awaitReady(ctx, marker, corev1.ConditionTrue, ""), r.remove(ctx, marker)))
	r.awaitListed(t, l40s)
	must.Succeed(t, r.Delete(ctx, vmi))
	r.awaitListed(t)
}

func (r rig) crowd(t *testing.T) {
	const clusters, rounds, edits = 20, 3, 30
	models := slices.Sorted(maps.Keys(catalog.Defaults().GPUs))
	group, ctx := errgroup.WithContext(t.Context())
	var admins []string
	group.Go(func() error {
		for i := range edits {
			device := virtv1.PciHostDevice{ResourceName: fmt.Sprint("example.com/nic", i), PCIVendorSelector: fmt.Sprintf("8086:%04d", i)}
			admins = append(admins, device.ResourceName)
			if err := r.edit(ctx, func(list []virtv1.PciHostDevice) []virtv1.PciHostDevice { return append(list, device) }); err != nil {
				return err
			}
		}
		return nil
	})
	last := make([]scope.GPUDevice, clusters)
	for c := range clusters {
		group.Go(func() error {
			for round := range rounds {
				// The last round leaves half of the models unheld.
				model := models[(c+round)%(len(models)-round*2)]
				device := newDevice([]scope.Scope{scope.Namespaced, scope.Cluster}[c%2], fmt.Sprintf("c%d-%d", c, round), model)
				err := errors.Join(r.Create(ctx, device), r.awaitReady(ctx, device, corev1.ConditionTrue, ""))
				if round > 0 {
					err = errors.Join(err, r.remove(ctx, last[c]))
				}
				if last[c] = device; err != nil {
					return err
				}
			}
			return nil
		})
	}
	must.Succeed(t, group.Wait())
	r.awaitListed(t, slices.Concat(admins, models[:len(models)/2])...)

	for _, device := range last {
		must.Succeed(t, r.Delete(t.Context(), device))
	}
	r.awaitListed(t, admins...)
}
