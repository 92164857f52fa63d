package harness

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1alpha1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/test/must"
	"github.com/skerry-dev/skerry/test/s3"
)

// A Store is an S3 server outside the sandbox, and the key to the backups in it.
type Store struct {
	*s3.Server
	Key string
	// Down and Full have it refuse every request, and every upload.
	Down, Full atomic.Bool
	// Before, if set, is called before each request is served.
	Before atomic.Pointer[func(*http.Request)]
	// Uploaded counts bytes.
	Uploaded atomic.Int64

	t testing.TB
}

// NewStore starts a store, and makes it the Catalog's.
func NewStore(t testing.TB) *Store {
	t.Helper()
	s := &Store{Server: s3.Start(t), Key: NewKey(t), t: t}
	s.Connect()
	return s
}

// NewKey returns an age identity.
func NewKey(t testing.TB) string {
	key, err := age.GenerateHybridIdentity()
	must.Succeed(t, err)
	return key.String()
}

// Connect serves the store inside the sandbox, under a private authority, and sets the Catalog's backups.
func (s *Store) Connect() {
	s.t.Helper()
	box := Sandbox(s.t)
	ca, caErr := pki.NewCA("store")
	server, serverErr := ca.Issue(pki.Subject{Name: "store", Hosts: []string{"127.0.0.1"}})
	pair, pairErr := tls.X509KeyPair(server.Cert, server.Key)
	restic := filepath.Join(box.Dir.Programs(), "restic")
	must.Succeed(s.t, errors.Join(caErr, serverErr, pairErr, os.MkdirAll(box.Dir.Programs(), 0o700), os.RemoveAll(restic), os.Symlink(s3.Program(s.t, programs.Restic), restic)))

	listener, front := box.listen(), &http.Server{Handler: s}
	go func() { _ = front.Serve(tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{pair}})) }()
	s.t.Cleanup(func() { _ = front.Close() })

	s.setSecret("store", map[string]string{"username": s.AccessKey, "password": s.SecretKey, "ca.crt": string(ca.Cert)})
	s.UseKeys(s.Key)
	patch := fmt.Appendf(nil, `{"spec": {"backups": {"endpoint": "https://%s", "bucket": %q, "credentialsSecretName": "store", "caSecretName": "store", "encryptionKeySecretName": "backup-key"}}}`,
		listener.Addr(), s3.Bucket)
	site := &catalogv1alpha1.Catalog{ObjectMeta: metav1.ObjectMeta{Name: catalogv1alpha1.Name}}
	must.Succeed(s.t, Host().Patch(s.t.Context(), site, client.RawPatch(client.Merge.Type(), patch)))
	s.t.Cleanup(func() {
		_ = Host().Patch(context.Background(), site, client.RawPatch(client.Merge.Type(), []byte(`{"spec": {"backups": null}}`)))
	})
}

// UseKeys gives the provider a file of age identities.
func (s *Store) UseKeys(file string) { s.setSecret("backup-key", map[string]string{"key": file}) }

func (s *Store) setSecret(name string, data map[string]string) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ProviderNamespace, Name: name}, StringData: data}
	if Host().Update(s.t.Context(), secret) != nil {
		must.Succeed(s.t, Host().Create(s.t.Context(), secret))
	}
}

// ProviderNamespace is Crossplane's.
const ProviderNamespace = "crossplane-system"

func (s *Store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if before := s.Before.Load(); before != nil {
		(*before)(r)
	}
	switch upload := r.Method == http.MethodPut; {
	case s.Down.Load():
		panic(http.ErrAbortHandler)
	case upload && s.Full.Load():
		http.Error(w, "<Error><Code>XMinioStorageFull</Code><Message>The storage is full.</Message></Error>", http.StatusInsufficientStorage)
		return
	case upload:
		s.Uploaded.Add(max(r.ContentLength, 0))
	}
	// The host name is signed, so it stays.
	(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", s.EndpointURL().Host }}).ServeHTTP(w, r)
}
