package juju_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/cli/juju"
)

// An expectation is text that the spec and the notes must hold between them, and text that they must not.
type expectation struct {
	bundle     string
	has, lacks []string
}

func expectAll(t *testing.T, cases map[string]expectation) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			spec, notes := convert(t, c.bundle)
			for _, text := range c.has {
				if !strings.Contains(spec+notes, text) {
					t.Errorf("%q is missing:\n%s%s", text, spec, notes)
				}
			}
			for _, text := range c.lacks {
				if strings.Contains(spec+notes, text) {
					t.Errorf("%q is there:\n%s%s", text, spec, notes)
				}
			}
		})
	}
}

const sized = `applications:
  w: &w {charm: kubernetes-worker, num_units: 3, constraints: cores=4 mem=16G}
  m: {charm: kubernetes-control-plane, num_units: 1}
`

func overlaid(applications string) string {
	return sized + "---\napplications: {" + applications + "}\n"
}

func TestASizeThatOnlyACloudKnowsIsNamed(t *testing.T) {
	expectAll(t, map[string]expectation{
		"a known size": {bundle: sized, lacks: []string{"instanceType"}},
		"an overlay that moves to GPU machines": {
			bundle: overlaid("w: {constraints: instance-type=p3.2xlarge root-disk=100G}"),
			has:    []string{`"p3.2xlarge" cannot be translated, so each node gets 1 CPU, 4Gi of memory and no GPU: set instanceType and gpus in nodeGroups.w`, "100Gi"},
			lacks:  []string{"hostSelector", "no such setting"},
		},
		"on a machine": {
			bundle: "{machines: {0: {constraints: instance-type=Standard_NC6}}, applications: {kubernetes-worker: {num_units: 1, to: [0]}}}",
			has:    []string{`"Standard_NC6" cannot be translated`},
		},
		"half a size":    {bundle: overlaid("w: {constraints: cores=8 instance-type=}"), has: []string{"gets 8 CPU, 4Gi"}, lacks: []string{"translated"}},
		"GPUs by tag":    {bundle: overlaid("w: {constraints: cores=8 mem=8G tags=gpu}"), has: []string{"none of their GPUs"}},
		"the GPU driver": {bundle: overlaid("containerd: {options: {gpu_driver: nvidia}}"), has: []string{"gpu_driver: list the GPUs"}},
		"the control plane's": {
			bundle: overlaid("m: {constraints: instance-type=m5.large}"), has: []string{"set controlPlane.apiServer.resources"}, lacks: []string{"nothing to do"},
		},
	})
}

func TestOverlaysApplyAsInJuju(t *testing.T) {
	const related = sized + "  db: {charm: mysql}\n  db2: {charm: mysql}\nrelations: [[db:a, w:a], [m, db], [db2:a, w:a], [m:k, w:k]]\n---\n"
	expectAll(t, map[string]expectation{
		"an application goes with its relations": {
			bundle: related + "applications: {db: null}", has: []string{"db2:a to w:a", "covers 1 of"}, lacks: []string{"db:a", "m to db", "applications.db:"},
		},
		"relations add up":  {bundle: related + "relations: [[db2:b, m:b]]", has: []string{"db2:a to w:a", "db2:b to m:b"}},
		"an empty heading":  {bundle: related + "applications:\nrelations:\n", has: []string{"db2:a to w:a", "minReplicas: 3"}},
		"an anchor's users": {bundle: sized + "  v: *w\n---\napplications: {w: {num_units: 5}}", has: []string{"minReplicas: 3", "minReplicas: 5"}},
		"machines are replaced": {
			bundle: "{machines: {0: {constraints: cores=7}}, applications: {kubernetes-worker: {to: [0]}}}\n---\nmachines: {0: {}}", lacks: []string{`"7"`},
		},
	})
}

func TestASilentBundleHasItsCharmsDefaults(t *testing.T) {
	expectAll(t, map[string]expectation{
		"nothing set": {bundle: sized, has: []string{"- ingress-nginx", "level: Request", "Kubernetes Dashboard", "max_user_watches"}, lacks: []string{"exposed"}},
		"null":        {bundle: overlaid("w: {expose: false, options: {ingress: null}}, m: {options: {audit-policy: null}}"), has: []string{"- ingress-nginx", "level: Request"}},
		"switched off": {
			bundle: overlaid("w: {expose: true, options: {ingress: false, sysctl: ''}}, m: {options: {audit-policy: '', enable-dashboard-addons: false}}"),
			has:    []string{"w.expose: nodes have no address"}, lacks: []string{"ingress", "audit", "Dashboard", "sysctl"},
		},
		"defaults spelt out": {
			bundle: overlaid("m: {options: {allow-privileged: 'true', enable-metrics: true, dns_domain: cluster.local, extra_sans: ''}}"),
			lacks:  []string{"allow-privileged", "enable-metrics", "dns_domain", "extra_sans"},
		},
		"other values": {
			bundle: overlaid("m: {options: {dns_domain: corp, audit-policy: 'rules: []', register-with-taints: ''}}"),
			has:    []string{"always cluster.local", "its own policy", "also ran your pods"},
		},
		"a cloud's charm": {bundle: overlaid("aws-integrator: {num_units: 1}"), has: []string{"aws-integrator: nodes are VMs on the host"}},
		"no workers":      {bundle: overlaid("w: null"), has: []string{"warning: applications: there is no kubernetes-worker"}},
	})
}

