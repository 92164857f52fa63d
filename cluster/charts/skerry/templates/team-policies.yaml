# RBAC has no name patterns, so this confines what the team role may write beside
# Kamaji's and Skerry's own objects. Whoever may read every Secret there is no team.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: skerry-team-objects
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [secrets, configmaps], operations: [CREATE, UPDATE, DELETE]}
      - {apiGroups: [infra.m.skerry.dev], apiVersions: ["*"], resources: [addons], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
    - name: is-a-team
      expression: >-
        authorizer.group('skerry.dev').resource('teamobjects').namespace(request.namespace).check('write').allowed() &&
        !authorizer.group('').resource('secrets').namespace(request.namespace).check('get').allowed()
  variables:
    - name: written
      expression: "request.operation == 'DELETE' ? oldObject : object"
  validations:
    - expression: "variables.written.metadata.name.startsWith('team.')"
      message: 'a team writes only the Secrets, ConfigMaps and Addons whose names start with "team.", such as team.registry'
      reason: Forbidden
    # Skerry and Kamaji find their own objects by these labels.
    - expression: >-
        request.operation == 'DELETE' || object.metadata.?labels.orValue({}).all(key,
        !key.startsWith('skerry.dev/') && !key.startsWith('kamaji.clastix.io/'))
      message: "labels under skerry.dev/ and kamaji.clastix.io/ are reserved: remove them"
      reason: Forbidden
    # Kubernetes would fill such a Secret with the token of a helper.
    - expression: "request.operation == 'DELETE' || object.?type.orValue('') != 'kubernetes.io/service-account-token'"
      message: "type: a team cannot ask for a service account's token"
      reason: Forbidden
    - expression: "request.operation == 'DELETE' || !object.?spec.?writeConnectionSecretToRef.hasValue()"
      message: "spec.writeConnectionSecretToRef: an Addon has no connection details, so remove it"
      reason: Forbidden
---
{{ include "skerry.policyBinding" (dict "name" "skerry-team-objects") }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: skerry-cluster-access
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [skerry.dev], apiVersions: ["*"], resources: [clusteraccesses], operations: [CREATE]}
  validations:
    - expression: "object.spec.user == request.userInfo.username"
      messageExpression: "'spec.user must be your own name, which is ' + request.userInfo.username"
      reason: Forbidden
    - expression: >-
        authorizer.group('skerry.dev').resource('clusteraccesses').namespace(request.namespace)
        .name(object.spec.clusterRef.name).check(object.spec.role).allowed()
      messageExpression: >-
        'spec.role: you may not have the role ' + object.spec.role + ' in this cluster: ask an admin for the verb ' +
        object.spec.role + ' on clusteraccesses.skerry.dev'
      reason: Forbidden
---
{{ include "skerry.policyBinding" (dict "name" "skerry-cluster-access") }}
