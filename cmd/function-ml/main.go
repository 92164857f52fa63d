// Command function-ml is function-skerry-ml.
package main

import (
	"github.com/skerry-dev/skerry/functions/ml"
	"github.com/skerry-dev/skerry/functions/serve"
)

func main() {
	serve.Main("function-skerry-ml", "Composes an MLCluster or MLInfrastructure into Helm releases.", ml.New())
}
