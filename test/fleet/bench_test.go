package fleet

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/test/must"
)

var (
	clusters    = flag.Int("clusters", 200, "clusters of BenchmarkFleet, each with ten VMs and three Addons")
	restTime    = flag.Duration("rest", 5*time.Minute, "how long BenchmarkFleet watches the converged fleet")
	hostileTime = flag.Duration("hostile", 2*time.Minute, "how long BenchmarkHostileTenants lets them misbehave")
	profiles    = flag.String("profiles", "", "folder for the provider's heap and CPU profiles")
)

// The benchmarks here measure one long run each, so they ignore b.N. Run them
// with -benchtime 1x.

func BenchmarkScaleUp(b *testing.B) {
	r := newRig(b)
	p := r.startProvider(b)
	r.addHostileClusters(b)
	sample := func(b *testing.B, cluster string) {
		var took []time.Duration
		began, used := time.Now(), p.cpu(b)
		for range 21 {
			took = append(took, r.scaleUp(b, cluster))
		}
		slices.Sort(took)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(took[len(took)/2].Milliseconds()), "median-ms")
		b.ReportMetric(float64(took[len(took)-1].Milliseconds()), "worst-ms")
		b.ReportMetric(100*(p.cpu(b)-used).Seconds()/time.Since(began).Seconds(), "%core")
		b.ReportMetric(p.memory(b, "VmHWM"), "peak-MiB")
	}
	b.Run("alone", func(b *testing.B) { sample(b, victim) })
	r.addGPUTeam(b)
	b.Run("with_a_free_GPU", func(b *testing.B) { sample(b, gpuTeam) })
	r.turnHostile(b)
	// Each of these waits for the API that hangs, and they outnumber the workers.
	for i := range 32 {
		name := fmt.Sprint("more", i)
		r.create(b, infra.NodePoolKind, "hangs", name, fmt.Sprintf(poolSpec, 1))
		r.create(b, infra.AddonKind, "hangs", name, fmt.Sprintf(addonSpec, name, "hangs"))
	}
	b.Run("beside_hostile_tenants", func(b *testing.B) { sample(b, victim) })
	p.saveProfile(b, "hostile-heap", "heap")
	p.saveProfile(b, "hostile-cpu", "profile?seconds=15")
}

func BenchmarkFleet(b *testing.B) {
	const nodes, addons = 10, 3
	// On a busy machine it could miss a renewal. A graceful restart frees the lease at once anyway.
	const alone = "--leader-election=false"
	r, parent := newRig(b), b
	p := r.startProvider(b, alone)
	have, creation := 0, time.Duration(0)
	for _, size := range []int{*clusters / 10, *clusters} {
		used := p.cpu(b)
		for ; have < size; have++ {
			if have == size-size/5 {
				go p.saveProfile(b, fmt.Sprint("creation-", size), "profile?seconds=20")
			}
			r.addCluster(b, fmt.Sprint("c", have), nodes, addons)
			if have%20 == 19 {
				r.awaitConverged(b, (have+1)*nodes)
			}
		}
		r.awaitConverged(b, size*nodes)
		p.awaitCaughtUp(b, size)
		creation += p.cpu(b) - used
		b.Run(fmt.Sprint(size, "_clusters"), func(b *testing.B) {
			b.ReportMetric(creation.Seconds(), "creation-cpu-s")
			r.measureRest(b, p)
		})
	}
	p.saveProfile(b, "fleet-heap", "heap?gc=1")
	p.saveProfile(b, "fleet-cpu", "profile?seconds=30")

	b.Run("restart", func(b *testing.B) {
		before := r.versions(b)
		p.stop(b, syscall.SIGTERM)
		r.takeTenantWrites()
		began := time.Now()
		p = r.startProvider(parent, alone)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(p.awaitCaughtUp(b, have).Sub(began).Seconds(), "caught-up-s")
		b.ReportMetric(p.cpu(b).Seconds(), "cpu-s")
		b.ReportMetric(p.memory(b, "VmHWM"), "peak-MiB")
		r.awaitConverged(b, have*nodes)
		r.reportWrites(b, p, before)
	})

	// While the provider is down, a cluster gets one more pod than it has room for.
	b.Run("restart_with_a_waiting_pod", func(b *testing.B) {
		var took []time.Duration
		for _, cluster := range []string{"c0", fmt.Sprint("c", have/2), fmt.Sprint("c", have-1)} {
			p.stop(b, syscall.SIGTERM)
			for i := range nodes + 1 {
				r.addPendingPod(b, cluster, fmt.Sprint("waiting", i))
			}
			took = append(took, r.timeToNextVM(b, cluster, func(int) time.Time {
				defer func() { p = r.startProvider(parent, alone) }()
				return time.Now()
			}))
		}
		slices.Sort(took)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(took[1].Seconds(), "median-s")
		b.ReportMetric(took[2].Seconds(), "worst-s")
	})
}

