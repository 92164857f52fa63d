# The API by which Kueue asks for a job's nodes. Skerry's autoscaler serves it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: provisioningrequests.autoscaling.x-k8s.io}
spec:
  group: autoscaling.x-k8s.io
  scope: Namespaced
  names: {kind: ProvisioningRequest, plural: provisioningrequests, shortNames: [provreq, provreqs]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Provisioned, type: string, jsonPath: '.status.conditions[?(@.type=="Provisioned")].status'}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Provisioned")].message'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [podSets, provisioningClassName]
              x-kubernetes-validations:
                - {rule: self == oldSelf, message: "cannot change: create another ProvisioningRequest"}
              properties:
                provisioningClassName: {type: string, maxLength: 253}
                parameters:
                  type: object
                  maxProperties: 100
                  additionalProperties: {type: string, maxLength: 255}
                podSets:
                  type: array
                  minItems: 1
                  maxItems: 32
                  items:
                    type: object
                    required: [count, podTemplateRef]
                    properties:
                      count: {type: integer, format: int32, minimum: 1}
                      podTemplateRef:
                        type: object
                        properties:
                          name: {type: string, maxLength: 253}
            status:
              type: object
              properties:
                provisioningClassDetails:
                  type: object
                  additionalProperties: {type: string}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
