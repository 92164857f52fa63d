// Package manifests lists the inputs that tests put before Skerry: the
// examples, testdata/ here, and any in $SKERRY_MANIFESTS.
package manifests

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
)

// wordsMark starts the first line of a refused file.
const wordsMark = "# error holds:"

// A Refusal is a file that must be refused.
type Refusal struct {
	Path string
	// Words must all be in the error.
	Words []string
}

// Check fails the test unless the message holds every word.
func (r Refusal) Check(t testing.TB, message string) {
	t.Helper()
	for _, word := range r.Words {
		if !strings.Contains(message, word) {
			t.Errorf("the refusal lacks %q: %s", word, message)
		}
	}
}

// Examples returns the files under examples/, but for what `skerry import` reads.
func Examples(t testing.TB) []string {
	t.Helper()
	return slices.DeleteFunc(yamlFiles(t, filepath.Join(source(t), "examples")), func(path string) bool {
		return filepath.Base(filepath.Dir(path)) == "juju"
	})
}

// Accepted returns the files that must pass, the examples among them.
func Accepted(t testing.TB) []string {
	t.Helper()
	return append(Examples(t), external(t, "accepted")...)
}

// Refused returns the files that must be refused.
func Refused(t testing.TB) []Refusal {
	t.Helper()
	var refusals []Refusal
	for _, path := range append(yamlFiles(t, filepath.Join(source(t), "test", "manifests", "testdata")), external(t, "refused")...) {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		first, _, _ := strings.Cut(string(data), "\n")
		words, ok := strings.CutPrefix(first, wordsMark)
		if !ok {
			t.Fatalf("%s must start with %q", path, wordsMark)
		}
		refusals = append(refusals, Refusal{Path: path, Words: strings.Fields(words)})
	}
	return refusals
}

func external(t testing.TB, folder string) []string {
	t.Helper()
	root := os.Getenv("SKERRY_MANIFESTS")
	if root == "" {
		return nil
	}
	return yamlFiles(t, filepath.Join(root, folder))
}

func source(t testing.TB) string {
	t.Helper()
	root, err := programs.FindSource()
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func yamlFiles(t testing.TB, folder string) []string {
	t.Helper()
	var files []string
	err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".yaml" {
			files = append(files, path)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found no manifests in %s: %v", folder, err)
	}
	return files
}
