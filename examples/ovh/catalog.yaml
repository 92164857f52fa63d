# The admin's part: where clusters run, and which flavour stands for which size.
apiVersion: infra.skerry.dev/v1alpha1
kind: Catalog
metadata:
  name: default
spec:
  ovh:
    project: 0123456789abcdef0123456789abcdef
    region: GRA11
    flavors:
      b3-8: {instanceTypes: [u1.medium, u1.large], disk: 50G}
      b3-16: {instanceTypes: [u1.xlarge], disk: 100G}
      l40s-90: {instanceTypes: [u1.4xlarge], gpus: [nvidia.com/AD102GL_L40S], disk: 400G}
