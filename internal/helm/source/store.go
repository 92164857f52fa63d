// Package source downloads charts and manifests, within limits, and keeps them
// in memory. It writes no file and reads no Helm or Docker configuration, so a
// download can use only the credentials that its caller gives.
package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

// Limits on downloads.
const (
	MaxChartBytes = 8 << 20
	MaxFileBytes  = 8 << 20
	MaxIndexBytes = 32 << 20

	cacheBytes      = 32 << 20
	downloadTimeout = 2 * time.Minute
)

// Access is how a source may be reached.
type Access struct {
	Username, Password string
	// CA is trusted beside the public authorities.
	CA string
	// PublicOnly refuses loopback, private and link-local addresses. It is for
	// sources that a team chose and the admin did not list.
	PublicOnly bool
}

// A Chart names one version of a chart in an HTTP or OCI repository.
type Chart struct {
	Repository, Name, Version string
}

// String is part of a release's digest, which clusters store: never reword it.
func (c Chart) String() string {
	return fmt.Sprintf("%s %s from %s", c.Name, c.Version, c.Repository)
}

// A Store downloads each source once and keeps the most recently used. The zero
// Store is ready for use. Callers must not change the bytes that it returns.
type Store struct {
	downloads singleflight.Group

	mu     sync.Mutex
	recent []entry // The least recently used comes first.
	size   int
}

type entry struct {
	key  string
	data []byte
}

// Chart returns a chart's archive.
func (s *Store) Chart(ctx context.Context, chart Chart, access Access) ([]byte, error) {
	download := fromIndex
	if strings.HasPrefix(chart.Repository, ociScheme) {
		download = fromRegistry
	}
	data, err := s.get(ctx, chart.String(), access, func(ctx context.Context, w *web) ([]byte, error) {
		return download(ctx, w, chart)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot download chart %s: %w", chart, err)
	}
	return data, nil
}

// File returns what url serves. It must have the SHA-256 checksum, if one is given.
func (s *Store) File(ctx context.Context, url, checksum string, access Access) ([]byte, error) {
	data, err := s.get(ctx, url+" "+checksum, access, func(ctx context.Context, w *web) ([]byte, error) {
		data, err := w.get(ctx, url, MaxFileBytes, true)
		if err != nil {
			return nil, err
		}
		return data, verify(data, checksum)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot download %s: %w", url, err)
	}
	return data, nil
}

func (s *Store) get(ctx context.Context, name string, access Access, download func(context.Context, *web) ([]byte, error)) ([]byte, error) {
	// Access is part of the key, or one team's private chart would be served to
	// another that merely knows its name.
	key := sum(fmt.Appendf(nil, "%q %#v", name, access))
	if data, ok := s.lookUp(key); ok {
		return data, nil
	}
	done := s.downloads.DoChan(key, func() (any, error) {
		// Others may be waiting for this download, so it outlives its first caller.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), downloadTimeout)
		defer cancel()
		w, err := newWeb(access)
		if err != nil {
			return nil, err
		}
		defer w.client.CloseIdleConnections()
		data, err := download(ctx, w)
		if err == nil {
			s.keep(key, data)
		}
		return data, err
	})
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-done:
		data, _ := result.Val.([]byte)
		return data, result.Err
	}
}

func (s *Store) lookUp(key string) ([]byte, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.recent, func(e entry) bool { return e.key == key })
	if i < 0 {
		return nil, false
	}
	found := s.recent[i]
	s.recent = append(slices.Delete(s.recent, i, i+1), found)
	return found.data, true
}

func (s *Store) keep(key string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recent = append(s.recent, entry{key, data})
	for s.size += cap(data); s.size > cacheBytes; s.recent = slices.Delete(s.recent, 0, 1) {
		s.size -= cap(s.recent[0].data)
	}
}

func sum(data []byte) string {
	digest := sha256.Sum256(data)
	return hex.EncodeToString(digest[:])
}

func verify(data []byte, checksum string) error {
	if got := sum(data); checksum != "" && got != checksum {
		return fmt.Errorf("its SHA-256 checksum is %s, not %s", got, checksum)
	}
	return nil
}
