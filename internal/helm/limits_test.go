package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/skerry-dev/skerry/internal/dev/pack"
)

// aliases is YAML of some 64 KiB that stands for 32 MiB.
var aliases = "a: &a " + strings.Repeat("x", 64<<10) + "\nb: [" + strings.Repeat("*a,", 512) + "]\n"

func packed(t *testing.T, name string, files map[string]string) string {
	t.Helper()
	archive, err := pack.Chart{Name: name, Version: "1.0.0", Files: files}.Archive()
	if err != nil {
		t.Fatal(err)
	}
	return string(archive)
}

// nested returns the files of a chart with subcharts depth deep, each used under several names.
func nested(t *testing.T, depth, names int) map[string]string {
	t.Helper()
	if depth == 0 {
		return nil
	}
	var dependencies strings.Builder
	for i := range names {
		fmt.Fprintf(&dependencies, "{name: sub, version: 1.0.0, alias: a%d},", i)
	}
	return map[string]string{
		"Chart.yaml":     "{apiVersion: v2, name: sub, version: 1.0.0, dependencies: [" + dependencies.String() + "]}",
		"charts/sub.tgz": packed(t, "sub", nested(t, depth-1, names)),
	}
}

func TestAChartPastALimitIsNotLoaded(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"just under the size":        {map[string]string{"big": strings.Repeat("x", MaxChartBytes-4096)}, ""},
		"over the size":              {map[string]string{"big": strings.Repeat("x", MaxChartBytes)}, "24 MiB"},
		"values count eight times":   {map[string]string{"values.yaml": strings.Repeat("#", MaxChartBytes/8)}, "24 MiB"},
		"values with a few aliases":  {map[string]string{"values.yaml": "{a: &a {b: c}, d: *a}"}, ""},
		"values with many":           {map[string]string{"values.yaml": aliases}, "24 MiB"},
		"the same by another path":   {map[string]string{"values.yaml/.": aliases}, "24 MiB"},
		"the same in a subchart":     {map[string]string{"charts/sub.tgz": packed(t, "sub", map[string]string{"values.yaml": aliases})}, "24 MiB"},
		"subcharts at the limit":     {nested(t, maxChartDepth, 1), ""},
		"subcharts past it":          {nested(t, maxChartDepth+1, 1), "nested deeper"},
		"subcharts under many names": {nested(t, 6, 10), "24 MiB"},
	} {
		_, err := loadArchive([]byte(packed(t, "app", c.files)))
		if (err == nil) != (c.want == "") || (err != nil && !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestARecordPastALimitIsNotOpened(t *testing.T) {
	type object = map[string]any
	for name, c := range map[string]struct {
		record object
		want   string
	}{
		"an ordinary one":         {object{"manifest": "{a: &a b, c: *a}"}, ""},
		"too many bytes":          {object{"manifest": strings.Repeat("x", maxRecordBytes)}, "over the limit"},
		"too many values":         {object{"config": make([]int, maxRecordItems+2)}, "over the limit"},
		"aliases in the manifest": {object{"manifest": aliases}, "over the limit"},
		"aliases in a hook":       {object{"hooks": []object{{"manifest": aliases}}}, "over the limit"},
	} {
		var zipped bytes.Buffer
		writer := gzip.NewWriter(&zipped)
		if err := json.NewEncoder(writer).Encode(c.record); err != nil || writer.Close() != nil {
			t.Fatal(err)
		}
		secret := &corev1.Secret{Data: map[string][]byte{"release": base64.StdEncoding.AppendEncode(nil, zipped.Bytes())}}
		_, err := newBudget(1).unpack(secret)
		if (err == nil) != (c.want == "") || (err != nil && !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
