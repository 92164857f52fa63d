package gpushare

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const profiles = `version: v1
mig-configs:
  sevenths:
    - {devices: all, mig-enabled: true, mig-devices: {1g.10gb: 7}}
  first-only:
    - {devices: [0], mig-enabled: true, mig-devices: {1g.10gb: 2, 3g.40gb: 1}}
    - {devices: [1], mig-enabled: false}
`

func entry(settings string) string { return "version: v1\nsharing: {timeSlicing: {" + settings + "}}" }

func TestOfferPredictsWhatANodeOfTwoGPUsAdvertises(t *testing.T) {
	four := entry("resources: [{name: nvidia.com/gpu, replicas: 4}]")
	for name, tc := range map[string]struct {
		mixed           bool
		slicing, labels map[string]string
		want            map[string]int64
	}{
		"whole":                     {want: map[string]int64{"gpu": 2}},
		"the only entry is default": {slicing: map[string]string{"l40s": four}, want: map[string]int64{"gpu": 8}},
		"several have no default":   {slicing: map[string]string{"a": four, "b": four}, want: map[string]int64{"gpu": 2}},
		"saved on Windows": {
			slicing: map[string]string{"any": "\ufeff" + strings.ReplaceAll(four, "\n", "\r\n")},
			want:    map[string]int64{"gpu": 8},
		},
		"a label chooses the entry": {
			slicing: map[string]string{"any": four, "b": entry("renameByDefault: true, resources: [{name: gpu, replicas: 3}]")},
			labels:  map[string]string{SlicingLabel: "b"},
			want:    map[string]int64{"gpu.shared": 6},
		},
		"single MIG": {labels: map[string]string{MIGLabel: "sevenths"}, want: map[string]int64{"gpu": 14}},
		"mixed MIG, one size sliced": {
			mixed:   true,
			slicing: map[string]string{"any": entry("resources: [{name: nvidia.com/mig-1g.10gb, replicas: 5}]")},
			labels:  map[string]string{MIGLabel: "first-only"},
			want:    map[string]int64{"gpu": 1, "mig-1g.10gb": 10, "mig-3g.40gb": 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			layout := Layout{Mixed: tc.mixed}
			var err error
			if layout.Profiles, err = ParseMIG(map[string]string{migKey: profiles}); err != nil {
				t.Fatal(err)
			}
			if tc.slicing != nil {
				if layout.Slicings, layout.DefaultSlicing, err = ParseSlicing(tc.slicing); err != nil {
					t.Fatal(err)
				}
			}
			annotation, _ := json.Marshal(layout)
			if layout, err = Decode(string(annotation)); err != nil {
				t.Fatal(err)
			}
			got := map[string]int64{}
			for name, count := range layout.Offer(tc.labels, 2) {
				got[strings.TrimPrefix(string(name), "nvidia.com/")] = count.Value()
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("Offer: -want +got\n%s", diff)
			}
		})
	}
}

func TestMalformedConfigurationNamesTheFault(t *testing.T) {
	mig := func(key, text string) error { _, err := ParseMIG(map[string]string{key: text}); return err }
	slicing := func(text string) error { _, _, err := ParseSlicing(map[string]string{"any": text}); return err }
	for want, err := range map[string]error{
		"no key config.yaml":      mig("mig.yaml", profiles),
		"line 1":                  mig(migKey, "version: [v1"),
		"under mig-configs":       mig(migKey, "version: v1"),
		"devices must be all":     mig(migKey, strings.Replace(profiles, "all", "every", 1)),
		"must be 1 or more":       mig(migKey, strings.Replace(profiles, "7}", "0}", 1)),
		"key any: version":        slicing("sharing: {}"),
		"replicas of 2 or more":   slicing(entry("resources: [{name: gpu, replicas: 1}]")),
		"no key lists a resource": slicing("version: v1"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}
