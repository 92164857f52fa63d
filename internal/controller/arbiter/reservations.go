package arbiter

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
)

// reportReservations writes each reservation's status from the last plans.
func (a *Arbiter) reportReservations(ctx context.Context, s site, boards []*board) error {
	var failures []error
	for _, stored := range s.reservations {
		updated, spec := stored.DeepCopy(), stored.Spec
		switch now := a.Clock.Now(); {
		case !now.Before(spec.End.Time):
			updated.Status = catalogv1.GPUReservationStatus{Phase: catalogv1.ReservationEnded}
		case now.Before(spec.Start.Time):
			updated.Status = catalogv1.GPUReservationStatus{Phase: catalogv1.ReservationPending, Message: s.doubtAbout(stored, boards)}
			a.replanAt(spec.Start.Time)
		default:
			updated.Status = catalogv1.GPUReservationStatus{Phase: catalogv1.ReservationActive, Message: s.doubtAbout(stored, boards)}
			a.replanAt(spec.End.Time)
		}
		if updated.Status == stored.Status {
			continue
		}
		if err := a.kube.Status().Patch(ctx, updated, client.MergeFrom(&stored)); client.IgnoreNotFound(err) != nil {
			failures = append(failures, fmt.Errorf("cannot write the status of GPUReservation %s: %w", stored.Name, err))
		}
	}
	return errors.Join(failures...)
}

// doubtAbout says why not all of a reservation's GPUs are, or may be, held.
func (s site) doubtAbout(r catalogv1.GPUReservation, boards []*board) string {
	model, err := s.catalog.GPU(r.Spec.Model)
	if err != nil {
		return "spec.model: " + err.Error()
	}
	promised := 0
	for _, count := range model.Guarantees {
		promised += int(count)
	}
	// The most that overlap do so at the start of one of them.
	most := 0
	for _, first := range s.reservations {
		at, reserved := first.Spec.Start, 0
		for _, other := range s.reservations {
			if other.Spec.Model == r.Spec.Model && !at.Before(&other.Spec.Start) && at.Before(&other.Spec.End) {
				reserved += int(other.Spec.Count)
			}
		}
		if !at.Before(&r.Spec.Start) && at.Before(&r.Spec.End) {
			most = max(most, reserved)
		}
	}

	for _, b := range boards {
		b.mu.Lock()
		applies, short, offered := slices.Contains(b.reserved, r.Name), b.shortfalls[r.Name], b.offered[r.Spec.Model]
		b.mu.Unlock()
		switch {
		case !applies:
		case short > 0:
			return fmt.Sprintf("%d of its GPUs cannot be freed: the host lacks them, or they are held within guarantees or by VMs that are not Skerry's", short)
		case promised+most > offered:
			return fmt.Sprintf("guarantees and reservations come to %d GPUs at once, and the host offers %d: lower some, or not all can be kept", promised+most, offered)
		}
	}
	return ""
}