func TestNFSBecomesSharedStorage(t *testing.T) {
	expectAll(t, map[string]expectation{
		"none": {bundle: sized, lacks: []string{"sharedStorage"}},
		"a server with a disk": {
			bundle: sized + "  files: {charm: 'cs:nfs-9', num_units: 1, constraints: root-disk=200G}\n  wiki: {}\nrelations: [[files:nfs, w:nfs], [files:nfs, wiki:nfs]]",
			has:    []string{"sharedStorage:\n    enabled: true\n    size: 200Gi", "storageClassName: shared", "covers 1 of", "files:nfs to wiki:nfs"},
			lacks:  []string{"to w:nfs", "over: applications.files"},
		},
		"two servers": {
			bundle: overlaid("a: {charm: nfs, constraints: root-disk=1T}, b: {charm: nfs, constraints: root-disk=512G}"), has: []string{"size: 1536Gi"},
		},
		"no disk, and what has no place": {
			bundle: overlaid("nfs: {num_units: 2, expose: true, constraints: mem=4G, options: {storage_root: /srv}}"),
			has:    []string{"set addons.sharedStorage.size", "nfs.num_units:", "nfs.expose:", "nfs.constraints.mem:", "nfs.options.storage_root:"},
			lacks:  []string{"size:"},
		},
	})
}

func TestARefusedKeyOfUserDataCostsOnlyItself(t *testing.T) {
	with := func(text string) string { return fmt.Sprintf("%s  v: *w\ncloudinit-userdata: %q", sized, text) }
	expectAll(t, map[string]expectation{
		"an older spelling": {
			bundle: with("preruncmd: [first]\nca-certs: {trusted: [PEM]}"), has: []string{"ca-certs: {trusted: [PEM]}", "- first"}, lacks: []string{"over: cloudinit"},
		},
		"a key that undoes the join": {
			bundle: with("hostname: other\npackages: [jq]"), has: []string{"packages: [jq]", "not carried over: cloudinit-userdata.hostname:"}, lacks: []string{"other"},
		},
		"a key that holds an anchor": {bundle: with("odd: &a [jq]\npackages: *a"), has: []string{"packages: [jq]", "userdata.odd:"}},
		"one file of two": {
			bundle: with("write_files: [{path: /etc/motd, permissions: 0644}, {path: /etc/hostname}]"),
			has:    []string{"[{path: /etc/motd, permissions: 0644}]", "write_files[1]: it would overwrite"},
		},
		"one list of commands": {bundle: with("postruncmd: [last]\npreruncmd: [{a: b}]"), has: []string{"- last", "userdata.preruncmd:"}},
		"a long key": {
			bundle: with("packages: [jq]\nfinal_message: " + strings.Repeat("x", 40<<10)), has: []string{"packages: [jq]", "userdata.final_message: it has"},
		},
		"a repeated key": {bundle: with("packages: [vim]\npackages: [jq]"), has: []string{"packages: [jq]", "only the last holds"}, lacks: []string{"vim"}},
		"a script":       {bundle: with("#!/bin/sh\npackages: [jq]"), has: []string{"put scripts under runcmd"}, lacks: []string{"jq"}},
		"broken YAML":    {bundle: with("packages:\n\t- jq"), has: []string{"line 2 is indented with a tab"}},
	})
}

// repeat joins n copies of an entry, in which # stands for its number.
func repeat(entry string, n int) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(strings.ReplaceAll(entry, "#", fmt.Sprint(i)))
	}
	return all.String()
}

// swollen are bundles within the size limit that could cost far more than their
// size, by the words of what must come of each.
var swollen = map[string]string{
	"aliases expand":             sized + "description: &a " + strings.Repeat("x", 100_000) + "\nrelations:\n" + repeat("- [*a, w]\n", 10_000),
	"already set at line":        sized + repeat("a: 1\n", 20_000),
	"more notes of this kind":    sized + repeat("k#: 1\n", 100_000),
	"xx.options.k0":              sized + "  ? " + strings.Repeat("x", 100_000) + "\n  : {charm: etcd, options: {" + repeat("k#: 1,", 20_000) + "}}",
	"provided: the bundle":       sized + repeat("  a#: {charm: etcd}\n", 20_000) + "relations:\n" + repeat("- [a#, w]\n", 20_000),
	"constraints: they are over": "machines: {0: {constraints: " + repeat("k#=1 ", 50_000) + "}}\napplications:\n" + repeat("  w#: {charm: kubernetes-worker, to: [0]}\n", 64),
	"over 64 overlays":           sized + repeat("---\na: 1\n", 1000),
}

func TestASwollenBundleGetsAShortAnswer(t *testing.T) {
	for want, bundle := range swollen {
		_, notes, err := juju.Import([]byte(bundle), catalog.Defaults())
		if answer := fmt.Sprint(notes, err); !strings.Contains(answer, want) || len(answer) > juju.MaxSize {
			t.Errorf("got %d bytes, want %q: %.300s", len(answer), want, answer)
		}
	}
}

func BenchmarkSwollenBundles(b *testing.B) {
	for name, bundle := range swollen {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _, _ = juju.Import([]byte(bundle), catalog.Defaults())
			}
		})
	}
}
