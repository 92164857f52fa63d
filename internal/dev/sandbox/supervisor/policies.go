package supervisor

import (
	"context"
	"fmt"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/network"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
)

// enforcePolicies applies the host's NetworkPolicies to real machines, or records why it cannot.
func (s *supervisor) enforcePolicies(ctx context.Context, mgr ctrl.Manager) error {
	switch {
	case !s.has(PartPolicies):
		s.State.NoPolicies = "switched off"
	case s.State.NoRealMachines != "":
		s.State.NoPolicies = s.State.NoRealMachines
	case s.HostNode:
		s.State.NoPolicies = "the Services of a host with real nodes are not translated"
	default:
		if err := network.QueueConnections(ctx); err != nil {
			s.State.NoPolicies = err.Error()
		}
	}
	if s.State.NoPolicies != "" {
		return nil
	}
	s.processes.Ensure(process.Spec{
		Name: "host/network-policies", Path: s.Policies,
		Args: []string{fmt.Sprint("--nfqueue-id=", network.PolicyQueue)}, Env: []string{"KUBECONFIG=" + s.host.File("admin.conf")},
	})
	return network.TranslateServices(mgr)
}
