package render

import (
	"github.com/skerry-dev/skerry/functions/cluster"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/schema"
)

// functions holds what each default Composition runs.
var functions = map[string]func() *compose.Function{
	schema.FunctionCluster: cluster.New,
}
