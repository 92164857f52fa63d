// Command function-ovh is function-skerry-ovh.
package main

import (
	"github.com/skerry-dev/skerry/functions/ovh"
	"github.com/skerry-dev/skerry/functions/serve"
)

func main() {
	serve.Main("function-skerry-ovh", "Composes a KubernetesCluster on OVHcloud.", ovh.New())
}
