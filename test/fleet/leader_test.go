package fleet

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/test/must"
)

// handOver ends the leader, first gracefully and then not, each time while it
// is creating VMs.
func (r *rig) handOver(t *testing.T, leader *provider, next func() *provider) {
	const cluster, step = "relay", 15
	own := client.InNamespace(cluster)
	r.addCluster(t, cluster, 1, 0)
	r.awaitConverged(t, 1, own)
	events, err := r.host.Watch(t.Context(), &virtv1.VirtualMachineList{}, own)
	must.Succeed(t, err)
	defer events.Stop()
	created := 0
	awaitCreated := func(want int) {
		for created < want {
			event, open := <-events.ResultChan()
			if !open || event.Type == watch.Deleted {
				t.Fatalf("after %d VMs, the watch ended or a VM was deleted", created)
			}
			if event.Type == watch.Added {
				created++
			}
		}
	}

	size := 1
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		standby := next()
		await(t, func() error {
			if standby.scrape().sum("rest_client_requests_total") == 0 {
				return errors.New("the standby has not started")
			}
			return nil
		})
		pool := &infra.NodePool{ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: cluster}}
		must.Succeed(t, r.host.Patch(t.Context(), pool, mergePatch(`{"spec": {"forProvider": {"minReplicas": %d}}}`, size+step)))
		awaitCreated(size + 2)
		if writes := standby.takeWrites(); len(writes) > 0 {
			t.Errorf("the standby wrote %v", writes)
		}
		leader.stop(t, signal)
		leader, size = standby, size+step
		leader.awaitCaughtUp(t, 1)
		r.awaitConverged(t, size, own)
		t.Logf("%s: the new leader created %d of the %d VMs", signal, count(leader.takeWrites(), "POST", "/virtualmachines"), step)
		awaitCreated(size)
	}

	await(t, func() error {
		secrets, tokens := &corev1.SecretList{}, &corev1.SecretList{}
		must.Succeed(t, r.host.List(t.Context(), secrets, own, client.HasLabels{"skerry.dev/node-pool"}))
		must.Succeed(t, r.tenants.List(t.Context(), tokens, client.MatchingFields{"type": string(corev1.SecretTypeBootstrapToken)}))
		tokens.Items = slices.DeleteFunc(tokens.Items, func(s corev1.Secret) bool { return !strings.HasPrefix(s.Labels["skerry.dev/machine"], cluster) })
		if vms := len(r.vms(t, own)); vms != size || len(secrets.Items) != size || len(tokens.Items) > 0 {
			return fmt.Errorf("%d nodes have %d VMs, %d Secrets and %d tokens", size, vms, len(secrets.Items), len(tokens.Items))
		}
		return nil
	})
}

func count(writes []string, method, suffix string) int {
	return len(slices.DeleteFunc(writes, func(w string) bool { return !strings.HasPrefix(w, method) || !strings.HasSuffix(w, suffix) }))
}
