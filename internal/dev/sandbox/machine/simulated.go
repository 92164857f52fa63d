package machine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/node/cloudinit"
)

const (
	// A join is tried for about as long as the bootstrap script tries it.
	joinTimeout  = 20 * time.Minute
	joinInterval = time.Second
)

// Simulated machines join with their token as kubeadm does, and then play the
// node and its pods. They run no command and no container.
type Simulated struct {
	// Claim makes an address one that this process can listen on. Without it,
	// machines serve nothing.
	Claim func(address netip.Addr) (release func() error, err error)
}

func (s Simulated) run(ctx context.Context, spec Spec, config cloudConfig, console *os.File) error {
	say(console, "This machine is simulated: it runs no command of its cloud-init, and no container.")
	node := &simulatedNode{spec: spec}
	if err := errors.Join(
		yaml.UnmarshalStrict(config.file(cloudinit.JoinConfigPath), &node.join),
		yaml.UnmarshalStrict(config.file(cloudinit.KubeletPatchPath), &node.kubelet),
	); err != nil {
		report(console, cloudinit.StageJoin, err)
		return nil
	}
	var found bool
	if node.disk, _, found = config.dataDisk(spec.Disks); !found {
		report(console, cloudinit.StageDisk, errors.New("the ephemeral disk is not mounted"))
		return nil
	}

	// The credentials are all that a simulated disk holds.
	kubeconfig := filepath.Join(spec.Dir, "kubelet.conf")
	if _, err := os.Stat(kubeconfig); err != nil && !node.joinPatiently(ctx, kubeconfig, console) {
		return nil
	}
	credentials, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return fmt.Errorf("cannot read the node's credentials: %w", err)
	}
	if node.client, err = newClient(credentials); err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { node.heartbeat(ctx); return nil })
	group.Go(func() error { return node.playPods(ctx) })
	group.Go(func() error {
		advertiseGPUs(ctx, spec, func() (kubernetes.Interface, error) { return node.client, nil })
		return nil
	})
	if s.Claim != nil {
		group.Go(func() error { return s.serveWeb(ctx, spec, node.name()) })
	}
	return group.Wait()
}

func (n *simulatedNode) joinPatiently(ctx context.Context, kubeconfig string, console io.Writer) bool {
	report(console, cloudinit.StageJoin, nil)
	var reported string
	started := time.Now()
	err := wait.PollUntilContextTimeout(ctx, joinInterval, joinTimeout, true, func(ctx context.Context) (bool, error) {
		err := n.joinOnce(ctx, kubeconfig)
		// kubeadm, too, waits for a new token's signature before it complains.
		if err != nil && ctx.Err() == nil && err.Error() != reported && time.Since(started) > 10*time.Second {
			reported = err.Error()
			report(console, cloudinit.StageJoin, errors.New(strings.ReplaceAll(reported, "\n", " ")))
		}
		return err == nil, nil
	})
	if err != nil {
		return false
	}
	report(console, cloudinit.StageJoined, nil)
	return true
}

func newClient(config *rest.Config) (kubernetes.Interface, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst = 50, 100
	config.WarningHandler = rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("cannot create a client: %w", err)
	}
	return client, nil
}
