package console

import (
	"bytes"
	"cmp"
	"fmt"
	"html/template"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/skerry-dev/skerry/internal/ops"
)

// templates holds each page, with the layout and the parts that pages share.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(template.FuncMap{
		"ago": ago, "date": date, "tone": tone, "count": count, "percent": percent, "model": modelName, "sentence": sentence,
		"amounts": amounts, "volumes": ops.VolumesOf, "join": strings.Join, "lower": strings.ToLower,
		"hours": hours, "soak": duration.HumanDuration, "inc": func(i int) int { return i + 1 },
	}).ParseFS(files, "templates/shared/*.html"))
	pages := map[string]*template.Template{}
	names, _ := fs.Glob(files, "templates/*.html")
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return pages
})

func draw(part string, v *visit, p *page) ([]byte, error) {
	var html bytes.Buffer
	err := templates()[p.template].ExecuteTemplate(&html, part, struct {
		*page
		Viewer viewer
	}{p, v.viewer})
	return html.Bytes(), err
}

// ago does not count seconds, which would be wrong as soon as they are shown.
func ago(t metav1.Time) string {
	if since := time.Since(t.Time); since >= time.Minute {
		return duration.ShortHumanDuration(since) + " ago"
	}
	return "just now"
}

func date(t metav1.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") }

// tone is the class that colours a phase or a level.
func tone(state any) string {
	switch fmt.Sprint(state) {
	case "Ready", "Completed", "Complete", "Active", "Up to date", "ok":
		return "good"
	case "Refused", "Lost", "Failed", "FAILED", "Error", "Halted", "Conflict", "MissingBackend":
		return "bad"
	case "Capacity", "Paused", "Warning", "warning", "Reclaimed":
		return "warn"
	case "Hibernated", "Ended", "Waiting", "Normal", "Off", "skipped", "":
		return "idle"
	}
	return "busy"
}

func count(n any, noun string) string {
	if fmt.Sprint(n) != "1" {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func percent(part, whole int) string {
	return fmt.Sprintf("%.2f%%", 100*float64(part)/float64(max(whole, 1)))
}

func hours(n float64) string {
	if n >= 100 || n == 0 {
		return humanize.Comma(int64(math.Round(n)))
	}
	return fmt.Sprintf("%.3g", math.Round(n*100)/100)
}

// amounts puts resources in a researcher's words. Limits follow from the requests, and are left out.
func amounts(list corev1.ResourceList) string {
	words := map[corev1.ResourceName]string{corev1.ResourceCPU: "CPU", corev1.ResourceMemory: "memory", corev1.ResourceEphemeralStorage: "disk"}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(list)) {
		if !strings.HasPrefix(string(name), "limits.") {
			parts = append(parts, fmt.Sprint(new(list[name]), " ", cmp.Or(words[name], "× "+modelName(string(name)))))
		}
	}
	return strings.Join(parts, ", ")
}

// modelName drops the vendor, and the chip that NVIDIA's resource names start with.
func modelName(resource string) string {
	vendor, name, found := strings.Cut(resource, "/")
	if !found {
		return resource
	}
	if _, product, found := strings.Cut(name, "_"); found && vendor == "nvidia.com" {
		name = product
	}
	return strings.ReplaceAll(name, "_", " ")
}

func sentence(text any) string {
	if runes := []rune(fmt.Sprint(text)); len(runes) > 0 {
		return strings.ToUpper(string(runes[0])) + strings.ToLower(string(runes[1:]))
	}
	return ""
}