// BenchmarkHostileTenants has fifty tenants make the provider hold all that they can.
func BenchmarkHostileTenants(b *testing.B) {
	const tenants = 50
	r := newRig(b)
	p := r.startProvider(b)
	r.addCluster(b, victim, 0, 1)
	for i := range tenants {
		r.addCluster(b, fmt.Sprint("h", i), 0, 1)
	}
	r.awaitConverged(b, 0)
	b.ReportMetric(p.memory(b, "VmHWM"), "calm-MiB")
	kinds := []func(*rig, testing.TB, string, string){(*rig).flood, (*rig).bloat, (*rig).stream, (*rig).inflateRelease, (*rig).hang}
	for i := range tenants {
		kinds[i%len(kinds)](r, b, fmt.Sprint("h", i), victim)
	}
	time.Sleep(*hostileTime)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(r.scaleUp(b, victim).Seconds(), "scale-up-s")
	b.ReportMetric(p.memory(b, "VmHWM"), "peak-MiB")
	p.saveProfile(b, "hostile-heap", "heap")
}

func (r *rig) measureRest(b *testing.B, p *provider) {
	time.Sleep(45 * time.Second) // A pool's status and a tenant's poll may lag.
	p.takeWrites()
	r.takeTenantWrites()
	before, used := r.versions(b), p.cpu(b)
	time.Sleep(*restTime)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*(p.cpu(b)-used).Seconds()/restTime.Seconds(), "%core")
	b.ReportMetric(p.memory(b, "VmRSS"), "MiB")
	b.ReportMetric(p.memory(b, "VmHWM"), "peak-MiB")
	r.reportWrites(b, p, before)
}

func (r *rig) reportWrites(b *testing.B, p *provider, before map[types.UID]string) {
	writes := append(p.takeWrites(), r.takeTenantWrites()...)
	if b.ReportMetric(float64(len(writes)), "writes"); len(writes) > 0 {
		b.Log("such as", writes[0], "and", writes[len(writes)/2], "and", writes[len(writes)-1])
	}
	touched, after := 0, r.versions(b)
	for uid, version := range before {
		if after[uid] != version {
			touched++
		}
	}
	b.ReportMetric(float64(touched), "VMs-touched")
}

func (r *rig) takeTenantWrites() (writes []string) {
	for _, d := range r.proxies.Range {
		writes = append(writes, d.(*proxy).takeWrites()...)
	}
	return writes
}

func (r *rig) versions(t testing.TB) map[types.UID]string {
	versions := map[types.UID]string{}
	for _, vm := range r.vms(t) {
		versions[vm.UID] = vm.ResourceVersion
	}
	return versions
}

func (p *provider) saveProfile(t testing.TB, name, path string) {
	if *profiles != "" {
		must.Succeed(t, os.WriteFile(filepath.Join(*profiles, name+".pprof"), get("http://"+p.profiling+"/debug/pprof/"+path), 0o600))
	}
}
