# A Prometheus rule file. With the Prometheus Operator, it is the `spec` of a PrometheusRule.
groups:
  - name: machinepool
    rules:
      - alert: MachinePoolStalled
        expr: max by (pool_namespace, pool, reason) (machinepool_pool_status{state="Stalled"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Pool {{ $labels.pool_namespace }}/{{ $labels.pool }} needs someone to act: {{ $labels.reason }}."

      - alert: MachinePoolDrainBlocked
        expr: max by (pool_namespace, pool) (machinepool_pool_blocked_drains) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Pool {{ $labels.pool_namespace }}/{{ $labels.pool }} cannot drain a Node."

      - alert: MachinePoolRolloutStuck
        expr: >-
          max by (pool_namespace, pool) (machinepool_pool_status{reason="RolloutFailed"}) == 1
          or max by (pool_namespace, pool) (machinepool_pool_rollout_remaining) > 0
          and max by (pool_namespace, pool) (machinepool_pool_rollout_replaced)
          == max by (pool_namespace, pool) (machinepool_pool_rollout_replaced offset 1h)
          and min by (pool_namespace, pool) (min_over_time(machinepool_pool_rollout_remaining[1h])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The rollout of pool {{ $labels.pool_namespace }}/{{ $labels.pool }} has failed or stands still."

      - alert: MachinePoolRepairSuspended
        expr: max by (pool_namespace, pool) (machinepool_pool_status{reason="RepairSuspended"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "So many machines are ill that pool {{ $labels.pool_namespace }}/{{ $labels.pool }} repairs none."

      - alert: MachinePoolRepairsFrequent
        expr: sum(increase(machinepool_removals_total{cause="Unhealthy"}[1h])) > 3
        labels: {severity: warning}
        annotations:
          summary: "Several machines have had to be repaired within an hour."

      - alert: MachinePoolInterruptionBlocked
        expr: >-
          max by (pool_namespace, pool) (machinepool_pool_interrupted_replicas) > 0
          and max by (pool_namespace, pool) (machinepool_pool_blocked_drains) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The cloud is about to end a machine of pool {{ $labels.pool_namespace }}/{{ $labels.pool }}, and a drain is blocked."

      - alert: MachinePoolNodesMissing
        expr: >-
          max by (pool_namespace, pool) (machinepool_pool_ready_replicas)
          < max by (pool_namespace, pool) (machinepool_pool_target_replicas)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Pool {{ $labels.pool_namespace }}/{{ $labels.pool }} has fewer Ready Nodes than its target."

      - alert: MachinePoolAtMaximum
        expr: >-
          max by (pool_namespace, pool) (machinepool_pool_target_replicas and machinepool_pool_autoscaled == 1)
          >= max by (pool_namespace, pool) (machinepool_pool_max_replicas > 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The autoscaler of pool {{ $labels.pool_namespace }}/{{ $labels.pool }} has no room to grow."

      # It allows for a poll interval of up to five minutes.
      - alert: MachinePoolReadStale
        expr: max by (pool_namespace, pool) (machinepool_pool_read_age_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The group of pool {{ $labels.pool_namespace }}/{{ $labels.pool }} cannot be read."

      - alert: MachinePoolNoLeader
        expr: max by (namespace, job) (machinepool_leader) == 0 or absent(machinepool_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No replica of the operator is serving pools."

      - alert: MachinePoolCRDOutdated
        expr: max(machinepool_crd_outdated) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The MachinePool CRD is older than the operator."
