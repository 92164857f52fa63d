package backup

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"filippo.io/age"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/test/must"
)

func newKey(t *testing.T) string {
	identity, err := age.GenerateHybridIdentity()
	must.Succeed(t, err)
	return identity.String()
}

func parse(t *testing.T, file string) Keys {
	keys, err := ParseKeys([]byte(file))
	must.Succeed(t, err)
	return keys
}

func archiveOf(t *testing.T, keys Keys, values map[string]string) ([]byte, v1alpha1.BackedUpObjects) {
	var file bytes.Buffer
	objects, err := writeArchive(&file, keys, func(visit Visitor) (_ int64, err error) {
		for key, value := range values {
			err = errors.Join(err, visit(key, []byte(value)))
		}
		return 7, err
	})
	must.Succeed(t, err)
	return file.Bytes(), objects
}

func TestAnArchiveOpensWholeOrNotAtAll(t *testing.T) {
	key, values := newKey(t), map[string]string{"a/b": "1", "clusterroles/system:ü/../" + strings.Repeat("x", 300): "\x00\xff", "empty": ""}
	keys := parse(t, key)
	file, objects := archiveOf(t, keys, values)
	read := func(from io.Reader, keys Keys) error {
		got := map[string]string{}
		err := readArchive(from, keys, objects, func(key string, value []byte) error {
			got[key] = string(value)
			return nil
		})
		if err == nil && !maps.Equal(got, values) {
			t.Errorf("got %q", got)
		}
		return err
	}
	must.Succeed(t, read(bytes.NewReader(file), parse(t, "\ufeff# created: today\r\n"+newKey(t)+"\r\n\r\n"+key+"\r\n")))
	for i := range file {
		flipped := bytes.Clone(file)
		flipped[i] ^= 1
		if !Unreadable(read(bytes.NewReader(file[:i]), keys)) || !Unreadable(read(bytes.NewReader(flipped), keys)) {
			t.Fatalf("damage at byte %d is not reported as such", i)
		}
	}
	another, _ := archiveOf(t, keys, map[string]string{"a/b": "2"})
	if err := read(bytes.NewReader(another), keys); !Unreadable(err) {
		t.Errorf("another archive under the same key gives %v", err)
	}
	if err := read(bytes.NewReader(file), parse(t, newKey(t))); !errors.Is(err, ErrWrongKey) {
		t.Errorf("a wrong key gives %v", err)
	}
	if err := read(io.MultiReader(bytes.NewReader(file[:len(file)-5]), iotest.ErrReader(io.ErrUnexpectedEOF)), keys); err == nil || Unreadable(err) {
		t.Errorf("a broken connection gives %v", err)
	}
}

func TestABadKeyIsNotQuoted(t *testing.T) {
	key := newKey(t)
	if _, err := ParseKeys([]byte(key[:len(key)-1])); err == nil || strings.Contains(err.Error(), key[20:40]) {
		t.Errorf("got %v", err)
	}
}

// Each folder was written by a release, with `go test ./test/restore -record`. Never change one.
func TestTheBackupsOfEveryFormatStillOpen(t *testing.T) {
	folders, _ := filepath.Glob("testdata/format-*")
	if len(folders) != Format {
		t.Fatalf("there are %d recordings for %d formats", len(folders), Format)
	}
	for _, folder := range folders {
		read := func(name string) []byte {
			data, err := os.ReadFile(filepath.Join(folder, name))
			must.Succeed(t, err)
			return data
		}
		keys := parse(t, string(read("key")))
		// It is refused for another team, and still says whose it is.
		m, err := readManifest(bytes.NewReader(read(manifestFile)), keys, Location{"other", "shop", "good"})
		if !Unreadable(err) {
			t.Fatalf("%s: got %v", folder, err)
		}
		must.Succeed(t, m.check(m.Location))
		secrets, uid := 0, ""
		must.Succeed(t, readArchive(bytes.NewReader(read(objectsFile)), keys, m.Objects, Rewrite{From: m.SecretsKey}.Onto(func(key string, value []byte) error {
			if strings.HasPrefix(key, "secrets/default/data-") && UIDOf(value) != "" {
				secrets++
			} else if key == KeyKubeSystem {
				uid = string(UIDOf(value))
			}
			return nil
		})))
		if secrets != 20 || uid != m.Cluster.UID || len(m.Secrets["ca"]["ca.key"]) == 0 || m.Cluster.Spec == nil || m.Volumes.Password == "" {
			t.Errorf("%s: got %d Secrets of the cluster %s, and %+v", folder, secrets, uid, m.Cluster)
		}
	}
}
