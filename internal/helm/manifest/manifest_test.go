package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    {{ not a template }}\n"

func TestDecodeReadsFilesAsPeopleSaveThem(t *testing.T) {
	want, err := Decode([]byte(configMap + "---\n" + configMap))
	if err != nil || len(want) != 2 {
		t.Fatalf("got %v, %v", want, err)
	}
	saved := "\ufeff" + strings.ReplaceAll("# Mine.\n---\n"+configMap+"--- # Next.\n\n---\n"+configMap+"---\n", "\n", "\r\n")
	got, err := Decode([]byte(saved))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestDecodeRefusesWithoutQuoting(t *testing.T) {
	for want, text := range map[string]string{
		"document 2: it needs apiVersion": configMap + "---\ndata: {password: hunter2}\n",
		"limit of 2000 objects":           strings.Repeat(configMap+"---\n", MaxObjects+1),
		"aliases expand":                  configMap + "  a: &a " + strings.Repeat("hunter2", 1<<10) + "\n  b: [" + strings.Repeat("*a,", 1<<10) + "]",
		"limit of 12 MiB":                 strings.Repeat("#", MaxBytes+1),
	} {
		if _, err := Decode([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEveryContainersImageIsMirrored(t *testing.T) {
	const job = "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: {spec: {initContainers: [{image: %s}], containers: [{image: %s}]}}}}"
	objects, err := Decode(fmt.Appendf(nil, job+"\n---\n"+job, "busybox", "quay.io/a/b", "m.example/library/busybox", "m.example/a/b"))
	if err != nil {
		t.Fatal(err)
	}
	Edits{ImageMirror: "m.example/"}.Apply(objects[0])
	if diff := cmp.Diff(objects[1], objects[0]); diff != "" {
		t.Error(diff)
	}
}
