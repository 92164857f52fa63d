// Package control reaches a running sandbox from outside its namespaces.
//
// The one way in is an HTTP proxy on this machine's loopback, behind
// a password that only the sandbox's folder holds. It leads only inwards.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
)

// Addresses inside every sandbox.
const (
	// Registry holds images, packages and charts. It speaks plain HTTP.
	Registry = "10.200.0.1:5000"
	// API is the host's API server.
	API = "10.200.0.1:6443"
	// Ingress is the host's ingress controller, on ports 80 and 443.
	Ingress = "10.202.0.1"
	// Gateway is free for a Gateway API controller. Every name under GatewayDomain resolves to it.
	Gateway       = "10.202.255.1"
	GatewayDomain = "gateway.test"
	// ProviderMetrics is where the first provider serves /metrics.
	ProviderMetrics = "127.0.0.1:9100"
	// Supervisor answers what this package asks.
	Supervisor = "127.0.0.1:9000"
)

// The parts that are stood in for, unless the sandbox is given their real programs.
const (
	Kamaji   = "kamaji"
	KubeVirt = "kubevirt"
)

// ErrDown says that no sandbox runs in a folder.
var ErrDown = errors.New("the sandbox is not running: start it with `skerry-sandbox up`")

// A Dir is the folder of one sandbox.
type Dir string

// Lock is held for as long as the supervisor lives.
func (d Dir) Lock() string { return filepath.Join(string(d), "sandbox.lock") }

// Logs has a file for each program. It outlasts the sandbox.
func (d Dir) Logs() string { return filepath.Join(string(d), "logs") }

// Programs holds further programs for the Jobs that the sandbox runs.
func (d Dir) Programs() string { return d.Run("programs") }

// Run is a path in the part of the folder that ends with the sandbox.
func (d Dir) Run(below ...string) string {
	return filepath.Join(append([]string{string(d), "run"}, below...)...)
}

// Kubeconfig is an admin's configuration for the host, through the proxy.
func (d Dir) Kubeconfig() string { return d.Run("kubeconfig") }

// Trusted holds the certificates of authorities that tenants' API servers trust.
func (d Dir) Trusted() string { return d.Run("trusted") }

// Running reports whether a supervisor lives in the folder.
func (d Dir) Running() bool {
	lock := flock.New(d.Lock(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// A Sandbox is what is known of one from its start.
type Sandbox struct {
	Dir Dir `json:"dir"`
	// PID is the supervisor's, as this machine counts.
	PID int `json:"pid"`
	// ProxyURL includes the proxy's password.
	ProxyURL string `json:"proxyURL"`
	// Machines is the kind that VMs get unless they ask: real or simulated.
	Machines string `json:"machines"`
	// NoRealMachines says why real machines cannot run here. It is empty if they can.
	NoRealMachines string `json:"noRealMachines,omitempty"`
	// NoPolicies says why the host's NetworkPolicies are not enforced. It is empty if they are.
	NoPolicies string `json:"noPolicies,omitempty"`
	// Versions are the Kubernetes releases on offer, oldest first.
	Versions []string `json:"versions"`
	Kubectl  string   `json:"kubectl"`
	// Without lists the parts that were switched off.
	Without []string `json:"without,omitempty"`
	// Real lists the parts whose real programs run.
	Real []string `json:"real,omitempty"`
	// RealCRDs is true if Kamaji's and KubeVirt's own schemas are served.
	RealCRDs bool `json:"realCRDs"`
}

// Open returns the sandbox that runs in dir.
func Open(dir Dir) (*Sandbox, error) {
	data, err := os.ReadFile(dir.Run("sandbox.json"))
	if errors.Is(err, os.ErrNotExist) || !dir.Running() {
		return nil, ErrDown
	}
	s := &Sandbox{}
	if err == nil {
		err = json.Unmarshal(data, s)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the sandbox's state: %w", err)
	}
	return s, nil
}

// Save records the sandbox for Open.
func (s *Sandbox) Save() error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return os.WriteFile(s.Dir.Run("sandbox.json"), data, 0o600)
}

// Proxy sends every request through the sandbox's proxy.
func (s *Sandbox) Proxy(*http.Request) (*url.URL, error) { return url.Parse(s.ProxyURL) }

// Transport returns a transport whose requests start inside the sandbox.
func (s *Sandbox) Transport() *http.Transport { return &http.Transport{Proxy: s.Proxy} }

// Programs lists the programs whose names start with the parts of selector.
func (s *Sandbox) Programs(ctx context.Context, selector string) ([]process.Status, error) {
	var programs []process.Status
	answer, err := s.ask(ctx, http.MethodGet, "/programs", url.Values{"name": {selector}})
	if err != nil {
		return nil, err
	}
	return programs, json.Unmarshal(answer, &programs)
}

// Do acts on the programs whose names start with the parts of selector.
func (s *Sandbox) Do(ctx context.Context, action process.Action, selector string) error {
	_, err := s.ask(ctx, http.MethodPost, "/programs", url.Values{"name": {selector}, "action": {string(action)}})
	return err
}

func (s *Sandbox) ask(ctx context.Context, method, path string, query url.Values) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, "http://"+Supervisor+path+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	req.Close = true
	resp, err := s.Transport().RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the supervisor: %w", err)
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = errors.New(strings.TrimSpace(string(answer)))
	}
	return answer, err
}
