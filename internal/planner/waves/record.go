package waves

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/skerry-dev/skerry/internal/names"
)

// Composed is what a cluster's function reports, in an annotation of the ControlPlane.
type Composed struct {
	// Revision is the CatalogRevision that the cluster was composed with.
	Revision string `json:"revision,omitempty"`
	// Labels and Refresh are the cluster's own.
	Labels  map[string]string `json:"labels,omitempty"`
	Refresh string            `json:"refresh,omitempty"`
}

// A Record is what has been decided for one cluster. It is stored in an annotation
// of the ControlPlane, which a team cannot write, and the functions act on it.
type Record struct {
	// Revision is the CatalogRevision to compose with.
	Revision string `json:"revision,omitempty"`
	// Release is that of Skerry whose values the cluster's Addons may take.
	Release string `json:"release,omitempty"`
	// Minor is the one that an expired cluster is upgraded to.
	Minor string `json:"minor,omitempty"`

	// Refresh is the last maintenance.refresh that was acted on. Refreshed is true
	// if it let Revision in outside a window, whose patch is then due at once.
	Refresh   string `json:"refresh,omitempty"`
	Refreshed bool   `json:"refreshed,omitempty"`

	// Trial follows the cluster's last change.
	Trial *Trial `json:"trial,omitempty"`
}

// A Trial is a cluster's way through one change.
type Trial struct {
	Changes []string  `json:"changes"`
	Started time.Time `json:"started"`
	// Healthy is since when the cluster has been healthy with the changes.
	Healthy time.Time `json:"healthy,omitzero"`
	// Soaked is true once that has lasted for its wave's soak.
	Soaked bool `json:"soaked,omitempty"`
	// Failed is true while the cluster halts the rollout.
	Failed bool `json:"failed,omitempty"`
	// Blind is true if the cluster was unhealthy before, so that it proves nothing.
	Blind bool `json:"blind,omitempty"`
}

// Read returns what the annotations of a ControlPlane hold. What cannot be read
// counts as missing, so the cluster follows the stable revision.
func Read(annotations map[string]string) (composed Composed, record Record) {
	_ = json.Unmarshal([]byte(annotations[names.AnnotationComposed]), &composed)
	_ = json.Unmarshal([]byte(annotations[names.AnnotationRollout]), &record)
	return composed, record
}

// RevisionOf names the revision that the cluster of such a ControlPlane follows, or is "".
func RevisionOf(annotations map[string]string) string {
	composed, record := Read(annotations)
	return cmp.Or(record.Revision, composed.Revision)
}

// Encode returns the value of an annotation.
func Encode[T Composed | Record](value T) string {
	encoded, _ := json.Marshal(value) // Both always encode.
	return string(encoded)
}
