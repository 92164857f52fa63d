groups:
  - name: skerry.provider
    rules:
      - alert: SkerryProviderHasNoLeader
        expr: absent(leader_election_master_status{name="provider-skerry"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of provider-skerry holds the lease.
          description: Clusters keep running, but none is scaled, repaired or changed. Read the provider's log.
      - alert: SkerryProviderIsBehind
        expr: max by (name) (workqueue_depth{job="provider-skerry"}) > 50
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The queue of controller {{ $labels.name }} does not drain.
          description: Check the host API's latency and the provider's CPU, and then raise --workers.
      - alert: SkerryReconcilesFail
        expr: sum by (controller) (rate(controller_runtime_reconcile_errors_total{job="provider-skerry"}[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Controller {{ $labels.controller }} keeps failing.
          description: The provider's log has the errors.

  - name: skerry.clusters
    rules:
      # A wait for capacity has an alert of its own, and a rollout may wait for its window.
      - alert: SkerryResourceIsStuck
        expr: max by (kind, namespace, name, stage) (skerry_resource_unready{stage!~"Capacity|Rollout"}) == 1
        for: 45m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} stays at stage {{ $labels.stage }}."
          description: Run skerry status for its cluster.
      - alert: SkerryBackupIsOverdue
        expr: time() - max by (namespace, cluster) (skerry_backup_due_timestamp_seconds) > 6 * 3600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} has had no good backup since one was due six hours ago."
          description: Run skerry backups in its namespace.
      - alert: SkerryTenantIsUnreachable
        expr: max by (namespace, cluster) (skerry_tenant_reachable) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The API of cluster {{ $labels.namespace }}/{{ $labels.cluster }} does not answer.
          description: Its nodes are neither scaled nor repaired meanwhile. Check its TenantControlPlane and the datastore.
      - alert: SkerryNodesWaitForCapacity
        expr: sum by (namespace, cluster) (skerry_nodes{state="waiting"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Nodes of cluster {{ $labels.namespace }}/{{ $labels.cluster }} wait for capacity.
          description: skerry status says whether the host, a quota or a cap on GPUs holds them back.
      - alert: SkerryCertificateExpiresSoon
        expr: min by (namespace, cluster) (skerry_certificates_expiry_timestamp_seconds) - time() < 12 * 3600
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: A certificate of cluster {{ $labels.namespace }}/{{ $labels.cluster }} expires within 12 hours.
          description: Kamaji should have renewed it by now. Read Kamaji's log.
      - alert: SkerryGPUModelIsNotOffered
        expr: max by (model) (skerry_gpus{state="total"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A cluster asks for {{ $labels.model }}, which no host node offers.
          description: skerry doctor says what to check.
