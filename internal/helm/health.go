package helm

import (
	"cmp"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/helm/manifest"
)

// Health names the first object of a release that is not well.
type Health struct {
	// Unready has not reached its spec in full.
	Unready string
	// Down does not serve at all. A workload that has lost some of its pods, as
	// whenever a node comes or goes, is unready but not down.
	Down string
}

// readyField is where each workload counts its ready pods.
var readyField = map[string]string{
	"Deployment.apps":  "readyReplicas",
	"StatefulSet.apps": "readyReplicas",
	"DaemonSet.apps":   "numberReady",
}

// perNode are the GPU Operator's kinds that are unready until every GPU node has
// its driver. The node's group reports one that never gets it.
var perNode = map[string]bool{"ClusterPolicy.nvidia.com": true, "NVIDIADriver.nvidia.com": true}

// hasHealth is true of workloads and custom resources. It leaves out claims and
// Services, which may rightly wait for a first pod or an address.
func hasHealth(kind schema.GroupKind) bool {
	custom := strings.Contains(kind.Group, ".") && !strings.HasSuffix(kind.Group, ".k8s.io")
	return custom || readyField[kind.String()] != "" || kind.String() == "Job.batch" || kind.String() == "Pod"
}

func (h *Health) add(live client.Object) {
	o, ok := live.(*manifest.Object)
	if !ok {
		return
	}
	if result, err := status.Compute(o); err == nil && result.Status == status.CurrentStatus {
		return
	}
	// Without kstatus's counts, which would rewrite the Addon's status pod by pod.
	name := manifest.Name(o)
	h.Unready = cmp.Or(h.Unready, name)
	kind := o.GroupVersionKind().GroupKind().String()
	if ready, _, _ := unstructured.NestedInt64(o.Object, "status", readyField[kind]); ready == 0 && !perNode[kind] {
		h.Down = cmp.Or(h.Down, name)
	}
}

func jobFailed(live client.Object) bool {
	job, ok := live.(*manifest.Object)
	if !ok {
		return false
	}
	result, err := status.Compute(job)
	return err == nil && result.Status == status.FailedStatus
}
