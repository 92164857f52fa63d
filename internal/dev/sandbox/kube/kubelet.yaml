# The defaults of Kubernetes 1.36, which Kamaji is built with. It hands them to
# kubelets of every version, though older ones refuse the last two.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: false}
  webhook: {enabled: true}
  x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}
authorization: {mode: Webhook}
cgroupsPerQOS: true
enforceNodeAllocatable: [pods]
failCgroupV1: true
failSwapOn: true
healthzBindAddress: 127.0.0.1
healthzPort: 10248
maxPods: 110
mergeDefaultEvictionSettings: false
rotateCertificates: true
staticPodPath: /etc/kubernetes/manifests
crashLoopBackOff: {maxContainerRestartPeriod: 5m0s}
imagePullCredentialsVerificationPolicy: NeverVerifyPreloadedImages
