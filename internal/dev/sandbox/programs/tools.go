package programs

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"golang.org/x/mod/modfile"
	"k8s.io/apimachinery/pkg/util/version"
)

// A Tool is a Go program whose version a module under hack/tools pins.
type Tool struct {
	name    string // on PATH and in the cache
	setting string // the environment variable that names a copy
	folder  string // under hack/tools
	module  string
	command string // its package in the module, if the folder pins other tools too
	stamp   string // the variable that must hold its version, if any
	oldest  string // a copy on PATH that reports less is ignored
	several bool   // it is a folder of programs
	forPods bool   // it must be static, so a copy on PATH is ignored
}

// The tools that a Store can build.
var (
	// Etcd before 3.6 fails some watches of a recent kube-apiserver.
	Etcd = Tool{name: "etcd", setting: "SKERRY_ETCD", folder: "etcd", module: "go.etcd.io/etcd/server/v3", oldest: "3.6.0"}
	// Crossplane is the core and the RBAC manager. Unstamped, it refuses every
	// package that asks for a version.
	Crossplane = Tool{
		name: "crossplane-core", setting: "SKERRY_CROSSPLANE_CORE", folder: "crossplane", module: "github.com/crossplane/crossplane/v2",
		command: "cmd/crossplane", stamp: "github.com/crossplane/crossplane-runtime/v2/pkg/version.version",
	}
	// CrossplaneCLI is the crossplane command. It is pinned beside the core, so
	// that the libraries of both are compiled once.
	CrossplaneCLI = Tool{
		name: "crossplane", setting: "SKERRY_CROSSPLANE_CLI", folder: "crossplane", module: "github.com/crossplane/cli/v2",
		command: "cmd/crossplane",
	}
	// CoreDNS has only the plugins of its chart's default Corefile.
	CoreDNS = Tool{name: "coredns", folder: "coredns", module: "github.com/coredns/coredns", forPods: true}
	// MetricsServer serves the API behind `kubectl top`.
	MetricsServer = Tool{name: "metrics-server", folder: "metrics-server", module: "sigs.k8s.io/metrics-server", forPods: true}
	// NetworkPolicies is the controller of kube-network-policies.
	NetworkPolicies = Tool{name: "network-policies", folder: "network-policies", module: "sigs.k8s.io/kube-network-policies"}
	// Konnectivity is a folder with the tunnel's server and agent.
	Konnectivity = Tool{name: "konnectivity", folder: "konnectivity", module: "sigs.k8s.io/apiserver-network-proxy", several: true}
	// Kueue is its manager. Its module also holds its chart.
	Kueue = Tool{name: "kueue", folder: "kueue", module: "sigs.k8s.io/kueue", forPods: true}
	// CloudNativePG is the operator, which also runs beside each PostgreSQL.
	CloudNativePG = Tool{name: "cloudnative-pg", folder: "cloudnative-pg", module: "github.com/cloudnative-pg/cloudnative-pg", forPods: true}
	// ExternalSecrets is the operator, its webhook and its certificate controller.
	ExternalSecrets = Tool{name: "external-secrets", folder: "external-secrets", module: "github.com/external-secrets/external-secrets", forPods: true}
	// KubeRay is its operator.
	KubeRay = Tool{name: "kuberay", folder: "kuberay", module: "github.com/ray-project/kuberay/ray-operator", forPods: true}
	// GoTemplating is the function that the benchmarks compare ours with.
	GoTemplating = Tool{name: "function-go-templating", setting: "SKERRY_GO_TEMPLATING", folder: "function-go-templating", module: "github.com/crossplane-contrib/function-go-templating"}
)

// Tool returns the path of a tool: the one that its setting names, one on
// PATH, or one that it builds and caches.
func (s *Store) Tool(ctx context.Context, t Tool) (string, error) {
	if set := os.Getenv(t.setting); set != "" {
		path, err := exec.LookPath(set)
		if err != nil {
			return "", fmt.Errorf("cannot use %s: %w", t.setting, err)
		}
		return filepath.Abs(path)
	}
	if path, err := exec.LookPath(t.name); err == nil && !t.forPods && t.accepts(ctx, path) {
		return path, nil
	}

	pinned, err := s.pinned(t.folder, t.module)
	if err != nil {
		return "", err
	}
	dir, err := s.once(ctx, t.name+"-"+pinned, func(dir string) error {
		defer s.Announce("Building %s %s (once)", t.name, pinned)()
		ldflags := "-ldflags=-s -w"
		if t.stamp != "" {
			ldflags += " -X " + t.stamp + "=" + pinned
		}
		into := filepath.Join(dir, t.name)
		if t.several {
			into += string(filepath.Separator)
		}
		_, err := Go(ctx, s.toolDir(t.folder), "build", ldflags, "-o", into, t.pattern())
		return err
	})
	if err != nil {
		if t.setting != "" {
			return "", fmt.Errorf("cannot build %s, install it or set %s: %w", t.name, t.setting, err)
		}
		return "", fmt.Errorf("cannot build %s: %w", t.name, err)
	}
	return filepath.Join(dir, t.name), nil
}

// ModuleDir returns the source of a tool. Crossplane's holds its CRDs and its
// Helm chart, under cluster/.
func (s *Store) ModuleDir(ctx context.Context, t Tool) (string, error) {
	pinned, err := s.pinned(t.folder, t.module)
	if err != nil {
		return "", err
	}
	out, err := Go(ctx, s.toolDir(t.folder), "mod", "download", "-json", t.module+"@"+pinned)
	if err != nil {
		return "", fmt.Errorf("cannot download %s: %w", t.module, err)
	}
	var module struct{ Dir string }
	if err := json.Unmarshal(out, &module); err != nil {
		return "", fmt.Errorf("cannot locate %s: %w", t.module, err)
	}
	return module.Dir, nil
}

// pattern tells go build what to build.
func (t Tool) pattern() string {
	if t.command == "" {
		return "tool"
	}
	return t.module + "/" + t.command
}

func (t Tool) accepts(ctx context.Context, path string) bool {
	if t.oldest == "" {
		return true
	}
	v, err := reportedVersion(ctx, path)
	return err == nil && v.AtLeast(version.MustParseGeneric(t.oldest))
}

func (s *Store) toolDir(folder string) string {
	return filepath.Join(s.Source, "hack", "tools", folder)
}

// pinned returns the version of module that a tool's go.mod requires.
func (s *Store) pinned(folder, module string) (string, error) {
	path := filepath.Join(s.toolDir(folder), "go.mod")
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("cannot read the tool's module: %w", err)
	}
	file, err := modfile.ParseLax(path, data, nil)
	if err != nil {
		return "", fmt.Errorf("cannot parse the tool's module: %w", err)
	}
	for _, r := range file.Require {
		if r.Mod.Path == module {
			return r.Mod.Version, nil
		}
	}
	return "", fmt.Errorf("%s does not require %s", path, module)
}

var threeParts = regexp.MustCompile(`\d+\.\d+\.\d+`)

func reportedVersion(ctx context.Context, path string) (*version.Version, error) {
	out, err := output(exec.CommandContext(ctx, path, "--version"))
	if err != nil {
		return nil, err
	}
	return version.ParseGeneric(string(threeParts.Find(out)))
}
