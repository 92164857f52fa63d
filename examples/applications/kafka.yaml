# Three Kafka nodes on the Strimzi operator. Clients in the cluster connect to
# events-kafka-bootstrap.kafka:9092.
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: streaming
spec:
  nodeGroups:
    brokers:
      minReplicas: 3
      maxReplicas: 5
      instanceType: u1.large
  applications:
    strimzi:
      namespace: kafka
      chart:
        repository: oci://quay.io/strimzi-helm
        name: strimzi-kafka-operator
        version: 1.2.0
    events:
      namespace: kafka
      dependsOn: [strimzi]
      manifests: |
        apiVersion: kafka.strimzi.io/v1
        kind: Kafka
        metadata:
          name: events
        spec:
          kafka:
            listeners:
              - {name: internal, type: internal, port: 9092, tls: false}
            config:
              default.replication.factor: 3
              min.insync.replicas: 2
          entityOperator:
            topicOperator: {}
        ---
        apiVersion: kafka.strimzi.io/v1
        kind: KafkaNodePool
        metadata:
          name: main
          labels: {strimzi.io/cluster: events}
        spec:
          replicas: 3
          roles: [controller, broker]
          storage: {type: persistent-claim, size: 50Gi}
        ---
        apiVersion: kafka.strimzi.io/v1
        kind: KafkaTopic
        metadata:
          name: orders
          labels: {strimzi.io/cluster: events}
        spec:
          partitions: 6
          replicas: 3
