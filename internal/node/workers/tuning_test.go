package workers

import (
	"fmt"
	"strings"
	"testing"
	"time"

	certutil "k8s.io/client-go/util/cert"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
	"github.com/skerry-dev/skerry/test/must"
)

func TestTuningReplacesNodesOnlyForWhatATeamSetsOnThem(t *testing.T) {
	seen := map[string]string{}
	for fields, moves := range map[string]bool{
		"kubelet: {}": false, "repair: {joinTimeout: 1h, maxUnhealthy: 0}": false,
		"kubelet: {kubeReserved: {cpu: 1}}": true, "kubelet: {kubeReserved: {memory: 1Gi}}": true,
		"kubelet: {systemReserved: {cpu: 1}}": true, "kubelet: {systemReserved: {memory: 1Gi}}": true,
		"kubelet: {evictionHardMemory: 8%}": true, "kubelet: {evictionSoftMemory: 8%}": true,
		"launcherCPU: {limit: 1}": true, "launcherCPU: {request: 1}": true,
	} {
		hash := poolWith(t, fields).Revision("").Template
		if moved := hash != TemplateHash(&poolWith(t, "").Spec.NodeGroup); moved != moves || moved && seen[hash] != "" {
			t.Errorf("{%s}: moved is %t, and {%s} has the same hash", fields, moved, seen[hash])
		}
		seen[hash] = fields
	}
}

func TestAPoolsKubeletSettingsReachItsNodesAndItsForecast(t *testing.T) {
	ca, _, err := certutil.GenerateSelfSignedCertKey("tenant", nil, nil)
	must.Succeed(t, err)
	for fields, tc := range map[string]struct{ patch, room string }{
		"":            {`"kubeReserved":{"cpu":"60m","memory":"256Mi"},"evictionHard"`, "940m 3541Mi"},
		"kubelet: {}": {`"evictionSoft":{"memory.available":"10%"},"evictionSoftGracePeriod":{"memory.available":"1m30s"}`, "900m 3112Mi"},
		"kubelet: {}, size: {cpu: 4, memory: 64Gi}":                                    {`"systemReserved":{"cpu":"200m","memory":"1Gi"}`, "3600m 57286Mi"},
		"kubelet: {kubeReserved: {cpu: 300m, memory: 1Gi}, evictionHardMemory: 200Mi}": {`"kubeReserved":{"cpu":"300m","memory":"1Gi"}`, "650m 2417Mi"},
	} {
		p := poolWith(t, fields)
		userData, err := p.CloudInit(p.Worker(1, rollout.Record{Revision: p.Revision("")}), Join{Endpoint: "10.96.0.5:6443", Token: "abcdef.0123456789abcdef", CACert: ca})
		must.Succeed(t, err)
		if !strings.Contains(string(userData), strings.ReplaceAll(tc.patch, `"`, `\"`)) {
			t.Errorf("{%s}: the user data lacks %s", fields, tc.patch)
		}
		if room := p.Allocatable(); fmt.Sprint(room.Cpu(), room.Memory()) != tc.room {
			t.Errorf("{%s}: pods have %s and %s, want %s", fields, room.Cpu(), room.Memory(), tc.room)
		}
	}
}

func TestAPoolsLauncherCPULeavesTheGuestAsItIs(t *testing.T) {
	domain := poolWith(t, "launcherCPU: {request: 100m, limit: 2}").Worker(1, rollout.Record{}).VirtualMachine().Spec.Template.Spec.Domain
	if got := fmt.Sprint(domain.CPU.Cores, domain.Resources.Requests.Cpu(), domain.Resources.Limits.Cpu()); got != "1 100m 2" {
		t.Errorf("the cores, the request and the limit are %s", got)
	}
}

func TestAPoolsRepairSettingsReplaceTheCatalogs(t *testing.T) {
	s, err := poolWith(t, "repair: {joinTimeout: 1h, networkTimeout: 2h, unreadyTimeout: 3h, maxUnhealthy: 20%}").Snapshot(State{Catalog: catalog.Defaults()}, time.Now())
	must.Succeed(t, err)
	limits := s.Pool.Timeouts
	if got := fmt.Sprint(limits.Join, limits.Network, limits.Unready, limits.Startup, s.Pool.MaxUnhealthy); got != "1h0m0s 2h0m0s 3h0m0s 30m0s 20%" {
		t.Errorf("got %s", got)
	}
	if _, err := poolWith(t, "launcherCPU: {request: 1m}").Snapshot(State{Catalog: catalog.Defaults()}, time.Now()); err == nil {
		t.Error("a pool that was written without the function may request too little")
	}
}
