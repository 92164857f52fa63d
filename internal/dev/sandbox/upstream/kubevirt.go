package upstream

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/crds"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/hooks"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
)

const virtAPIPort = "9444"

// StartKubeVirt runs virt-api and virt-controller, and does the work of
// virt-operator for them. The KubeVirt resource must exist.
func (i Installation) StartKubeVirt(ctx context.Context) error {
	ca := i.Host.Credentials.CA
	certs, certsErr := i.issue(ca, "kubevirt")
	apiConfig, apiErr := i.Host.Kubeconfig("virt-api", pki.Subject{Name: kubevirt.ServiceAccount("apiserver"), Groups: kube.Admin.Groups})
	controllerConfig, controllerErr := i.Host.Kubeconfig("virt-controller", pki.Subject{Name: kubevirt.ServiceAccount("controller"), Groups: kube.Admin.Groups})
	if err := errors.Join(certsErr, apiErr, controllerErr, crds.Create(ctx, i.Admin, crds.WatchedByKubeVirt()...)); err != nil {
		return fmt.Errorf("cannot prepare for KubeVirt: %w", err)
	}
	cert, key := filepath.Join(certs, "tls.crt"), filepath.Join(certs, "tls.key")
	i.Processes.Ensure(process.Spec{Name: "host/virt-api", Path: i.VirtAPI, Args: []string{
		"--kubeconfig=" + apiConfig, "--listen=127.0.0.1", "--port=" + virtAPIPort,
		"--tls-cert-file=" + cert, "--tls-key-file=" + key, "--handler-cert-file=" + cert, "--handler-key-file=" + key,
	}})
	i.Processes.Ensure(process.Spec{Name: "host/virt-controller", Path: i.VirtController, Args: []string{
		"--kubeconfig=" + controllerConfig, "--listen=127.0.0.1", "--port=9445", "--prom-cert-file=" + cert, "--prom-key-file=" + key,
		"--launcher-image=sandbox.skerry.dev/virt-launcher:stand-in", "--exporter-image=sandbox.skerry.dev/virt-exportserver:none",
		"--ephemeral-disk-dir=" + filepath.Join(certs, "disks"),
	}})
	if err := hooks.Register(ctx, i.Admin, "https://127.0.0.1:"+virtAPIPort, ca.Cert, virtAPIHooks()...); err != nil {
		return err
	}
	return kube.Retry(ctx, "KubeVirt", func() error {
		// Only virt-api itself refuses an empty VM as invalid.
		probe := &virtv1.VirtualMachine{ObjectMeta: metav1.ObjectMeta{Namespace: "kubevirt", Name: "probe"}}
		probe.Spec.Template = &virtv1.VirtualMachineInstanceTemplateSpec{}
		if err := i.Client.Create(ctx, probe, client.DryRunAll); !apierrors.IsInvalid(err) {
			return fmt.Errorf("virt-api does not answer: %w", err)
		}
		return i.Client.Get(ctx, client.ObjectKey{Namespace: "kubevirt", Name: "virt-controller"}, &coordinationv1.Lease{})
	})
}

func virtAPIHooks() []hooks.Hook {
	const vms, instances, migrations = "virtualmachines", "virtualmachineinstances", "virtualmachineinstancemigrations"
	group := virtv1.GroupVersion.Group
	all := []hooks.Hook{
		{Path: "/virtualmachines-mutate", Group: group, Resource: vms, Mutating: true},
		{Path: "/virtualmachineinstances-mutate", Group: group, Resource: instances, Mutating: true},
		{Path: "/migration-mutate-create", Group: group, Resource: migrations, Operation: admissionv1.Create, Mutating: true},
		{Path: "/virtualmachines-validate", Group: group, Resource: vms},
		{Path: "/status-validate", Group: group, Resource: vms + "/status"},
		{Path: "/virtualmachineinstances-validate-create", Group: group, Resource: instances, Operation: admissionv1.Create},
		{Path: "/virtualmachineinstances-validate-update", Group: group, Resource: instances, Operation: admissionv1.Update},
		{Path: "/migration-validate-create", Group: group, Resource: migrations, Operation: admissionv1.Create},
		{Path: "/migration-validate-update", Group: group, Resource: migrations, Operation: admissionv1.Update},
		{Path: "/pod-eviction-validate", Resource: "pods/eviction"},
	}
	for i := range all {
		all[i].Name = all[i].Path[1:] + "." + group
	}
	return all
}
