// Package backup measures the export of a cluster's objects from a real etcd to a real S3 server.
package backup

import (
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/minio/minio-go/v7"
	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/skerry-dev/skerry/internal/backup"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/internal/host/datastore"
	"github.com/skerry-dev/skerry/test/must"
	"github.com/skerry-dev/skerry/test/s3"
)

const (
	objectBytes = 5 << 10
	turns       = 3
)

// A usual cluster has some 5,000 objects.
func BenchmarkBackup(b *testing.B) {
	debug.SetGCPercent(35) // As in the provider.
	server := s3.Start(b)
	identity, err := age.GenerateHybridIdentity()
	must.Succeed(b, err)
	keys, err := backup.ParseKeys([]byte(identity.String()))
	must.Succeed(b, err)
	store, err := backup.Open(backup.Config{
		Endpoint: server.EndpointURL().String(), Region: "us-east-1", Bucket: s3.Bucket, AccessKey: server.AccessKey, SecretKey: server.SecretKey, Keys: keys,
	}, "team")
	must.Succeed(b, err)

	for _, count := range []int{5_000, 50_000, 150_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			endpoint := startEtcd(b)
			schema, err := datastore.Dial([]string{endpoint}, nil, "shop")
			must.Succeed(b, err)
			defer schema.Close()
			fill(b, schema, count)

			var baseline, written, checked []float64
			var peak uint64
			for range turns {
				baseline = append(baseline, seconds(func() { snapshotAndUpload(b, endpoint, server) }))
				peak = max(peak, peakMemory(func() {
					at, began := store.At("shop", "bench"), time.Now()
					objects, err := store.WriteObjects(b.Context(), at, func(visit backup.Visitor) (int64, error) { return schema.Export(b.Context(), visit) })
					must.Succeed(b, err)
					written = append(written, time.Since(began).Seconds())
					must.Succeed(b, store.ReadObjects(b.Context(), at, objects, func(string, []byte) error { return nil }))
					if checked = append(checked, time.Since(began).Seconds()); objects.Count != int64(count) {
						b.Fatalf("%d objects were backed up", objects.Count)
					}
				}))
			}
			b.ReportMetric(median(baseline), "s/snapshot+upload")
			b.ReportMetric(median(written), "s/written")
			b.ReportMetric(median(checked), "s/written+checked")
			b.ReportMetric(float64(peak>>20), "more-MiB")
		})
	}
}

func startEtcd(b *testing.B) (endpoint string) {
	store, err := programs.Open(os.Stderr)
	must.Succeed(b, err)
	program, err := store.Tool(b.Context(), programs.Etcd)
	must.Succeed(b, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(b, err)
	must.Succeed(b, free.Close())
	endpoint = "http://" + free.Addr().String()
	server := exec.CommandContext(b.Context(), program, "--data-dir="+b.TempDir(), "--unsafe-no-fsync",
		"--listen-client-urls="+endpoint, "--advertise-client-urls="+endpoint, "--listen-peer-urls=http://127.0.0.1:0")
	must.Succeed(b, server.Start())
	b.Cleanup(func() { _ = server.Wait() })
	return endpoint
}

// fill writes random text, which compresses worse than real objects do.
func fill(b *testing.B, schema *datastore.Schema, count int) {
	dice, raw := rand.NewChaCha8([32]byte{}), make([]byte, objectBytes*3/4)
	_, err := schema.Replace(b.Context(), func(put func(string, []byte) error) (err error) {
		for i := 0; i < count && err == nil; i++ {
			_, _ = dice.Read(raw)
			err = put(fmt.Sprint("configmaps/default/", i), base64.StdEncoding.AppendEncode(nil, raw))
		}
		return err
	})
	must.Succeed(b, err)
}

// snapshotAndUpload makes the calls of `etcdctl snapshot save`, and uploads the file.
func snapshotAndUpload(b *testing.B, endpoint string, server *s3.Server) {
	client, err := etcd.New(etcd.Config{Endpoints: []string{endpoint}, Logger: zap.NewNop()})
	must.Succeed(b, err)
	defer client.Close()
	snapshot, err := client.SnapshotWithVersion(b.Context())
	must.Succeed(b, err)
	file, err := os.Create(filepath.Join(b.TempDir(), "snapshot.db"))
	must.Succeed(b, err)
	defer file.Close()
	_, err = io.Copy(file, snapshot.Snapshot)
	must.Succeed(b, err)
	must.Succeed(b, file.Sync())
	_, err = server.FPutObject(b.Context(), s3.Bucket, "snapshot.db", file.Name(), minio.PutObjectOptions{})
	must.Succeed(b, err)
}

// peakMemory returns how far the memory that Go holds rises during work.
func peakMemory(work func()) uint64 {
	held := func() uint64 {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		metrics.Read(samples)
		return samples[0].Value.Uint64() - samples[1].Value.Uint64()
	}
	runtime.GC()
	debug.FreeOSMemory()
	before, done, peak := held(), make(chan struct{}), make(chan uint64)
	go func() {
		for most := before; ; {
			select {
			case <-done:
				peak <- most
				return
			case <-time.After(5 * time.Millisecond):
				most = max(most, held())
			}
		}
	}()
	work()
	close(done)
	return <-peak - before
}

func seconds(work func()) float64 {
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}
