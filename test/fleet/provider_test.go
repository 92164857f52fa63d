package fleet

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/skerry-dev/skerry/test/must"
)

// A provider is one process of the shipped binary.
type provider struct {
	// proxy is its own way to the host, and so tells its writes from another's.
	*proxy
	cmd                *exec.Cmd
	metrics, profiling string
}

func (r *rig) startProvider(t testing.TB, flags ...string) *provider {
	t.Helper()
	p := &provider{proxy: r.openProxy(t, r.hostServer.Config, ""), metrics: freeAddress(t), profiling: freeAddress(t)}
	dir := t.TempDir()
	kubeconfig := filepath.Join(dir, "kubeconfig")
	must.Succeed(t, os.WriteFile(kubeconfig, p.kubeconfig, 0o600))
	log, err := os.Create(filepath.Join(dir, "log"))
	must.Succeed(t, err)

	p.cmd = exec.CommandContext(t.Context(), r.program, append(flags, "--metrics-address", p.metrics, "--profile-address", p.profiling, "--health-address=0")...)
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), "KUBECONFIG="+kubeconfig), log
	must.Succeed(t, p.cmd.Start())
	t.Cleanup(func() {
		_, _ = p.cmd.Wait(), log.Close() // It is killed when the test ends.
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the provider's log ends:\n%s", text[max(0, len(text)-3000):])
		}
	})
	return p
}

func freeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func (p *provider) stop(t testing.TB, signal syscall.Signal) {
	t.Helper()
	must.Succeed(t, p.cmd.Process.Signal(signal))
	_ = p.cmd.Wait() // A kill is reported as an error.
}

// cpu is the processor time that the process has used.
func (p *provider) cpu(t testing.TB) time.Duration {
	t.Helper()
	return time.Duration(p.scrape().sum("process_cpu_seconds_total") * float64(time.Second))
}

// memory returns a line of /proc/PID/status in MiB: VmRSS now, or VmHWM at its peak.
func (p *provider) memory(t testing.TB, field string) float64 {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	must.Succeed(t, err)
	_, line, _ := strings.Cut(string(status), field+":")
	var kibibytes float64
	_, err = fmt.Sscan(line, &kibibytes)
	must.Succeed(t, err)
	return kibibytes / 1024
}

// get returns nothing while the process does not answer.
func get(url string) []byte {
	response, err := (&http.Client{Timeout: 2 * time.Minute}).Get(url)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return body
}

type scraped string

func (p *provider) scrape() scraped { return scraped(get("http://" + p.metrics + "/metrics")) }

// sum adds up the samples that start with a name, and any first labels.
func (s scraped) sum(prefix string) (total float64) {
	for line := range strings.Lines(string(s)) {
		if strings.HasPrefix(line, prefix) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			total += value
		}
	}
	return total
}

// awaitCaughtUp waits until the provider sees every tenant, has looked at every
// resource, and has nothing left to do. It returns since when that has been so.
func (p *provider) awaitCaughtUp(t testing.TB, clusters int) (since time.Time) {
	t.Helper()
	await(t, func() error {
		s := p.scrape()
		seen, busy := s.sum("skerry_tenant_reachable"), s.sum("workqueue_depth")+s.sum("controller_runtime_active_workers")
		for _, kind := range []string{"ControlPlane", "NodePool", "Addon"} {
			done := s.sum(`controller_runtime_reconcile_total{controller="` + strings.ToLower(kind) + "-namespaced")
			busy += max(0, s.sum(`skerry_resources{kind="`+kind)-done)
		}
		if since.IsZero() || int(seen) < clusters || busy > 0 {
			since = time.Now()
		}
		if time.Since(since) < 2500*time.Millisecond { // After a start, settled resources wait outside the queues for up to 2 s.
			time.Sleep(time.Duration(clusters) * 4 * time.Millisecond) // A scrape's cost grows with the fleet.
			return fmt.Errorf("the provider sees %.0f of %d tenants, and has %.0f things to do", seen, clusters, busy)
		}
		return nil
	})
	return since
}
