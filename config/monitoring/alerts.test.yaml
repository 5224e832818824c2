# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a stalled pool, and not one that is on its way
    interval: 1m
    input_series:
      - series: 'machinepool_pool_status{pool_namespace="infra",pool="bad",state="Stalled",reason="GroupNotFound"}'
        values: 1+0x40
      - series: 'machinepool_pool_status{pool_namespace="infra",pool="good",state="Reconciling",reason="ScalingUp"}'
        values: 1+0x40
    alert_rule_test:
      - alertname: MachinePoolStalled
        eval_time: 9m
      - alertname: MachinePoolStalled
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, pool_namespace: infra, pool: bad, reason: GroupNotFound}
            exp_annotations:
              summary: "Pool infra/bad needs someone to act: GroupNotFound."

  - name: a drain that stays blocked, and not one that gets through
    interval: 1m
    input_series:
      - series: 'machinepool_pool_blocked_drains{pool_namespace="infra",pool="bad"}'
        values: 1+0x40
      - series: 'machinepool_pool_blocked_drains{pool_namespace="infra",pool="good"}'
        values: 1+0x20 0+0x20
    alert_rule_test:
      - alertname: MachinePoolDrainBlocked
        eval_time: 29m
      - alertname: MachinePoolDrainBlocked
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, pool_namespace: infra, pool: bad}
            exp_annotations:
              summary: "Pool infra/bad cannot drain a Node."

  - name: Nodes that never come, and not slow ones
    interval: 1m
    input_series:
      - series: 'machinepool_pool_target_replicas{pool_namespace="infra",pool="bad"}'
        values: 3+0x40
      - series: 'machinepool_pool_ready_replicas{pool_namespace="infra",pool="bad"}'
        values: 2+0x40
      - series: 'machinepool_pool_target_replicas{pool_namespace="infra",pool="good"}'
        values: 3+0x40
      - series: 'machinepool_pool_ready_replicas{pool_namespace="infra",pool="good"}'
        values: 2+0x10 3+0x30
    alert_rule_test:
      - alertname: MachinePoolNodesMissing
        eval_time: 29m
      - alertname: MachinePoolNodesMissing
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, pool_namespace: infra, pool: bad}
            exp_annotations:
              summary: "Pool infra/bad has fewer Ready Nodes than its target."

  - name: an autoscaler at its maximum, and not a fixed pool at its own
    interval: 1m
    input_series:
      - series: 'machinepool_pool_target_replicas{pool_namespace="infra",pool="bad"}'
        values: 5+0x40
      - series: 'machinepool_pool_max_replicas{pool_namespace="infra",pool="bad"}'
        values: 5+0x40
      - series: 'machinepool_pool_autoscaled{pool_namespace="infra",pool="bad"}'
        values: 1+0x40
      - series: 'machinepool_pool_target_replicas{pool_namespace="infra",pool="good"}'
        values: 5+0x40
      - series: 'machinepool_pool_max_replicas{pool_namespace="infra",pool="good"}'
        values: 5+0x40
      - series: 'machinepool_pool_autoscaled{pool_namespace="infra",pool="good"}'
        values: 0+0x40
    alert_rule_test:
      - alertname: MachinePoolAtMaximum
        eval_time: 14m
      - alertname: MachinePoolAtMaximum
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, pool_namespace: infra, pool: bad}
            exp_annotations:
              summary: "The autoscaler of pool infra/bad has no room to grow."

  - name: a read that only gets older
    interval: 1m
    input_series:
      - series: 'machinepool_pool_read_age_seconds{pool_namespace="infra",pool="bad"}'
        values: 0+60x40
      - series: 'machinepool_pool_read_age_seconds{pool_namespace="infra",pool="good"}'
        values: 59+0x40
    alert_rule_test:
      - alertname: MachinePoolReadStale
        eval_time: 14m
      - alertname: MachinePoolReadStale
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, pool_namespace: infra, pool: bad}
            exp_annotations:
              summary: "The group of pool infra/bad cannot be read."

  - name: a release with standbys only, beside one with a leader
    interval: 1m
    input_series:
      - series: 'machinepool_leader{job="bad",pod="a"}'
        values: 0+0x40
      - series: 'machinepool_leader{job="good",pod="b"}'
        values: 0+0x40
      - series: 'machinepool_leader{job="good",pod="c"}'
        values: 1+0x40
    alert_rule_test:
      - alertname: MachinePoolNoLeader
        eval_time: 4m
      - alertname: MachinePoolNoLeader
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: bad}
            exp_annotations:
              summary: "No replica of the operator is serving pools."

  - name: no operator at all
    interval: 1m
    input_series:
      - series: 'machinepool_leader'
        values: 1 1 stale
    alert_rule_test:
      - alertname: MachinePoolNoLeader
        eval_time: 4m
      - alertname: MachinePoolNoLeader
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No replica of the operator is serving pools."

  - name: a new replica that waits for its CRD
    interval: 1m
    input_series:
      - series: 'machinepool_crd_outdated{pod="old"}'
        values: 0+0x40
      - series: 'machinepool_crd_outdated{pod="new"}'
        values: 1+0x40
    alert_rule_test:
      - alertname: MachinePoolCRDOutdated
        eval_time: 4m
      - alertname: MachinePoolCRDOutdated
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "The MachinePool CRD is older than the operator."

  - name: a rollout that failed or stands still, and not one that is slow
    interval: 1m
    input_series:
      - series: 'machinepool_pool_status{pool_namespace="infra",pool="failed",state="Stalled",reason="RolloutFailed"}'
        values: 1+0x90
      - series: 'machinepool_pool_rollout_remaining{pool_namespace="infra",pool="still"}'
        values: 4+0x90
      - series: 'machinepool_pool_rollout_replaced{pool_namespace="infra",pool="still"}'
        values: 1+0x90
      - series: 'machinepool_pool_rollout_remaining{pool_namespace="infra",pool="slow"}'
        values: 4+0x40 3+0x50
      - series: 'machinepool_pool_rollout_replaced{pool_namespace="infra",pool="slow"}'
        values: 1+0x40 2+0x50
    alert_rule_test:
      - alertname: MachinePoolRolloutStuck
        eval_time: 4m
      - alertname: MachinePoolRolloutStuck
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, pool_namespace: infra, pool: failed}
            exp_annotations:
              summary: "The rollout of pool infra/failed has failed or stands still."
          - exp_labels: {severity: warning, pool_namespace: infra, pool: still}
            exp_annotations:
              summary: "The rollout of pool infra/still has failed or stands still."

  - name: a brake, and more repairs than one
    interval: 1m
    input_series:
      - series: 'machinepool_pool_status{pool_namespace="infra",pool="ill",state="Stalled",reason="RepairSuspended"}'
        values: 1+0x60
      - series: 'machinepool_removals_total{cause="Unhealthy"}'
        values: 0+0x9 1+0x19 5+0x30
    alert_rule_test:
      - alertname: MachinePoolRepairSuspended
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, pool_namespace: infra, pool: ill}
            exp_annotations:
              summary: "So many machines are ill that pool infra/ill repairs none."
      - alertname: MachinePoolRepairsFrequent
        eval_time: 25m
      - alertname: MachinePoolRepairsFrequent
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Several machines have had to be repaired within an hour."

  - name: an interruption that is blocked, and not one that drains
    interval: 1m
    input_series:
      - series: 'machinepool_pool_interrupted_replicas{pool_namespace="infra",pool="blocked"}'
        values: 1+0x5
      - series: 'machinepool_pool_blocked_drains{pool_namespace="infra",pool="blocked"}'
        values: 1+0x5
      - series: 'machinepool_pool_interrupted_replicas{pool_namespace="infra",pool="draining"}'
        values: 1+0x5
      - series: 'machinepool_pool_blocked_drains{pool_namespace="infra",pool="draining"}'
        values: 0+0x5
    alert_rule_test:
      - alertname: MachinePoolInterruptionBlocked
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, pool_namespace: infra, pool: blocked}
            exp_annotations:
              summary: "The cloud is about to end a machine of pool infra/blocked, and a drain is blocked."
