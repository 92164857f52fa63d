package backup

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

// A Visitor is given each etcd key, less the cluster's prefix, and its value.
type Visitor func(key string, value []byte) error

// An Exporter visits every key at one revision, and returns that.
type Exporter func(Visitor) (revision int64, err error)

type digest struct {
	hash.Hash
	bytes int64
}

func (d *digest) Write(p []byte) (int, error) {
	d.bytes += int64(len(p))
	return d.Hash.Write(p)
}

func (d *digest) String() string { return hex.EncodeToString(d.Sum(nil)) }

// writeArchive streams keys as a tar file, through zstd and age.
func writeArchive(to io.Writer, keys Keys, export Exporter) (objects v1alpha1.BackedUpObjects, err error) {
	encrypted, err := keys.encrypt(to)
	if err != nil {
		return objects, err
	}
	sum := &digest{Hash: sha256.New()}
	compressed, err := zstd.NewWriter(io.MultiWriter(encrypted, sum), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2))
	if err != nil {
		return objects, err
	}
	files := tar.NewWriter(compressed)
	objects.Revision, err = export(func(key string, value []byte) error {
		objects.Count++
		objects.Bytes += int64(len(value))
		if err := files.WriteHeader(&tar.Header{Name: key, Size: int64(len(value)), Mode: 0o600}); err != nil {
			return err
		}
		_, err := files.Write(value)
		return err
	})
	if err != nil {
		// Without its last chunk, what was written so far does not decrypt.
		_ = compressed.Close()
		return objects, err
	}
	err = errors.Join(files.Close(), compressed.Close(), encrypted.Close())
	objects.CompressedBytes, objects.SHA256 = sum.bytes, sum.String()
	return objects, err
}

// readArchive visits every key. Only its end shows that the archive is the one that is wanted.
func readArchive(from io.Reader, keys Keys, want v1alpha1.BackedUpObjects, visit Visitor) error {
	source := &trackedReader{Reader: from}
	plain, err := keys.decrypt(source)
	if err != nil {
		return source.blame(err)
	}
	sum := &digest{Hash: sha256.New()}
	decompressed, err := zstd.NewReader(io.TeeReader(plain, sum), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer decompressed.Close()
	for files := tar.NewReader(decompressed); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // A key is never used as a path.
			return source.blame(err)
		}
		value := make([]byte, header.Size)
		if _, err := io.ReadFull(files, value); err != nil {
			return source.blame(err)
		}
		if err := visit(header.Name, value); err != nil {
			return err
		}
	}
	if _, err := io.Copy(io.Discard, decompressed); err != nil {
		return source.blame(err)
	}
	if sum.String() != want.SHA256 {
		return DamagedError{errors.New("its objects are not those that its manifest describes")}
	}
	return nil
}

// A trackedReader tells a failure to fetch, which may pass, from damage, which will not.
type trackedReader struct {
	io.Reader
	failure error
}

func (r *trackedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.failure = err
	}
	return n, err
}

func (r *trackedReader) blame(err error) error {
	switch {
	case r.failure != nil:
		return r.failure
	case errors.Is(err, ErrWrongKey):
		return err
	}
	return DamagedError{err}
}
