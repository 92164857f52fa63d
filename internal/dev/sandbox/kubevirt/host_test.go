package kubevirt

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	virtv1 "kubevirt.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/storage"
	"github.com/skerry-dev/skerry/internal/host"
	workers "github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
	"github.com/skerry-dev/skerry/test/apiserver"
)

// The stand-in that all tests share, on a real API server.
var (
	hostConfig *rest.Config
	hostClient client.Client
)

func TestMain(m *testing.M) {
	if err := withStandIn(func() { m.Run() }); err != nil {
		log.Fatal(err)
	}
}

func withStandIn(run func()) error {
	ctrl.SetLogger(logr.Discard())
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	server, err := apiserver.New(ctx, apiserver.Host)
	if err != nil {
		return err
	}
	defer server.Stop() //nolint:errcheck // The tests are over.
	dir, err := os.MkdirTemp("", "machines")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	stopScheduler, err := startScheduler(server, dir)
	if err != nil {
		return err
	}
	defer stopScheduler()

	hostConfig = server.Config
	mgr, err := ctrl.NewManager(hostConfig, ctrl.Options{Scheme: host.NewScheme(), Metrics: metrics.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	if hostClient, err = client.New(hostConfig, client.Options{Scheme: mgr.GetScheme()}); err != nil {
		return err
	}
	options := Options{Dir: dir, Kind: Simulated, Hosts: DefaultHosts()}
	if err := setup(ctx, mgr, hostClient, options, map[string]machine.Kind{Simulated: machine.Simulated{}}); err != nil {
		return err
	}
	if err := storage.Setup(mgr, hostClient, storage.Folders(dir), ""); err != nil {
		return err
	}
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(ctx) }()
	run()
	cancel()
	return <-stopped
}

func startScheduler(server *apiserver.Server, dir string) (stop func(), err error) {
	kubeconfig, config := filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "scheduler.yaml")
	if err := errors.Join(os.WriteFile(kubeconfig, server.Kubeconfig, 0o600), os.WriteFile(config, SchedulerConfig(kubeconfig), 0o600)); err != nil {
		return nil, err
	}
	processes := process.NewTable(dir)
	processes.Ensure(process.Spec{Name: "scheduler", Path: server.Release.Path("kube-scheduler"), Args: []string{"--config=" + config, "--secure-port=0"}})
	return func() { processes.Remove("") }, nil
}

// A team is a test's namespace.
type team struct {
	*testing.T
	namespace string
}

// newTeam reserves the hosts for the namespace, and puts its name before theirs.
func newTeam(t *testing.T, hosts ...Host) team {
	t.Parallel()
	tm := team{t, "team-" + rand.String(6)}
	tm.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: tm.namespace}})
	for _, h := range hosts {
		h.Name, h.Namespace = tm.namespace+h.Name, tm.namespace
		tm.create(h.Node())
	}
	return tm
}

// worker is what the provider would make.
func (t team) worker(name string, gpus ...string) workers.Worker {
	return workers.Worker{
		Name: name, Namespace: t.namespace, GPUs: gpus, Labels: map[string]string{"worker": name},
		Size:   workers.Size{CPU: resource.MustParse("2"), Memory: resource.MustParse("4Gi"), Disk: resource.MustParse("20Gi")},
		Record: rollout.Record{Revision: rollout.Revision{Image: "sandbox.skerry.dev/node:v1.34.3"}},
	}
}

func (t team) start(w workers.Worker) *virtv1.VirtualMachine {
	vm := w.VirtualMachine()
	t.create(w.Secret([]byte("#cloud-config\n"), ""), vm)
	return vm
}

func (t team) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t team) create(objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		t.must(hostClient.Create(t.Context(), object))
	}
}

func (t team) annotate(object client.Object, key, value string) {
	t.Helper()
	t.must(hostClient.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, key, value))))
}

func (t team) eventually(check func() error) {
	t.Helper()
	var last error
	if wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		t.Fatal(last)
	}
}

// await returns a VM's instance once it is as wanted.
func (t team) await(vm *virtv1.VirtualMachine, wanted func(*virtv1.VirtualMachineInstance) bool) (vmi *virtv1.VirtualMachineInstance) {
	t.Helper()
	t.eventually(func() error {
		key := client.ObjectKeyFromObject(vm)
		vmi = &virtv1.VirtualMachineInstance{}
		for _, object := range []client.Object{vm, vmi} {
			if err := hostClient.Get(t.Context(), key, object); err != nil {
				return err
			}
		}
		if !wanted(vmi) {
			return fmt.Errorf("%s is %s, and its instance has the status %+v", vm.Name, vm.Status.PrintableStatus, vmi.Status)
		}
		return nil
	})
	return vmi
}

func (t team) running(vm *virtv1.VirtualMachine) *virtv1.VirtualMachineInstance {
	t.Helper()
	return t.await(vm, func(vmi *virtv1.VirtualMachineInstance) bool { return vmi.IsRunning() && vm.Status.Ready })
}

// reads waits until the provider would read this state, and these words, from a VM.
func (t team) reads(vm *virtv1.VirtualMachine, state rollout.State, words string) {
	t.Helper()
	t.await(vm, func(vmi *virtv1.VirtualMachineInstance) bool {
		instance := workers.InstanceOf(vm, vmi)
		return instance.State == state && strings.Contains(instance.Detail, words)
	})
}

// prints waits until the words are on the console of an instance, so many times.
func (t team) prints(vmi *virtv1.VirtualMachineInstance, words string, times int) {
	t.Helper()
	pods, err := launchersOf(t.Context(), hostClient, vmi)
	t.must(err)
	logs := kubernetes.NewForConfigOrDie(hostConfig).CoreV1().Pods(t.namespace)
	t.eventually(func() error {
		console, err := logs.GetLogs(pods[len(pods)-1].Name, &corev1.PodLogOptions{Container: workers.ConsoleContainer}).DoRaw(t.Context())
		if err == nil && strings.Count(string(console), words) != times {
			err = fmt.Errorf("the console does not hold %q %d times:\n%s", words, times, console)
		}
		return err
	})
}
