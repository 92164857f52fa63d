package form

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const manifest = `# The lab's cluster
metadata:
  name: lab
spec:
  host: lab.example.com # not in the form
  nodeGroups:
    cpu:
      minReplicas: 1 # always on
      taints: [{key: a, effect: NoSchedule}]
`

// submit sends the form of a manifest as a browser would, with some fields changed.
func submit(text string, changes map[string]string) (string, error) {
	request := url.Values{"manifest": {text}, "shown": {text}, "fields": {""}}
	for _, field := range Draw(text, Choices{}, nil).fields() {
		if !field.ReadOnly && (field.Kind != "switch" || field.Value != "") {
			request.Set(field.ID, field.Value)
		}
	}
	for id, value := range changes {
		request.Set(id, value)
	}
	return Apply(request)
}

func TestAnEditChangesItsFieldAndNothingElse(t *testing.T) {
	for _, c := range []struct {
		changes  map[string]string
		from, to string
	}{
		{nil, "", ""},
		{map[string]string{"group-0-min": " 2 "}, "1 # always", "2 # always"},
		{map[string]string{"group-0-min": "two"}, "1 # always", "two # always"},
		{map[string]string{"group-0-min": ""}, "      minReplicas: 1 # always on\n", ""},
		{map[string]string{"name": "007"}, "name: lab", `name: "007"`},
		{map[string]string{"name": "no"}, "name: lab", `name: "no"`},
		{map[string]string{"name": "a: {b}"}, "name: lab", `name: 'a: {b}'`},
		{map[string]string{"group-0-name": "on", "group-0-min": "3"}, "cpu:\n      minReplicas: 1", "\"on\":\n      minReplicas: 3"},
		{map[string]string{"add": ""}, "}]\n", "}]\n    workers:\n      maxReplicas: 2\n"},
		{map[string]string{"remove": "0"}, manifest[strings.Index(manifest, "nodeGroups"):], "nodeGroups: {}\n"},
		{map[string]string{"group-0-model": "m"}, "}]\n", "}]\n      gpus:\n        - name: m\n  addons:\n    gpuOperator:\n      enabled: true\n"},
	} {
		want := strings.Replace(manifest, c.from, c.to, 1)
		for _, saved := range []string{manifest, strings.ReplaceAll(manifest, "\n", "\r\n")} {
			got, err := submit(saved, c.changes)
			if diff := cmp.Diff(want, got); diff != "" || err != nil {
				t.Errorf("%v: %v\n%s", c.changes, err, diff)
			}
		}
	}
}

func TestTheDiskOfACozystackGroupIsEditedUnderItsOwnName(t *testing.T) {
	got, err := submit("spec: {nodeGroups: {md0: {diskSize: 45Gi}}}", map[string]string{"group-0-disk": "60Gi"})
	if want := "spec: {nodeGroups: {md0: {diskSize: 60Gi}}}\n"; got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAnEditOfOneAliasLeavesTheOthers(t *testing.T) {
	got, err := submit("spec: {nodeGroups: {a: &a {minReplicas: 1}, b: *a, c: {<<: *a, maxReplicas: 2}}}", map[string]string{"group-0-min": "5"})
	if want := "spec: {nodeGroups: {a: {minReplicas: 5}, b: {minReplicas: 1}, c: {maxReplicas: 2, minReplicas: 1}}}\n"; got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestWhatCannotBeWrittenIsRefusedAndNothingIsLost(t *testing.T) {
	const two = "spec: {nodeGroups: {a: {gpus: [{name: m}]}, b: {}}}\n"
	for id, value := range map[string]string{"group-0-name": "b", "group-1-name": "", "group-0-gpus": "1000000000"} {
		if got, err := submit(two, map[string]string{id: value}); got != two || err == nil {
			t.Errorf("%s=%s gives %s, %v", id, value, got, err)
		}
	}
	for _, text := range []string{"", "[", "- a", "a: 1\n---\nb: 2\n", "a: &a [*a]"} {
		if got, _ := submit(text, map[string]string{"name": "x"}); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestARefusalStandsAtItsField(t *testing.T) {
	f := Draw(manifest, Choices{}, errors.New(`KubernetesCluster "lab" is invalid:
* spec.nodeGroups.cpu: each group needs a name
* spec.nodeGroups[cpu]: Invalid value: minReplicas is above maxReplicas
* spec.nodeGroups.cpu.minReplicas: Invalid value: -1: spec.nodeGroups.cpu.minReplicas in body should be at least 0
* spec.nodeGroups.cpu.gpus[0].name: no such model
* Invalid value: spec.version is below the running v1.34.3
* spec.nodeGroups.cpu.taints[0].key: bad`))
	g := f.Groups[0]
	want := [][]string{
		{"each group needs a name"}, {"minReplicas is above maxReplicas", "should be at least 0"}, {"no such model"},
		{"spec.version is below the running v1.34.3"}, {"spec.nodeGroups.cpu.taints[0].key: bad"},
	}
	if diff := cmp.Diff(want, [][]string{g.Name.Faults, g.Min.Faults, g.Model.Faults, f.Version.Faults, f.Faults}); diff != "" {
		t.Error(diff)
	}
}
