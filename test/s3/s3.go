// Package s3 runs a real S3 server, MinIO, on loopback.
package s3

import (
	"crypto/rand"
	"net"
	"os"
	"os/exec"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/test/must"
)

// Bucket is the bucket that every server has.
const Bucket = "backups"

// A Server lasts until its test ends.
type Server struct {
	*minio.Client
	AccessKey, SecretKey string
}

// Program returns the path of a program from conda-forge.
func Program(t testing.TB, p programs.Package) string {
	t.Helper()
	store, err := programs.Open(os.Stderr)
	must.Succeed(t, err)
	path, err := store.Package(t.Context(), p)
	must.Succeed(t, err)
	return path
}

// Start runs a server with an empty bucket.
func Start(t testing.TB) *Server {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	must.Succeed(t, free.Close())
	s, address := &Server{AccessKey: "skerry", SecretKey: rand.Text()}, free.Addr().String()

	server := exec.CommandContext(t.Context(), Program(t, programs.MinIO), "server", "--quiet", "--address", address, t.TempDir())
	server.Env = []string{"HOME=" + t.TempDir(), "MINIO_ROOT_USER=" + s.AccessKey, "MINIO_ROOT_PASSWORD=" + s.SecretKey, "MINIO_BROWSER=off", "MINIO_UPDATE=off"}
	must.Succeed(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })

	s.Client, err = minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(s.AccessKey, s.SecretKey, ""), Region: "us-east-1"})
	must.Succeed(t, err)
	must.Eventually(t, func() error { return s.MakeBucket(t.Context(), Bucket, minio.MakeBucketOptions{}) })
	return s
}
