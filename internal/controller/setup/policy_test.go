package setup

import (
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

func poolWith(policies ...xpv2.ManagementAction) *infra.NodePool {
	pool := &infra.NodePool{}
	pool.SetManagementPolicies(policies)
	return pool
}

func TestUpdateCreatesOnlyWhereThePoliciesAllowBoth(t *testing.T) {
	const observe, create, update = xpv2.ManagementActionObserve, xpv2.ManagementActionCreate, xpv2.ManagementActionUpdate
	for name, c := range map[string]struct {
		pool                   *infra.NodePool
		upToDate, wantExisting bool
	}{
		"every action":                 {pool: poolWith(xpv2.ManagementActionAll), wantExisting: true},
		"create and update":            {pool: poolWith(observe, create, update), wantExisting: true},
		"create only":                  {pool: poolWith(observe, create)},
		"create only, nothing due yet": {pool: poolWith(observe, create), upToDate: true, wantExisting: true},
		"update only":                  {pool: poolWith(observe, update)},
		"observe only":                 {pool: poolWith(observe), upToDate: true},
	} {
		if got := Observation(c.pool, false, c.upToDate).ResourceExists; got != c.wantExisting {
			t.Errorf("%s: a missing resource is reported as existing: %t, want %t", name, got, c.wantExisting)
		}
		if !Observation(c.pool, true, c.upToDate).ResourceExists {
			t.Errorf("%s: an existing resource is reported as missing", name)
		}
	}
}

func TestAnEmptyListOfPoliciesPausesLikeTheAnnotation(t *testing.T) {
	running, annotated := poolWith(xpv2.ManagementActionAll), poolWith(xpv2.ManagementActionAll)
	annotated.SetAnnotations(map[string]string{meta.AnnotationKeyReconciliationPaused: "true"})
	if Paused(running) || !Paused(annotated) || !Paused(poolWith()) {
		t.Errorf("paused: by default %t, by annotation %t, by an empty list %t", Paused(running), Paused(annotated), Paused(poolWith()))
	}
}
