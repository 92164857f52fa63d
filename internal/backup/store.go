package backup

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

const (
	// root is no namespace's name, so it is apart from what the velero addon writes.
	root         = "_skerry"
	manifestFile = "manifest.json.age"
	objectsFile  = "objects.tar.zst.age"
	// partSize is all of an archive that is held in memory. S3 allows 10,000 parts.
	partSize = 16 << 20
)

// ErrNotFound says that the store has no such backup.
var ErrNotFound = errors.New("the store has no such backup")

// A Config says how to reach the store.
type Config struct {
	Endpoint, Region, Bucket string
	AccessKey, SecretKey     string
	// CA, if set, replaces the system's authorities.
	CA   []byte
	Keys Keys
}

// A Store holds the backups of one namespace.
type Store struct {
	Config
	namespace string
	s3        *minio.Client
	transport *http.Transport
}

// Open returns a namespace's part of the store. It sends no request.
func Open(c Config, namespace string) (*Store, error) {
	c.Bucket = strings.ReplaceAll(c.Bucket, "{namespace}", namespace)
	c.Endpoint = strings.TrimSuffix(cmp.Or(c.Endpoint, "https://s3.amazonaws.com"), "/")
	endpoint, err := url.Parse(c.Endpoint)
	if err != nil || endpoint.Path != "" {
		return nil, errors.New("the Catalog's backups.endpoint must be a URL without a path, such as https://s3.example.com")
	}
	transport, err := minio.DefaultTransport(true)
	if err != nil {
		return nil, err
	}
	if len(c.CA) > 0 {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(c.CA) {
			return nil, errors.New("the Secret in the Catalog's backups.caSecretName holds no PEM certificate")
		}
	}
	s3, err := minio.New(endpoint.Host, &minio.Options{
		Creds: credentials.NewStaticV4(c.AccessKey, c.SecretKey, ""), Region: c.Region,
		Secure: endpoint.Scheme == "https", Transport: transport, MaxRetries: 3,
	})
	return &Store{Config: c, namespace: namespace, s3: s3, transport: transport}, err
}

// Close ends the store's connections.
func (s *Store) Close() { s.transport.CloseIdleConnections() }

// At names one of the namespace's backups.
func (s *Store) At(cluster, name string) Location { return Location{s.namespace, cluster, name} }

func (s *Store) folder(below ...string) string {
	return path.Join(append([]string{root, s.namespace}, below...)...) + "/"
}

func (s *Store) file(at Location, name string) string {
	return s.folder(at.Cluster, "backups", at.Name) + name
}

// WriteObjects stores the keys that export visits.
func (s *Store) WriteObjects(ctx context.Context, at Location, export Exporter) (v1alpha1.BackedUpObjects, error) {
	from, to := io.Pipe()
	uploaded := make(chan error)
	go func() {
		_, err := s.s3.PutObject(ctx, s.Bucket, s.file(at, objectsFile), from, -1, minio.PutObjectOptions{PartSize: partSize})
		err = storeError("write to", err)
		from.CloseWithError(err)
		uploaded <- err
	}()
	objects, err := writeArchive(to, s.Keys, export)
	to.CloseWithError(err)
	return objects, cmp.Or(err, <-uploaded)
}

// ReadObjects visits a backup's keys. They are good only if it returns nil.
func (s *Store) ReadObjects(ctx context.Context, at Location, objects v1alpha1.BackedUpObjects, visit Visitor) error {
	file, err := s.open(ctx, s.file(at, objectsFile))
	if errors.Is(err, ErrNotFound) {
		return DamagedError{errors.New("its objects are missing from the store")}
	} else if err != nil {
		return err
	}
	defer file.Close()
	return readArchive(file, s.Keys, objects, visit)
}

// WriteManifest completes a backup.
func (s *Store) WriteManifest(ctx context.Context, m *Manifest) error {
	var file bytes.Buffer
	encrypted, err := s.Keys.encrypt(&file)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(encrypted).Encode(m), encrypted.Close()); err != nil {
		return err
	}
	_, err = s.s3.PutObject(ctx, s.Bucket, s.file(m.Location, manifestFile), &file, int64(file.Len()), minio.PutObjectOptions{})
	return storeError("write to", err)
}

// ReadManifest returns ErrNotFound for a backup that was never completed.
func (s *Store) ReadManifest(ctx context.Context, at Location) (*Manifest, error) {
	file, err := s.open(ctx, s.file(at, manifestFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readManifest(file, s.Keys, at)
}

func (s *Store) open(ctx context.Context, file string) (io.ReadCloser, error) {
	body, _, _, err := minio.Core{Client: s.s3}.GetObject(ctx, s.Bucket, file, minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, ErrNotFound
	}
	return body, storeError("read from", err)
}

// Clusters lists the names that have backups.
func (s *Store) Clusters(ctx context.Context) ([]string, error) {
	return s.list(ctx, s.folder(), false)
}

// Backups lists the completed backups of the clusters that have had a name.
func (s *Store) Backups(ctx context.Context, cluster string) (all []Location, err error) {
	files, err := s.list(ctx, s.folder(cluster, "backups"), true)
	for _, file := range files {
		if name, complete := strings.CutSuffix(file, "/"+manifestFile); complete {
			all = append(all, s.At(cluster, name))
		}
	}
	return all, err
}

// Delete removes a backup, its manifest first. Its volumes' data goes with PruneVolumes and the next backup.
func (s *Store) Delete(ctx context.Context, at Location) error {
	for _, file := range []string{manifestFile, objectsFile} {
		err := s.s3.RemoveObject(ctx, s.Bucket, s.file(at, file), minio.RemoveObjectOptions{})
		if err != nil && minio.ToErrorResponse(err).Code != minio.NoSuchBucket {
			return storeError("delete from", err)
		}
	}
	return nil
}

// list returns names relative to a folder. A namespace may have no bucket.
func (s *Store) list(ctx context.Context, folder string, recursive bool) (names []string, err error) {
	for object := range s.s3.ListObjectsIter(ctx, s.Bucket, minio.ListObjectsOptions{Prefix: folder, Recursive: recursive}) {
		if minio.ToErrorResponse(object.Err).Code == minio.NoSuchBucket {
			return nil, nil
		} else if object.Err != nil {
			return nil, storeError("list", object.Err)
		}
		names = append(names, strings.Trim(strings.TrimPrefix(object.Key, folder), "/"))
	}
	return names, ctx.Err() // The iterator ends in silence when it is cancelled.
}

func storeError(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s the backup store: %w", action, err)
}
