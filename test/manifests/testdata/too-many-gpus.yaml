# error holds: gpus 16
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: web
spec:
  nodeGroups:
    workers:
      gpus: [&gpu {name: nvidia.com/AD102GL_L40S}, *gpu, *gpu, *gpu, *gpu, *gpu, *gpu, *gpu, *gpu, *gpu, *gpu, *gpu, *gpu, *gpu, *gpu, *gpu, *gpu]
