package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/helm/manifest"
)

const (
	// DigestLabel marks the records of a release as Skerry's, and says what each
	// was made from.
	DigestLabel = "skerry.dev/digest"
	// fieldsDigestAnnotation holds the fieldsDigest of the objects as they were last applied.
	fieldsDigestAnnotation = "skerry.dev/seal"

	// keptRevisions is how many records a release keeps.
	keptRevisions = 3
	// unknownPrefix starts a revision's description, where a JSON list follows.
	unknownPrefix = "Deployed, ignoring unknown values "
	// MaxUnknownValues is the most keys that are reported.
	MaxUnknownValues = 16
)

// A record is the outside of the Secret in which Helm keeps one revision.
type record struct {
	key                  client.ObjectKey
	version              string // Changes with the Secret.
	revision             int
	status               common.Status
	digest, fieldsDigest string
}

// A history is a release's records, oldest first.
type history []record

func (h history) last() record {
	if len(h) == 0 {
		return record{}
	}
	return h[len(h)-1]
}

func (h history) everDeployed() bool {
	return slices.ContainsFunc(h, func(r record) bool {
		return r.status == common.StatusDeployed || r.status == common.StatusSuperseded
	})
}

func (c Cluster) history(ctx context.Context, r Release) (history, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	err := c.Client.List(ctx, list, client.InNamespace(r.Namespace),
		client.MatchingLabels{"owner": "helm", "name": r.Name}, client.Limit(maxRecords+1))
	if err != nil {
		return nil, fmt.Errorf("cannot list the release's records: %w", err)
	}
	if len(list.Items) > maxRecords {
		return nil, errTooManyRecords
	}
	records := make(history, len(list.Items))
	for i, secret := range list.Items {
		revision, _ := strconv.Atoi(secret.Labels["version"])
		records[i] = record{
			key:          client.ObjectKeyFromObject(&secret),
			version:      string(secret.UID) + "/" + secret.ResourceVersion,
			revision:     revision,
			status:       common.Status(secret.Labels["status"]),
			digest:       secret.Labels[DigestLabel],
			fieldsDigest: secret.Annotations[fieldsDigestAnnotation],
		}
	}
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.revision, b.revision) })
	return records, nil
}

// open reads the inside of a record.
func (c Cluster) open(ctx context.Context, r record) (*release.Release, error) {
	secret := &corev1.Secret{}
	if err := c.Client.Get(ctx, r.key, secret); err != nil {
		return nil, fmt.Errorf("cannot read the release's record: %w", err)
	}
	data, err := newBudget(1).unpack(secret)
	if err != nil {
		return nil, err
	}
	var rel release.Release
	if json.Unmarshal(data, &rel) != nil || rel.Info == nil || rel.Chart == nil || rel.Chart.Metadata == nil {
		return nil, damaged(secret)
	}
	rel.Labels = map[string]string{DigestLabel: r.digest}
	return &rel, nil
}

// openLast reads both sides of a release's newest record.
func (c Cluster) openLast(ctx context.Context, r Release) (record, *release.Release, error) {
	records, err := c.history(ctx, r)
	if err != nil {
		return record{}, nil, err
	}
	rel, err := c.open(ctx, records.last())
	return records.last(), rel, err
}

// A summary is what Inspect needs of a record's inside.
type summary struct {
	chart, appVersion string
	unknownValues     []string
	objects           []reference
}

func (c Cluster) summarize(ctx context.Context, r record) (summary, error) {
	key := c.Config.Host + " " + r.version
	cached, _ := c.Summaries.cache.Get(key)
	if s, ok := cached.(summary); ok {
		return s, nil
	}
	rel, err := c.open(ctx, r)
	if err != nil {
		return summary{}, err
	}
	parts, err := partsOf(rel)
	if err != nil {
		return summary{}, err
	}
	s := summary{appVersion: clip(rel.Chart.Metadata.AppVersion)}
	if rel.Chart.Name() != manifestsChart {
		s.chart = clip(rel.Chart.Name() + "-" + rel.Chart.Metadata.Version)
	}
	var unknown []string
	if list, ok := strings.CutPrefix(rel.Info.Description, unknownPrefix); ok && json.Unmarshal([]byte(list), &unknown) == nil {
		for _, path := range unknown[:min(len(unknown), MaxUnknownValues)] {
			s.unknownValues = append(s.unknownValues, clip(path))
		}
	}
	for _, p := range parts {
		s.objects = append(s.objects, p.reference())
	}
	c.Summaries.cache.Add(key, s)
	return s, nil
}

// describe is the description of a revision: Helm's own, unless keys were ignored.
func describe(unknownValues []string) string {
	if len(unknownValues) == 0 {
		return ""
	}
	list, _ := json.Marshal(unknownValues)
	return unknownPrefix + string(list)
}

// partsOf lists what a revision put in the cluster, in the order of installation.
func partsOf(rel *release.Release) ([]part, error) {
	bundled, err := bundledCRDs(rel.Chart)
	if err != nil {
		return nil, err
	}
	rendered, err := manifest.Decode([]byte(rel.Manifest))
	if err != nil {
		return nil, fmt.Errorf("cannot read the objects in the release's record: %w", err)
	}
	var parts []part
	for _, o := range bundled {
		parts = append(parts, part{Object: o, bundled: true})
	}
	for _, o := range rendered {
		parts = append(parts, part{Object: o})
	}
	return parts, nil
}

// clip shortens text from a record to the longest name that Kubernetes allows.
func clip(text string) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), 253)], ""))
}
