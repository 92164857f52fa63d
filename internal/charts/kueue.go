package charts

import (
	_ "embed"
	"fmt"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

const kueueNamespace = "kueue-system"

//go:embed provisioningrequests.yaml
var provisioningRequestCRD string

// kueueConfig replaces the chart's, which has Kueue's webhooks stand in the way of
// every pod and Deployment while Kueue itself has no node.
//
// A job that has lost a node to a reclaim is put back in the queue whole, so that
// its other pods do not hold their GPUs for nothing.
const kueueConfig = `apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
health: {healthProbeBindAddress: ":8081"}
metrics: {bindAddress: ":8443"}
webhook: {port: 9443}
leaderElection: {leaderElect: true}
waitForPodsReady: {timeout: 30m, recoveryTimeout: 5m, blockAdmission: false}
integrations:
  frameworks:
    - batch/job
    - jobset.x-k8s.io/jobset
    - kubeflow.org/mpijob
    - kubeflow.org/pytorchjob
    - ray.io/raycluster
    - ray.io/rayjob
    - trainer.kubeflow.org/trainjob
`

// kueueQueues has only the GPUs limited, to what the groups can grow to.
const kueueQueues = `apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: skerry}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ProvisioningRequestConfig
metadata: {name: skerry}
spec:
  provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
  managedResources: [nvidia.com/gpu]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata: {name: skerry}
spec:
  controllerName: kueue.x-k8s.io/provisioning-request
  parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: skerry}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: gpus}
spec:
  namespaceSelector: {}
  admissionChecksStrategy: {admissionChecks: [{name: skerry}]}
  resourceGroups:
    - coveredResources: [cpu, memory, ephemeral-storage, nvidia.com/gpu]
      flavors:
        - name: skerry
          resources:
            - {name: cpu, nominalQuota: 1M}
            - {name: memory, nominalQuota: 8Pi}
            - {name: ephemeral-storage, nominalQuota: 64Pi}
            - {name: nvidia.com/gpu, nominalQuota: "%d"}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: gpus, namespace: default}
spec: {clusterQueue: gpus}
`

// kueue adds Kueue, after the API that it looks for only when it starts, and then a queue.
func (b *Builder) kueue(spec *v1alpha1.KubernetesClusterSpec) {
	const api, release = "provisioning-requests", "kueue"
	b.Release(kueueNamespace, api).Manifests = &infra.AddonManifests{Inline: provisioningRequestCRD}

	v := Settings{"managerConfig.controllerManagerConfigYaml": kueueConfig, "controllerManager.manager.podAnnotations": Evictable()}
	b.Chart(kueueNamespace, release, v, append(b.AfterNetwork(), api)...).ValuesOverride = spec.Addons.Kueue.ValuesOverride

	gpus := 0
	for _, group := range spec.NodeGroups {
		gpus += int(group.MaxReplicas) * len(group.GPUs)
	}
	if gpus == 0 {
		b.Warn("NoGPUGroups", "no node group has GPUs, so Kueue's queue gpus admits no job that asks for one")
	}
	b.Release(kueueNamespace, "kueue-queues", release).Manifests = &infra.AddonManifests{Inline: fmt.Sprintf(kueueQueues, gpus)}
}
