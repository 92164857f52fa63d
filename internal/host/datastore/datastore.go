// Package datastore reads and writes one control plane's keys in Kamaji's etcd,
// with the certificate that confines that control plane to them.
package datastore

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"time"

	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/host/kamaji"
)

const (
	requestTimeout = 30 * time.Second
	// A page is cut to pageBytes by asking for fewer keys.
	pageKeys, pageBytes = 1000, 16 << 20
	// etcd takes 128 operations and 1.5 MiB in one transaction.
	batchKeys, batchBytes = 128, 1 << 20
)

// ErrNotEtcd is the error for a DataStore that cannot be backed up.
var ErrNotEtcd = errors.New("only a DataStore with the driver etcd can be backed up or restored")

// A Schema is one control plane's part of a DataStore.
type Schema struct {
	etcd   *etcd.Client
	prefix string
}

// Open connects to a control plane's keys. Its API need not run.
func Open(ctx context.Context, host client.Reader, tcp *kamaji.TenantControlPlane) (*Schema, error) {
	store, secret := &kamaji.DataStore{}, &corev1.Secret{}
	if err := host.Get(ctx, client.ObjectKey{Name: cmp.Or(tcp.Status.Storage.DataStoreName, tcp.Spec.DataStore)}, store); err != nil {
		return nil, fmt.Errorf("cannot read the DataStore: %w", err)
	}
	if store.Spec.Driver != "etcd" {
		return nil, fmt.Errorf("%w, and %s has %s: use that database's own tools", ErrNotEtcd, store.Name, store.Spec.Driver)
	}
	schema := tcp.Status.Storage.Setup.Schema
	if schema == "" {
		return nil, errors.New("it waits for Kamaji to set up the datastore")
	}
	if err := host.Get(ctx, client.ObjectKey{Namespace: tcp.Namespace, Name: tcp.Name + "-datastore-certificate"}, secret); err != nil {
		return nil, fmt.Errorf("cannot read the datastore's certificate: %w", err)
	}
	authorities := x509.NewCertPool()
	pair, err := tls.X509KeyPair(secret.Data["server.crt"], secret.Data["server.key"])
	if err != nil || !authorities.AppendCertsFromPEM(secret.Data["ca.crt"]) {
		return nil, fmt.Errorf("the Secret %s holds no usable certificate: delete it, and Kamaji issues it anew", secret.Name)
	}
	return Dial(store.Spec.Endpoints, &tls.Config{RootCAs: authorities, Certificates: []tls.Certificate{pair}}, schema)
}

// Dial is Open for a caller that has the address and the certificate.
func Dial(endpoints []string, config *tls.Config, schema string) (*Schema, error) {
	c, err := etcd.New(etcd.Config{Endpoints: endpoints, TLS: config, MaxCallRecvMsgSize: pageBytes, Logger: zap.NewNop()})
	if err != nil {
		return nil, fmt.Errorf("cannot connect to the datastore: %w", err)
	}
	return &Schema{etcd: c, prefix: "/" + schema + "/"}, nil
}

// Close ends the connection.
func (s *Schema) Close() { _ = s.etcd.Close() }

// Export visits every key, less the prefix, at one revision. It leaves out
// those that expire: events, and the leases of API servers.
func (s *Schema) Export(ctx context.Context, visit func(key string, value []byte) error) (revision int64, err error) {
	from, end, limit := s.prefix, etcd.GetPrefixRangeEnd(s.prefix), int64(pageKeys)
	for {
		response, err := s.do(ctx, etcd.OpGet(from, etcd.WithRange(end), etcd.WithRev(revision), etcd.WithLimit(limit)))
		if status.Code(err) == codes.ResourceExhausted && limit > 1 {
			limit = max(limit/4, 1)
			continue
		} else if err != nil {
			return 0, err
		}
		page, size := response.Get(), 0
		revision = cmp.Or(revision, page.Header.Revision)
		for _, kv := range page.Kvs {
			if size += len(kv.Value); kv.Lease != 0 {
				continue
			}
			if err := visit(strings.TrimPrefix(string(kv.Key), s.prefix), kv.Value); err != nil {
				return 0, err
			}
		}
		if !page.More {
			return revision, nil
		}
		if from = string(page.Kvs[len(page.Kvs)-1].Key) + "\x00"; size < pageBytes/4 {
			limit = min(2*limit, pageKeys)
		}
	}
}

// Replace deletes every key, and writes those that load puts. No API server may
// be running. It returns the revision of the last write.
func (s *Schema) Replace(ctx context.Context, load func(put func(key string, value []byte) error) error) (revision int64, err error) {
	if _, err := s.do(ctx, etcd.OpDelete(s.prefix, etcd.WithPrefix())); err != nil {
		return 0, err
	}
	var batch []etcd.Op
	size := 0
	flush := func() error {
		response, err := s.do(ctx, etcd.OpTxn(nil, batch, nil))
		if batch, size = nil, 0; err == nil {
			revision = response.Txn().Header.Revision
		}
		return err
	}
	if err := load(func(key string, value []byte) error {
		if len(batch) == batchKeys || len(batch) > 0 && size+len(key)+len(value) > batchBytes {
			if err := flush(); err != nil {
				return err
			}
		}
		batch, size = append(batch, etcd.OpPut(s.prefix+key, string(value))), size+len(key)+len(value)
		return nil
	}); err != nil {
		return 0, err
	}
	err = flush()
	return revision, err
}

func (s *Schema) do(ctx context.Context, op etcd.Op) (etcd.OpResponse, error) {
	// The client would wait for an etcd that is down for as long as it may.
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := s.etcd.Do(ctx, op)
	if err != nil {
		err = fmt.Errorf("the datastore fails: %w", err)
	}
	return response, err
}
