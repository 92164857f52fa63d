// Command function-cluster is function-skerry-cluster.
package main

import (
	"github.com/skerry-dev/skerry/functions/cluster"
	"github.com/skerry-dev/skerry/functions/serve"
)

func main() {
	serve.Main("function-skerry-cluster", "Composes a KubernetesCluster on Kamaji and KubeVirt.", cluster.New())
}
