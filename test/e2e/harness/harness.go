// Package harness gives end-to-end tests a host, and a namespace each.
//
// The host is a new sandbox, unless SKERRY_HOST_KUBECONFIG names a real one or
// SKERRY_SANDBOX a sandbox that is already up.
package harness

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
)

// The one host of a test binary. With a real host, sandbox is nil.
var (
	source         string
	hostKubeconfig string
	hostAPI        *API
	sandbox        *control.Sandbox
	upFlags        []string
	stopHost       func() error
)

// HastyEdits returns flags for Main. Tests make in a minute the edits that take a
// team days, for which Crossplane would throttle their clusters.
func HastyEdits(more ...string) []string {
	const burst = "--circuit-breaker-burst=2000"
	return append(more, "--crossplane-flag="+burst, "--provider-flag="+burst)
}

// Main is a package's TestMain. Flags go to `skerry-sandbox up`.
func Main(m *testing.M, flags ...string) {
	if !flag.Parsed() { // A suite may have changed a flag since.
		flag.Parse()
	}
	log.SetLogger(logr.Discard())
	if testing.Short() || flag.Lookup("test.list").Value.String() != "" {
		os.Exit(m.Run())
	}
	code := 1
	var err error
	upFlags = flags
	stopHost, err = start(flags)
	if err == nil {
		code = m.Run()
	}
	if err := errors.Join(err, stopHost()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// ReplaceSandbox destroys the sandbox with all that it holds, and starts an empty one.
func ReplaceSandbox(t testing.TB) {
	t.Helper()
	if Sandbox(t); os.Getenv("SKERRY_SANDBOX") != "" {
		t.Skip("this test destroys its sandbox, so SKERRY_SANDBOX must not name one")
	}
	err := stopHost()
	if err == nil {
		stopHost, err = start(upFlags)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func start(flags []string) (stop func() error, err error) {
	stop = func() error { return nil }
	if source, err = programs.FindSource(); err != nil {
		return stop, err
	}
	if hostKubeconfig = os.Getenv("SKERRY_HOST_KUBECONFIG"); hostKubeconfig == "" {
		dir := control.Dir(os.Getenv("SKERRY_SANDBOX"))
		if dir == "" {
			suite, _ := os.Getwd()
			dir = control.Dir(Source(".sandbox", filepath.Base(suite)))
			if stop, err = startSandbox(dir, flags); err != nil {
				return stop, err
			}
		}
		if sandbox, err = control.Open(dir); err != nil {
			return stop, err
		}
		hostKubeconfig = dir.Kubeconfig()
	}
	config, err := clientcmd.BuildConfigFromFlags("", hostKubeconfig)
	if err != nil {
		return stop, fmt.Errorf("cannot read the host's kubeconfig: %w", err)
	}
	hostAPI, err = NewAPI(config)
	return stop, err
}

func startSandbox(dir control.Dir, flags []string) (stop func() error, err error) {
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = source, os.Stderr, os.Stderr
		return cmd
	}
	stop = func() error { return nil }
	if os.Getenv("SKERRY_NO_BUILD") == "" {
		if err := command("make", "--silent", "build").Run(); err != nil {
			return stop, fmt.Errorf("cannot build the programs: %w", err)
		}
	}
	// The sandbox ends when this pipe closes, so it never outlives the tests.
	theirs, ours, err := os.Pipe()
	if err != nil {
		return stop, err
	}
	defer theirs.Close()
	program := Source("bin", "skerry-sandbox")
	up := command(program, append([]string{"up", "--dir", string(dir), "--quiet", "--lifeline", "--machines=simulated"}, flags...)...)
	up.Stdin = theirs
	return func() error { return errors.Join(command(program, "down", "--dir", string(dir)).Run(), ours.Close()) }, up.Run()
}

// Source returns a path in Skerry's source tree.
func Source(below ...string) string { return filepath.Join(append([]string{source}, below...)...) }

// Host returns an admin's access to the host.
func Host() *API { return hostAPI }

// HostKubeconfig is the path of an admin's kubeconfig for the host.
func HostKubeconfig() string { return hostKubeconfig }

// Unavailable skips a test that this machine cannot run, or fails it if
// SKERRY_REQUIRE_ALL_TIERS is set.
func Unavailable(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("SKERRY_REQUIRE_ALL_TIERS") != "" {
		t.Fatalf("SKERRY_REQUIRE_ALL_TIERS is set, but %s", why)
	}
	t.Skip(why)
}

// Long skips a test that takes minutes, unless SKERRY_LONG is set.
func Long(t testing.TB) {
	t.Helper()
	if os.Getenv("SKERRY_LONG") == "" {
		Unavailable(t, "this test takes minutes: `make test-long` runs it")
	}
}

func needHost(t testing.TB) {
	t.Helper()
	if hostAPI == nil {
		Unavailable(t, "-short starts no host")
	}
}
