// Package helm keeps one Helm release in a cluster as it is wanted.
//
// Inspect reduces the cluster to a named State and changes nothing. Converge
// takes the one action that belongs to that State. No action uninstalls or rolls
// back: only Uninstall removes a release.
//
// Everything read from the cluster is bounded, since its admin is not trusted.
package helm

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/client-go/rest"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/helm/manifest"
	"github.com/skerry-dev/skerry/internal/helm/values"
)

// FieldManager owns the fields of every object in a release.
const FieldManager = "skerry-addon"

func init() {
	// Helm would use the program's file name, and drift is detected by ownership.
	kube.ManagedFieldsManager = FieldManager
}

// A Release is what is wanted. A change to a field with a JSON name upgrades it.
type Release struct {
	Name      string `json:"-"`
	Namespace string `json:"-"`

	// Source identifies what Fetch returns, without fetching it.
	Source string `json:"source"`
	// Fetch is called only to install or upgrade, so a repository that is down
	// does not trouble a release that runs.
	Fetch func(context.Context) (Content, error) `json:"-"`
	// Untrusted has the chart rendered apart, within limits of time and memory.
	Untrusted bool `json:"-"`

	Values values.Values `json:"values,omitempty"`
	// Override is merged over Values, and checked for unknown keys.
	Override values.Values `json:"override,omitempty"`

	Edits manifest.Edits `json:"edits,omitzero"`

	// Timeout bounds one attempt.
	Timeout time.Duration `json:"-"`
}

// Content is a chart's archive or, without one, plain manifests.
type Content struct {
	Archive   []byte
	Manifests []byte
}

// Digest changes whenever the release would have to.
func (r Release) Digest() string {
	return digest(r)
}

// digestAt ties the digest to one revision. Helm copies a record's labels to the
// next, so someone else's upgrade or rollback would otherwise pass for ours.
func (r Release) digestAt(revision int) string {
	return digest([]any{r.Digest(), revision})
}

func digest(v any) string {
	data, _ := json.Marshal(v)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// A Cluster is where releases go. Its Client must not cache.
type Cluster struct {
	Config *rest.Config
	Client client.Client
	// Summaries may be shared by all clusters.
	Summaries *Summaries
}

// Summaries remember what release records hold, which are costly to unpack.
type Summaries struct{ cache *lru.Cache }

// NewSummaries returns room for a fleet's releases.
func NewSummaries() *Summaries {
	return &Summaries{cache: lru.New(4096)}
}
