# A CRD and an object of its kind in one manifest. The order does not matter:
# Skerry waits until the kind is served before it applies the object.
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: harbour
spec:
  applications:
    lighthouses:
      manifests: |
        apiVersion: example.com/v1
        kind: Lighthouse
        metadata:
          name: north-point
        spec:
          flashSeconds: 15
        ---
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata:
          name: lighthouses.example.com
        spec:
          group: example.com
          scope: Namespaced
          names: {kind: Lighthouse, plural: lighthouses}
          versions:
            - name: v1
              served: true
              storage: true
              schema:
                openAPIV3Schema:
                  type: object
                  properties:
                    spec:
                      type: object
                      properties:
                        flashSeconds: {type: integer, minimum: 1}
