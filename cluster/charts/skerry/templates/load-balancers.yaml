# The cloud provider copies a tenant Service's externalIPs to the host, where
# they would draw any address's traffic to that tenant.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: skerry-tenant-external-ips
spec:
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: skerry.dev/made-for, operator: Exists}]
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE, UPDATE]}
  validations:
    - expression: "object.spec.?externalIPs.orValue([]).size() == 0"
      message: "a cluster's LoadBalancer Service cannot have spec.externalIPs: remove them"
      reason: Forbidden
---
{{ include "skerry.policyBinding" (dict "name" "skerry-tenant-external-ips") }}
