// Package backup is the format of a cluster's backup, and the store that holds it.
// docs/backup-format.md describes both.
package backup

import (
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

// Format is the version of the backups that are written. Every earlier one must stay readable.
const Format = 1

// A Manifest describes a backup. It is written last, so a backup without one does not exist.
type Manifest struct {
	Format int `json:"format"`
	// Location is checked on reading, so that a backup which was copied to another team's prefix does not open.
	Location Location `json:"location"`
	// ID tags the backup's snapshots in the volumes' repositories.
	ID        string    `json:"id"`
	Taken     time.Time `json:"taken"`
	Scheduled bool      `json:"scheduled,omitempty"`

	Cluster v1alpha1.BackedUpCluster `json:"cluster"`
	Objects v1alpha1.BackedUpObjects `json:"objects"`
	// Secrets holds the data of the CAs and the service account key, by Kamaji's name for each.
	Secrets map[string]map[string][]byte `json:"secrets"`
	// SecretsKey decrypts the cluster's Secrets among the objects.
	SecretsKey *SecretsKey `json:"secretsKey,omitempty"`

	// Volumes is nil for a backup that was taken without them.
	Volumes *Volumes `json:"volumes,omitempty"`
}

// A Location names a backup in the store.
type Location struct {
	Namespace string `json:"namespace"`
	Cluster   string `json:"cluster"`
	Name      string `json:"name"`
}

// Volumes are kept in one restic repository each.
type Volumes struct {
	// Folder holds the repositories, below the cluster's own folder.
	Folder   string                    `json:"folder"`
	Password string                    `json:"password"`
	Items    []v1alpha1.BackedUpVolume `json:"items"`
}

// A DamagedError says that a backup can never be read, however often that is tried.
type DamagedError struct{ Cause error }

func (e DamagedError) Error() string { return "the backup is damaged: " + e.Cause.Error() }
func (e DamagedError) Unwrap() error { return e.Cause }

func (m *Manifest) check(at Location) error {
	switch {
	case m.Format > Format:
		return fmt.Errorf("the backup has format %d, and this release reads up to %d: upgrade Skerry", m.Format, Format)
	case m.Location != at:
		return DamagedError{fmt.Errorf("it was not taken as %s of the cluster %s/%s", at.Name, at.Namespace, at.Cluster)}
	}
	return nil
}

func readManifest(file io.Reader, keys Keys, at Location) (*Manifest, error) {
	source, m := &trackedReader{Reader: file}, &Manifest{}
	plain, err := keys.decrypt(source)
	if err == nil {
		err = json.NewDecoder(plain).Decode(m)
	}
	if err != nil {
		return nil, source.blame(err)
	}
	return m, m.check(at)
}
