package cli_test

import (
	"fmt"
	"strings"
	"testing"
)

// list joins n copies of an entry, in which # stands for its number.
func list(entry string, n int) string {
	entries := make([]string, n)
	for i := range entries {
		entries[i] = strings.ReplaceAll(entry, "#", fmt.Sprint(i))
	}
	return strings.Join(entries, ", ")
}

// The limits are those of docs/limits.md.
func TestASpecIsTakenAtEachLimitAndRefusedPastIt(t *testing.T) {
	each := func(spec, entry string) func(int) string {
		return func(n int) string { return fmt.Sprintf(spec, list(entry, n)) }
	}
	text := func(spec string, around int) func(int) string {
		return func(n int) string { return fmt.Sprintf(spec, strings.Repeat("x", n-around)) }
	}
	for _, c := range []struct {
		field string
		limit int
		spec  func(int) string
	}{
		{"nodeGroups", 64, each("nodeGroups: {%s}", "g#: {}")},
		{"nodeGroups", 63, text("nodeGroups: {%s: {}}", 0)},
		{"maxReplicas", 1000, func(n int) string { return fmt.Sprintf("nodeGroups: {g: {maxReplicas: %d}}", n) }},
		{"gpus", 16, each("nodeGroups: {g: {gpus: [%s]}}", "{name: nvidia.com/AD102GL_L40S}")},
		{"roles", 16, each("nodeGroups: {g: {roles: [%s]}}", "r#")},
		{"labels", 64, each("nodeGroups: {g: {labels: {%s}}}", "l#: a")},
		{"taints", 32, each("nodeGroups: {g: {taints: [%s]}}", "{key: t#, effect: NoSchedule}")},
		{"hostSelector", 32, each("nodeGroups: {g: {hostSelector: {%s}}}", "l#: a")},
		{"cloudInit", 32 << 10, text("nodeGroups: {g: {cloudInit: 'runcmd: [%s]'}}", len("runcmd: []"))},
		{"hosts", 64, each("addons: {ingressNginx: {enabled: true, hosts: [%s]}}", "h#.example.com")},
		{"applications", 64, each("applications: {%s}", "a#: {manifests: '# none'}")},
		{"manifests", 512 << 10, text("applications: {a: {manifests: '#%s'}}", 1)},
		{"coredns", 256 << 10, text("addons: {coredns: {valuesOverride: {a: %s}}}", len(`{"a":""}`))},
		{"coredns", 32, func(n int) string {
			return "addons: {coredns: {valuesOverride: " + strings.Repeat("{a: ", n) + "1" + strings.Repeat("}", n+2)
		}},
	} {
		if status, _, notes := runRender(t, clusterHead+"spec: {"+c.spec(c.limit)+"}", "-"); status != 0 {
			t.Errorf("%s at %d: status %d: %.300s", c.field, c.limit, status, notes)
		}
		if status, _, notes := runRender(t, clusterHead+"spec: {"+c.spec(c.limit+1)+"}", "-"); status != 1 || !strings.Contains(notes, c.field) {
			t.Errorf("%s past %d: status %d: %.300s", c.field, c.limit, status, notes)
		}
	}
}

func TestASizeThatWouldOverflowIsRefused(t *testing.T) {
	const mlHead = "apiVersion: skerry.dev/v1alpha1\nkind: MLCluster\nmetadata: {name: ml}\n"
	for _, size := range []string{`"9999999999999999999E"`, "9Ei", "9000000000000000"} {
		for field, manifest := range map[string]string{
			"g.resources.cpu":            clusterHead + "spec: {nodeGroups: {g: {resources: {cpu: #}}}}",
			"g.resources.memory":         clusterHead + "spec: {nodeGroups: {g: {resources: {memory: #}}}}",
			"g.ephemeralStorage":         clusterHead + "spec: {nodeGroups: {g: {ephemeralStorage: #}}}",
			"apiServer.resources.cpu":    clusterHead + "spec: {controlPlane: {apiServer: {resources: {cpu: #}}}}",
			"scheduler.resources.memory": clusterHead + "spec: {controlPlane: {scheduler: {resources: {memory: #}}}}",
			"notebookProfileList": mlHead + `spec: {clusterRef: {name: web}, mlBaseDomain: ml.example.org, postgreSQL: {enabled: true},
  jupyterHub: {enabled: true, notebookProfileList: [{displayName: a, cpu: #}]}}`,
		} {
			status, _, notes := runRender(t, strings.Replace(manifest, "#", size, 1), "-")
			if status != 1 || !strings.Contains(notes, field) || !strings.Contains(notes, "is over") {
				t.Errorf("%s at %s: status %d: %.300s", field, size, status, notes)
			}
		}
	}
}
