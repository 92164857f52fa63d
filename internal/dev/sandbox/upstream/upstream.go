// Package upstream runs the real Kamaji, and KubeVirt's real virt-api and
// virt-controller, in place of their stand-ins. The user supplies the programs.
package upstream

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
)

// Programs are the paths of the real programs.
type Programs struct {
	Kamaji, VirtAPI, VirtController string
	// Konnectivity is the folder of the tunnel's server and agent.
	Konnectivity string
}

// Find returns the programs of the given parts. Its error names every setting that is missing.
func Find(parts []string) (Programs, error) {
	var missing []error
	find := func(part, setting, what string) string {
		if !slices.Contains(parts, part) {
			return ""
		}
		path, err := exec.LookPath(os.Getenv(setting))
		if err == nil {
			path, err = filepath.Abs(path)
		}
		if err != nil {
			missing = append(missing, fmt.Errorf("set %s to the path of %s", setting, what))
		}
		return path
	}
	found := Programs{
		Kamaji:         find(control.Kamaji, "SKERRY_KAMAJI", "Kamaji's manager program"),
		VirtAPI:        find(control.KubeVirt, "SKERRY_VIRT_API", "KubeVirt's virt-api"),
		VirtController: find(control.KubeVirt, "SKERRY_VIRT_CONTROLLER", "KubeVirt's virt-controller"),
	}
	if len(parts) > 0 && os.Getenv("SKERRY_UPSTREAM") == "" {
		missing = append(missing, errors.New("set SKERRY_UPSTREAM to a folder whose crds/ holds their definitions"))
	}
	if len(missing) > 0 {
		return found, fmt.Errorf("cannot run the real programs (see docs/sandbox.md):\n%w", errors.Join(missing...))
	}
	return found, nil
}

// An Installation puts the real programs on a sandbox's host.
type Installation struct {
	Programs
	Host      kube.ControlPlane
	Admin     *rest.Config
	Client    client.Client
	Processes *process.Table
	// Dir receives certificates and data.
	Dir      string
	Etcd     string
	Releases programs.Releases
}

// issue saves a certificate for loopback as tls.crt and tls.key, with its CA as ca.crt, and returns their folder.
func (i Installation) issue(ca pki.Pair, folder string, hosts ...string) (string, error) {
	dir := filepath.Join(i.Dir, folder)
	pair, err := ca.Issue(pki.Subject{Name: "server", Hosts: append(hosts, "127.0.0.1")})
	if err := errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return "", err
	}
	for name, data := range map[string][]byte{"ca.crt": ca.Cert, "tls.crt": pair.Cert, "tls.key": pair.Key} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	return dir, err
}
