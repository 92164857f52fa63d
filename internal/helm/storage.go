package helm

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/skerry-dev/skerry/internal/safeyaml"
)

// Limits on a release's records.
const (
	maxRecords     = 16
	maxRecordBytes = 16 << 20
	// maxRecordItems bounds JSON values, each far larger decoded than written.
	maxRecordItems = 200_000
)

var errTooManyRecords = fmt.Errorf("the release has more than %d records: delete its oldest sh.helm.release Secrets", maxRecords)

// A budget is what may still be unpacked. Helm itself unpacks a record without
// a limit, and the megabyte that a Secret holds can expand to a gigabyte.
type budget struct{ bytes, items int }

func newBudget(records int) *budget {
	return &budget{bytes: records * maxRecordBytes, items: records * maxRecordItems}
}

// unpack returns the JSON in a record.
func (b *budget) unpack(secret *corev1.Secret) ([]byte, error) {
	zipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(secret.Data["release"])))
	if err != nil {
		return nil, damaged(secret)
	}
	limit := min(b.bytes, maxRecordBytes)
	data, err := io.ReadAll(io.LimitReader(zipped, int64(limit)+1))
	if err != nil {
		return nil, damaged(secret)
	}
	b.items -= bytes.Count(data, []byte(","))
	size := len(data)
	if size <= limit && b.items >= 0 {
		repeated, err := repeatedIn(data)
		if err != nil {
			return nil, damaged(secret)
		}
		size += repeated
	}
	if b.bytes -= size; size > limit || b.items < 0 {
		return nil, fmt.Errorf("the release's record in Secret %s is over the limit of %d MiB and %d values: delete it",
			secret.Name, maxRecordBytes>>20, maxRecordItems)
	}
	return data, nil
}

// repeatedIn returns how many bytes the aliases in a record's manifests add.
func repeatedIn(data []byte) (int, error) {
	type part struct{ Manifest string }
	var record struct {
		part
		Hooks []part
	}
	if err := json.Unmarshal(data, &record); err != nil {
		return 0, err
	}
	repeated := 0
	for _, p := range append(record.Hooks, record.part) {
		size, err := safeyaml.Size([]byte(p.Manifest))
		if err != nil {
			return 0, err
		}
		repeated += size - len(p.Manifest)
	}
	return repeated, nil
}

func damaged(secret *corev1.Secret) error {
	return fmt.Errorf("the release's record in Secret %s is damaged: delete it", secret.Name)
}

// boundedSecrets lets Helm's storage see only records that are safe to unpack.
type boundedSecrets struct{ typedcorev1.SecretInterface }

func (s boundedSecrets) Get(ctx context.Context, name string, opts metav1.GetOptions) (*corev1.Secret, error) {
	secret, err := s.SecretInterface.Get(ctx, name, opts)
	if err != nil {
		return nil, err
	}
	if _, err := newBudget(1).unpack(secret); err != nil {
		return nil, err
	}
	return secret, nil
}

func (s boundedSecrets) List(ctx context.Context, opts metav1.ListOptions) (*corev1.SecretList, error) {
	opts.Limit = maxRecords + 1
	list, err := s.SecretInterface.List(ctx, opts)
	if err != nil {
		return nil, err
	}
	if len(list.Items) > maxRecords {
		return nil, errTooManyRecords
	}
	left := newBudget(keptRevisions)
	for i := range list.Items {
		if _, err := left.unpack(&list.Items[i]); err != nil {
			return nil, err
		}
	}
	return list, nil
}
