package juju_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/functions/cluster"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/cli/juju"
)

// convert returns the spec as YAML, and the notes as lines.
func convert(t *testing.T, bundle string) (spec, notes string) {
	t.Helper()
	imported, all, err := juju.Import([]byte(bundle), catalog.Defaults())
	if err != nil {
		t.Fatal(err)
	}
	text, err := yaml.Marshal(imported.Spec)
	if err != nil {
		t.Fatal(err)
	}
	for _, note := range all {
		notes += note.String() + "\n"
	}
	return string(text), notes
}

func example(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("../../../examples/juju/bundle.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestImport(t *testing.T) {
	cases := map[string]struct {
		bundle, want string
		notes        []string
	}{
		"a current bundle with an overlay": {
			bundle: example(t),
			want: `{version: v1.33, addons: {ingressNginx: {enabled: true}},
				controlPlane: {replicas: 3, apiServer: {resources: {cpu: "2", memory: 8Gi}}, audit: {level: Request}},
				nodeGroups: {
					batch: {minReplicas: 1, maxReplicas: 1, resources: {cpu: "16", memory: 64Gi}, labels: {workload: batch}, roles: [ingress-nginx]},
					kubernetes-worker: {minReplicas: 2, maxReplicas: 2, resources: {cpu: "4", memory: 16Gi}, ephemeralStorage: 64Gi,
						roles: [ingress-nginx], hostSelector: {tag.skerry.dev/ssd: "true"},
						cloudInit: "runcmd:\n    - sysctl -w vm.max_map_count=262144\n"}}}`,
			notes: []string{
				"provided: applications.etcd:", "provided: applications.easyrsa:", "provided: applications.calico:",
				"not carried over: applications.ceph-csi: the charm ceph-csi: volumes come from the host",
				"not carried over: relations: ceph-csi:kubernetes to kubernetes-control-plane:juju-info",
				"not carried over: applications.kubernetes-control-plane.constraints.root-disk",
			},
		},
		"an old bundle, of a version that is gone": {
			bundle: `services:
  m: {charm: "cs:~containers/kubernetes-master-642", num_units: 2, options: {channel: 1.14/stable}}
  w: {charm: "cs:bionic/kubernetes-worker-7", num_units: 3, constraints: cpu-cores=2 mem=1.5G, machine: {tags: [kubernetes worker]}}`,
			want: `{version: v1.30, controlPlane: {replicas: 2, audit: {level: Request}}, addons: {ingressNginx: {enabled: true}},
				nodeGroups: {w: {minReplicas: 3, maxReplicas: 3, roles: [ingress-nginx],
				resources: {cpu: "2", memory: 1536Mi}, hostSelector: {tag.skerry.dev/kubernetes-worker: "true"}}}}`,
			notes: []string{"warning: applications.m: version v1.14 is not offered"},
		},
		"a channel that looks like a number": {
			bundle: "applications: {kubernetes-worker: {num_units: 1, channel: 1.30}}",
			want:   "{version: v1.30, addons: {ingressNginx: {enabled: true}}, nodeGroups: {kubernetes-worker: {minReplicas: 1, maxReplicas: 1, roles: [ingress-nginx]}}}",
		},
		"constraints on the machines": {
			bundle: `{machines: {"0": {constraints: mem=2048 cores=8}}, applications: {kubernetes-worker: {num_units: 1, to: [0], constraints: cores=1}}}`,
			want:   `{addons: {ingressNginx: {enabled: true}}, nodeGroups: {kubernetes-worker: {minReplicas: 1, maxReplicas: 1, roles: [ingress-nginx], resources: {cpu: "1", memory: 2Gi}}}}`,
		},
		"an overlay that changes and removes": {
			bundle: "services: {a: {charm: kubernetes-worker, num_units: 1}, b: {charm: kubernetes-worker}}\n---\napplications: {a: {num_units: 5}, b: null}\n",
			want:   "{addons: {ingressNginx: {enabled: true}}, nodeGroups: {a: {minReplicas: 5, maxReplicas: 5, roles: [ingress-nginx]}}}",
		},
		"workers that share an anchor": {
			bundle: "applications:\n  a: &w {charm: kubernetes-worker, num_units: 1, options: {labels: x=y}}\n  b: {<<: *w, num_units: 2}\n  c: *w\n",
			want: `{addons: {ingressNginx: {enabled: true}}, nodeGroups: {a: {minReplicas: 1, maxReplicas: 1, roles: [ingress-nginx], labels: {x: "y"}}, b: {minReplicas: 2, maxReplicas: 2, roles: [ingress-nginx], labels: {x: "y"}},
				c: {minReplicas: 1, maxReplicas: 1, roles: [ingress-nginx], labels: {x: "y"}}}}`,
		},
		"a script where commands should be": {
			bundle: `applications: {kubernetes-worker: {num_units: 1, cloudinit-userdata: "postruncmd: [c]\nruncmd: b\npreruncmd: [a]"}}`,
			want:   `{addons: {ingressNginx: {enabled: true}}, nodeGroups: {kubernetes-worker: {minReplicas: 1, maxReplicas: 1, roles: [ingress-nginx], cloudInit: "runcmd:\n    - a\n    - b\n    - c\n"}}}`,
			notes:  []string{"its commands became one runcmd list"},
		},
		"what has no place": {
			bundle: `{odd: 1, applications: {kubernetes-worker: {num_units: 1, strange: 1, options: {rare: 1, labels: "a/b/c=d"},
  constraints: "tags=^slow zones=z1", machine: {rack: 1}, cloudinit-userdata: "{"}}}`,
			want: "{addons: {ingressNginx: {enabled: true}}, nodeGroups: {kubernetes-worker: {minReplicas: 1, maxReplicas: 1, roles: [ingress-nginx]}}}",
			notes: []string{
				"not carried over: odd:", ".strange:", ".options.rare:", `"a/b/c=d"`, `"^slow"`, ".constraints.zones:", ".machine.rack:", ".cloudinit-userdata:",
			},
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			spec, notes := convert(t, tc.bundle)
			var got, want any
			if err := yaml.Unmarshal([]byte(strings.ReplaceAll(tc.want, "\t", " ")), &want); err != nil {
				t.Fatal(err)
			}
			if err := yaml.Unmarshal([]byte(spec), &got); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("spec (-want +got):\n%s", diff)
			}
			for _, note := range tc.notes {
				if !strings.Contains(notes, note) {
					t.Errorf("no note holds %q:\n%s", note, notes)
				}
			}
		})
	}
}

