package ml

import (
	"errors"

	nova "github.com/skerry-dev/skerry/apis/nova/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/functions/compose"
)

// readSpecs reads the composite as both kinds, in Skerry's words. Each kind
// leaves the other's fields empty, and both have clusterRef.
func readSpecs(in *compose.Input) (cluster v1alpha1.MLClusterSpec, infrastructure v1alpha1.MLInfrastructureSpec, err error) {
	if in.Kind.Group != nova.Group {
		err = errors.Join(in.Composite.Decode(&cluster, "spec"), in.Composite.Decode(&infrastructure, "spec"))
		return cluster, infrastructure, err
	}
	var novaCluster nova.MLClusterSpec
	var novaInfrastructure nova.MLInfrastructureSpec
	err = errors.Join(in.Composite.Decode(&novaCluster, "spec"), in.Composite.Decode(&novaInfrastructure, "spec"))
	return novaCluster.Convert(), novaInfrastructure.Convert(), err
}
