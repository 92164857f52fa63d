package faults

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// These make the host turn down the provider's writes. The lease is spared:
// losing it would only be another restart.
const (
	refusalPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: faults}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"], operations: [CREATE, UPDATE, DELETE]}]
  validations:
    - expression: "!request.userInfo.username.endsWith(':provider-skerry') || request.resource.resource in ['leases', %s]"
      message: this write fails on purpose`
	refusalBinding = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: faults}
spec: {policyName: faults, validationActions: [Deny]}`
)

// A saboteur breaks one thing at a time.
type saboteur struct {
	*testing.T
	box    *harness.Box
	admin  *harness.NS
	dice   *rand.Rand
	struck map[string]int
}

func newSaboteur(t *testing.T, box *harness.Box, dice *rand.Rand) *saboteur {
	return &saboteur{T: t, box: box, admin: harness.Namespace(t), dice: dice, struck: map[string]int{}}
}

func (s *saboteur) count() (n int) {
	for _, times := range s.struck {
		n += times
	}
	return n
}

// strike injects a fault, and lets the system run for a moment. A fault of a
// tenant's falls on the given namespace.
func (s *saboteur) strike(ns *harness.NS) {
	roll, length := s.dice.IntN(20), time.Duration(500+s.dice.IntN(2000))*time.Millisecond
	switch {
	case roll < 4:
		s.box.Kill(harness.Provider)
		s.struck["provider killed"]++
		time.Sleep(length) // It needs that long to act again.
	case roll < 8:
		s.box.Kill(harness.Functions)
		s.struck["functions killed"]++
	case roll < 10:
		s.box.Kill(harness.Crossplane)
		s.struck["Crossplane killed"]++
	case roll < 11:
		s.box.Kill(harness.HostAPI)
		s.struck["host API killed"]++
		harness.Eventually(s, "the host API", func() error {
			return harness.Host().Clientset.CoreV1().RESTClient().Get().AbsPath("/readyz").Do(s.Context()).Error()
		})
	case roll < 16:
		// Before its creation and after its deletion, a tenant has nothing to cut off.
		if s.box.Do(s.Context(), process.Freeze, ns.Tenants()) == nil {
			s.struck["tenant cut off"]++
			time.Sleep(length)
			_ = s.box.Do(s.Context(), process.Start, ns.Tenants())
		}
	default:
		s.refuseWrites(length)
	}
	time.Sleep(length / 2)
}

func (s *saboteur) refuseWrites(length time.Duration) {
	// Sparing some kinds stops a step of several writes midway.
	spared := []string{"'events'", "'secrets', 'nodepools'", "'virtualmachines', 'tenantcontrolplanes', 'secrets'", "'controlplanes', 'nodepools', 'addons'"}
	s.admin.Apply(fmt.Sprintf(refusalPolicy, spared[s.dice.IntN(len(spared))]))
	binding := s.admin.Apply(refusalBinding)
	time.Sleep(time.Second + length) // The API server takes up a policy within a second.
	s.admin.Delete(binding)
	s.struck["writes refused"]++
}
