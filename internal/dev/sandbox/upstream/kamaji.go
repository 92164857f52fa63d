package upstream

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/addons"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/hooks"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
)

// StartKamaji runs Kamaji with an etcd as its DataStore. Its control planes are
// pods, so the host needs a real node.
func (i Installation) StartKamaji(life, ctx context.Context) error {
	ca := i.Host.Credentials.CA
	certs, certsErr := i.issue(ca, "k8s-webhook-server/serving-certs")
	kubeconfig, kubeconfigErr := i.Host.Kubeconfig("kamaji", pki.Subject{Name: "system:serviceaccount:kamaji-system:kamaji", Groups: kube.Admin.Groups})
	if err := errors.Join(certsErr, kubeconfigErr, i.startDataStore(ctx), i.publishImages(ctx), hooks.Serve(life, i.Admin, slowProbes())); err != nil {
		return fmt.Errorf("cannot prepare for Kamaji: %w", err)
	}
	i.Processes.Ensure(process.Spec{Name: "host/kamaji", Path: i.Kamaji, Env: []string{"KUBECONFIG=" + kubeconfig, "TMPDIR=" + i.Dir}, Args: []string{
		"manager", "--disable-telemetry", "--leader-elect=false", "--datastore=" + dataStore, "--max-concurrent-tcp-reconciles=4",
		"--pod-namespace=kamaji-system", "--serviceaccount-name=kamaji", "--metrics-bind-address=0", "--health-probe-bind-address=0",
		"--webhook-ca-path=" + filepath.Join(certs, "ca.crt"), "--tmp-directory=" + filepath.Join(i.Dir, "kamaji"),
	}})
	const resource, path = "tenantcontrolplanes", "-kamaji-clastix-io-v1alpha1-tenantcontrolplane"
	group := kamaji.GroupVersion.Group
	if err := hooks.Register(ctx, i.Admin, "https://127.0.0.1:9443", ca.Cert,
		hooks.Hook{Name: "mtenantcontrolplane.kb.io", Group: group, Resource: resource, Mutating: true, Path: "/mutate" + path},
		hooks.Hook{Name: "vtenantcontrolplane.kb.io", Group: group, Resource: resource, Path: "/validate" + path},
	); err != nil {
		return err
	}
	return kube.Retry(ctx, "Kamaji", func() error {
		store := &kamaji.DataStore{}
		if err := i.Client.Get(ctx, client.ObjectKey{Name: dataStore}, store); err != nil || store.Status.Ready {
			return err
		}
		return errors.New("its DataStore is not ready")
	})
}

// publishImages makes the images of every release that Kamaji may ask for.
// Machines pull from the sandbox's registry, whichever one an image names.
func (i Installation) publishImages(ctx context.Context) error {
	var failures []error
	for _, release := range i.Releases {
		for _, program := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
			failures = append(failures, addons.PublishImage(ctx, program+":"+release.Version, program, release.Path(program)))
		}
		for _, end := range []string{"server", "agent"} {
			image := "kas-network-proxy/proxy-" + end + ":" + kamaji.KonnectivityVersion(release.Version)
			failures = append(failures, addons.PublishImage(ctx, image, "proxy-"+end, filepath.Join(i.Konnectivity, end)))
		}
	}
	return errors.Join(failures...)
}
