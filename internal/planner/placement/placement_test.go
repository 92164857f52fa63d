package placement

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/test/must"
)

func TestChoose(t *testing.T) {
	const (
		small   = "{Name: small, reachable: true, total: {gpu: 8}, free: {cpu: 4, memory: 8Gi, gpu: 2}}"
		large   = "{Name: large, reachable: true, free: {cpu: 64, memory: 512Gi}}"
		crowded = "{Name: crowded, reachable: true, total: {gpu: 8}, free: {cpu: 1, memory: 1Gi, gpu: 6}}"
		idle    = "{Name: idle, reachable: true, total: {gpu: 4}, free: {cpu: 4, memory: 4Gi, gpu: 4}}"
		down    = "{Name: down, total: {gpu: 64}, free: {cpu: 640, memory: 5Ti, gpu: 64}}"
	)
	for name, tc := range map[string]struct {
		hosts []string
		gpus  map[string]int64
		want  string
	}{
		"the most room":                    {[]string{small, large, down}, nil, "large"},
		"the one with the model":           {[]string{small, large, down}, map[string]int64{"gpu": 1}, "small"},
		"the most free GPUs where it fits": {[]string{small, crowded, idle}, map[string]int64{"gpu": 1}, "idle"},
		"the shortest wait":                {[]string{small, crowded, large}, map[string]int64{"gpu": 7}, "crowded"},
		"the only one, though uncounted":   {[]string{large}, map[string]int64{"gpu": 1}, "large"},
		"the one with the model is down":   {[]string{large, down}, map[string]int64{"gpu": 1}, "known to have gpu"},
		"all are down":                     {[]string{down}, nil, "is reachable"},
		"none matches":                     {nil, nil, "has these labels"},
	} {
		var hosts []Host
		must.Succeed(t, yaml.UnmarshalStrict([]byte("["+strings.Join(tc.hosts, ",")+"]"), &hosts))
		got, err := Choose(hosts, Demand{MilliCPU: 2000, Memory: 2 << 30, GPUs: tc.gpus})
		if got != tc.want && (err == nil || !strings.Contains(err.Error(), tc.want)) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, tc.want)
		}
	}
}
