package rollout

import "slices"

// check fails the test if a step may not be taken in the world as it truly is.
// Every test that runs a world is held to it.
func (w *world) check(step Step, v *vm) {
	w.t.Helper()
	switch step.Action {
	case Create:
		w.checkCreate()
	case Retire:
		w.checkRetire(v, step.Record.Retirement.Reason)
	case Delete:
		w.checkDelete(v)
	case Drain, Stop:
		if v.Retirement == nil || step.Action == Stop && v.Retirement.Reason != Hibernated {
			w.fail("%s of %s, which is not leaving in that way", step.Action, v.Name)
		}
	default:
	}
}

func (w *world) checkCreate() {
	w.t.Helper()
	counted := w.count(func(v *vm) bool {
		return v.Retirement == nil && !v.Deleting || v.Retirement != nil && v.Retirement.Reason == Replaced
	})
	switch {
	case w.pool.Mode != Run || w.outage:
		w.fail("a VM is created while the pool cannot run")
	case counted >= w.pool.Replicas+w.pool.MaxSurge:
		w.fail("a VM is created beyond the surge")
	case len(w.vms) >= w.quota:
		w.fail("a VM is created beyond the quota")
	}
}

func (w *world) checkRetire(v *vm, reason Reason) {
	w.t.Helper()
	offer, window := w.pool.Offer, w.pool.Maintenance
	var justified bool
	switch reason {
	case Hibernated:
		justified = w.pool.Mode == Hibernate
	case Removed:
		justified = w.pool.Mode == Remove
	case Evacuated:
		justified = v.Instance.Evacuating || v.Instance.Migrating
	case ScaledDown:
		staying := w.count(func(v *vm) bool { return v.Retirement == nil && !v.Deleting })
		justified = slices.Contains(w.pool.Unwanted, v.Name) || staying > w.pool.Replicas && (!v.works() || w.working() > w.pool.Replicas)
	case Failed:
		// A VM that only waits for room is given up only for a newer spec. One that has lost its disks can never return.
		justified = !v.works() && (v.Instance.State != Queued || v.restarted() || v.Revision != w.last.Report.Target)
	case Replaced:
		mayStart := !window.Windowed || window.Open || v.Refresh != window.Refresh || v.Revision.CA != offer.CA
		justified = v.Revision != w.last.Report.Target && mayStart && (!v.works() || w.working() > w.floor())
	}
	if !justified || w.outage && !mustFinish(reason) {
		w.fail("%s is retired as %s without cause", v.Name, reason)
	}
}

// floor is the fewest working nodes that a rollout may leave.
func (w *world) floor() int {
	allowed := w.pool.MaxUnavailable
	queued := w.count(func(v *vm) bool { return v.Instance.State == Queued })
	if w.pool.MaxSurge == 0 || queued > 0 || len(w.vms) >= w.quota {
		allowed = max(allowed, 1)
	}
	return w.pool.Replicas - allowed
}

func (w *world) checkDelete(v *vm) {
	w.t.Helper()
	if w.pool.Mode == Teardown || w.pool.Mode == Remove && w.outage {
		return
	}
	if v.Retirement == nil {
		w.fail("%s is deleted without having been retired", v.Name)
	}
	if v.Node == nil || !v.Node.Ready || v.Instance.State != Running || v.restarted() {
		return
	}
	took, limits := w.now.Sub(v.Retirement.At), w.pool.Timeouts
	timedOut := w.pool.DrainTimeout > 0 && took >= w.pool.DrainTimeout || mustFinish(v.Retirement.Reason) && took >= limits.Evacuation
	switch {
	case timedOut:
	case len(v.Node.Pods) > 0 || !v.Node.Cordoned:
		w.fail("%s is deleted before its drain", v.Name)
	case v.Node.HasVolumes && w.now.Sub(v.emptied) < limits.Detach:
		w.fail("%s is deleted with its volumes attached", v.Name)
	}
}