func TestABundleReadsTheSameHoweverItWasSaved(t *testing.T) {
	clean := example(t)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	wantSpec, wantNotes := convert(t, clean)
	for name, saved := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + strings.Replace(clean, "\n---", "\n\ufeff---", 1),
		"UTF-16":          wide,
		"empty documents": "---\n# nothing\n---\n" + clean + "---\n",
		"quoted":          strings.NewReplacer("num_units: 2", `num_units: "2"`, "expose: true", "expose: 'yes'").Replace(clean),
	} {
		if spec, notes := convert(t, saved); spec != wantSpec || notes != wantNotes {
			t.Errorf("%s:\n%s", name, cmp.Diff(wantSpec+wantNotes, spec+notes))
		}
	}
}

func TestABrokenBundleIsRefusedWithItsCause(t *testing.T) {
	worker := func(fields string) string { return "applications: {kubernetes-worker: {" + fields + "}}" }
	for bundle, want := range map[string]string{
		"":                      "empty",
		"applications:\n  a: [": "line 2",
		"- a\n- b":              "expected keys such as applications",
		"kind: Pod":             "not a Juju bundle",
		"applications: {db: {charm: cs:mysql-3}}": "and has mysql",
		"applications: [a]":                       "applications: expected a mapping",
		"{services: {}, applications: {}}":        "both services and applications",
		worker("num_units: many"):                 "applications.kubernetes-worker.num_units",
		worker("num_units: 1001"):                 "from 0 to 1000",
		worker("constraints: mem=4GB"):            `constraints.mem: "4GB" is not a size`,
		worker("constraints: big"):                "name=value",
		strings.Repeat("#", juju.MaxSize+1):       "larger than",
	} {
		if _, _, err := juju.Import([]byte(bundle), catalog.Defaults()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want an error with %q", bundle, err, want)
		}
	}
}

func FuzzImport(f *testing.F) {
	f.Add(example(f))
	f.Add("services: {w: &w {charm: kubernetes-worker, to: [0], machine: {tags: [a b]}}, x: *w}\nmachines: {0: {constraints: mem=1T}}")
	f.Add("applications: {kubernetes-worker: {options: {labels: kubernetes.io/os=linux}}}")
	f.Fuzz(func(t *testing.T, bundle string) {
		imported, _, err := juju.Import([]byte(bundle), catalog.Defaults())
		if err != nil {
			return
		}
		if err := cluster.Check(&imported.Spec); err != nil {
			t.Errorf("the function refuses what was imported: %v", err)
		}
	})
}

func TestAVersionThatIsNotOfferedBecomesTheNearest(t *testing.T) {
	for channel, want := range map[string]string{"1.9": "v1.30", "1.29": "v1.30", "1.33": "v1.33", "1.38": "v1.37"} {
		bundle := "applications: {kubernetes-worker: {channel: " + channel + "/stable}}"
		cluster, _, err := juju.Import([]byte(bundle), catalog.Defaults())
		if err != nil || cluster.Spec.Version != want {
			t.Errorf("%s: got %+v, %v, want %s", channel, cluster, err, want)
		}
	}
}
