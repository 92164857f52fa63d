//go:build install

package install

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/internal/safeyaml"
	"github.com/skerry-dev/skerry/internal/schema"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/manifests"
)

func TestCrossplaneRenderComposesWhatSkerryRenderDoes(t *testing.T) {
	crossplane, core := tool(t, programs.CrossplaneCLI), tool(t, programs.Crossplane)
	addresses := map[string]string{}
	for _, file := range manifests.Examples(t) {
		objects, err := safeyaml.ReadObjects(file, nil)
		check(t, err)
		for _, object := range objects {
			// crossplane render takes one composite, and no claim.
			variant, ok := schema.Find(object.GroupVersionKind().GroupKind())
			if !ok || object.GetKind() != variant.Kind {
				continue
			}
			folder := filepath.Join("package", variant.Package, "apis", variant.Plural)
			function, composition := variant.Function, folder+"/composition.yaml"
			var theirFlags, ourFlags []string
			if filepath.Base(filepath.Dir(file)) == "ovh" {
				function, composition = "function-ovh", "package/configuration-ovh/composition.yaml"
				theirFlags, ourFlags = []string{"--required-resources=examples/ovh/catalog.yaml"}, []string{"--catalog=examples/ovh/catalog.yaml"}
			}
			if addresses[function] == "" {
				addresses[function] = startFunction(t, function)
			}
			if variant.Namespaced() && object.GetNamespace() == "" {
				object.SetNamespace("default")
			}
			var text strings.Builder
			check(t, safeyaml.Write(&text, object.Unstructured))
			composite := filepath.Join(t.TempDir(), filepath.Base(file))
			check(t, os.WriteFile(composite, []byte(text.String()), 0o600))

			theirs := run(t, crossplane, append([]string{
				"render", composite, composition, "package/functions.yaml", "--xrd", folder + "/definition.yaml", "--crossplane-binary", core,
				"--function-annotations", "render.crossplane.io/runtime-development-target=" + addresses[function],
			}, theirFlags...)...)
			// The function hashes each resource's spec into an annotation.
			ours := specHashes(run(t, harness.Source("bin", "skerry"), append([]string{"render", composite}, ourFlags...)...))
			if got := specHashes(theirs); len(ours) == 0 || !slices.Equal(got, ours) {
				t.Errorf("%s: crossplane render gives %v, and skerry render %v", file, got, ours)
			}
		}
	}
}

func specHashes(output string) []string {
	return slices.Sorted(slices.Values(regexp.MustCompile(`spec-hash: \S+`).FindAllString(output, -1)))
}

func startFunction(t *testing.T, program string) (address string) {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address = free.Addr().String()
	check(t, free.Close())

	function := exec.CommandContext(t.Context(), harness.Source("bin", program), "--insecure", "--address", address, "--metrics-address", "0")
	check(t, function.Start())
	t.Cleanup(func() { _ = function.Wait() }) // The test's end kills it.
	harness.Eventually(t, program+" to listen", func() error {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	return address
}
