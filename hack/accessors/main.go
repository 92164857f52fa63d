// Command accessors writes the managed kinds of both scopes, which differ only
// in their parameters, with the methods that crossplane-runtime asks of them.
// Run it from the repository's root.
package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"go/format"
	"log"
	"os"
	"path/filepath"
	"text/template"
)

//go:embed kinds.go.tmpl
var kindsTemplate string

type column struct{ Name, Type, Path string }

type kind struct {
	Name, Doc string
	Columns   []column
}

type scope struct {
	Dir     string
	Cluster bool
	Configs []string
	Kinds   []kind
}

var kinds = []kind{
	{"ControlPlane", "A ControlPlane is a tenant's Kubernetes API, run by Kamaji.", []column{
		{"VERSION", "string", ".status.atProvider.version"},
		{"ENDPOINT", "string", ".status.atProvider.endpoint"},
	}},
	{"NodePool", "A NodePool is a set of like workers, run by KubeVirt.", []column{
		{"DESIRED", "integer", ".status.atProvider.desired"},
		{"NODES", "integer", ".status.atProvider.ready"},
		{"UP-TO-DATE", "integer", ".status.atProvider.upToDate"},
	}},
	{"GPUDevice", "A GPUDevice keeps a GPU model among those that the host lets VMs use.", []column{
		{"MODEL", "string", ".spec.forProvider.model"},
		{"TOTAL", "integer", ".status.atProvider.total"},
		{"FREE", "integer", ".status.atProvider.free"},
	}},
	{"Addon", "An Addon is a Helm release, or a set of manifests, in a cluster.", nil},
}

func main() {
	for _, s := range []scope{
		{Dir: "apis/infra/v1alpha1", Configs: []string{"ProviderConfig", "ClusterProviderConfig"}, Kinds: kinds},
		{Dir: "apis/infra/cluster/v1alpha1", Cluster: true, Configs: []string{"ProviderConfig"}, Kinds: kinds},
	} {
		if err := write(s); err != nil {
			log.Fatalf("cannot write the kinds of %s: %v", s.Dir, err)
		}
	}
}

func write(s scope) error {
	t, err := template.New("kinds").Parse(kindsTemplate)
	if err != nil {
		return err
	}
	var source bytes.Buffer
	if err := t.Execute(&source, s); err != nil {
		return err
	}
	formatted, err := format.Source(source.Bytes())
	if err != nil {
		return fmt.Errorf("the template gives invalid Go: %w", err)
	}
	return os.WriteFile(filepath.Join(s.Dir, "zz_generated.kinds.go"), formatted, 0o644)
}
