apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: usher
spec:
  groups:
  - name: usher-daemon
    rules:
    - alert: UsherNotAdmitting
      expr: absent(usher_admitting == 1)
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: No replica of Usher is admitting jobs, or none can be scraped.
        description: Running jobs go on, but no queued job starts. Read the pods' logs and the Lease.
    - alert: UsherRestarting
      expr: changes(process_start_time_seconds{job="kueue-controller-manager-metrics-service"}[30m]) > 2
      labels: {severity: warning}
      annotations:
        summary: Usher keeps restarting.
        description: Read the log of the previous container, and check its memory limit.
    - alert: UsherUsageRepaired
      expr: increase(usher_recount_repairs_total[1h]) > 0
      labels: {severity: warning}
      annotations:
        summary: A recount found that Usher's usage figures were wrong.
        description: They have been repaired, but this is a bug. Please report it with the log.
    - alert: UsherJobHistoryNotStored
      expr: max(usher_job_history_failing) > 0
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: Records of ended jobs are only in Usher's memory, and a restart would lose them.
        description: kubectl usher history says why they cannot be stored.
    - alert: UsherRequestsFailing
      expr: |
        sum(rate(usher_api_requests_total{class!="event", outcome=~"invalid|refused|retry|unknown"}[5m]))
          / sum(rate(usher_api_requests_total{class!="event"}[5m])) > 0.1
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: '{{ $value | humanizePercentage }} of Usher''s requests to the API server fail.'
        description: Usher's log has the API server's messages.
    - alert: UsherWritesBehind
      expr: usher_api_requests_waiting{class="urgent"} > 20
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: Starts and stops of jobs are waiting for the API server.
        description: Raise clientConnection.qps, or look at the API server's latency.
    - alert: UsherEventsLost
      expr: increase(usher_events_shed_total{level="notable"}[15m]) > 0
      labels: {severity: info}
      annotations:
        summary: Usher dropped events about evictions or problems.
        description: The Workloads' conditions still tell what happened.
    - alert: UsherPostgresBehind
      expr: max(usher_postgres_lag_seconds) > 900
      labels: {severity: warning}
      annotations:
        summary: Job history has not been copied to PostgreSQL for {{ $value | humanizeDuration }}.
        description: The leader's log says why. Records wait in the API server, up to its limit of size.
    - alert: UsherPostgresRefusesRecords
      expr: max(usher_postgres_refused_records) > 0
      labels: {severity: warning}
      annotations:
        summary: PostgreSQL has refused {{ $value }} records of job history.
        description: The table usher_refused_jobs has them, with the errors. Mend the cause, and set their error to NULL.
  - name: usher-queues
    rules:
    - alert: UsherClusterQueueInactive
      expr: |
        sum by (cluster_queue) (kueue_pending_workloads{replica_role!="follower"}) > 0
          and on (cluster_queue) kueue_cluster_queue_status{status="active", replica_role!="follower"} == 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: '{{ $value }} workloads wait in ClusterQueue {{ $labels.cluster_queue }}, which is not active.'
        description: Its Active condition says why.
    - alert: UsherQuotaExceedsNodes
      expr: |
        max by (flavor, resource) (usher_flavor_quota{replica_role!="follower"})
          > max by (flavor, resource) (usher_flavor_node_capacity{replica_role!="follower"})
      for: 30m
      labels: {severity: info}
      annotations:
        summary: Flavor {{ $labels.flavor }} has more quota of {{ $labels.resource }} than its ready, schedulable nodes can hold.
        description: Unless nodes are added on demand, jobs are admitted whose pods cannot start. usher/quota-from-nodes prevents that.
    - alert: UsherLongWait
      expr: max by (cluster_queue) (usher_cluster_queue_longest_wait_seconds{replica_role!="follower"}) > 86400
      for: 15m
      labels: {severity: info}
      annotations:
        summary: A workload has waited {{ $value | humanizeDuration }} in ClusterQueue {{ $labels.cluster_queue }}.
        description: '"kubectl usher explain" tells why, and what would start it.'
    - alert: UsherPodsNotStarting
      expr: sum by (cluster_queue) (increase(kueue_evicted_workloads_total{reason="PodsReadyTimeout"}[2h])) > 3
      labels: {severity: warning}
      annotations:
        summary: Jobs in ClusterQueue {{ $labels.cluster_queue }} are admitted, but their pods do not become ready.
        description: The quota may promise more than the nodes have, or images may fail to pull.
    - alert: UsherPodsNotEnding
      expr: |
        max by (cluster_queue) (usher_cluster_queue_stuck_pods{replica_role!="follower"}
          + usher_cluster_queue_leftover_pods{replica_role!="follower"}) > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: '{{ $value }} pods hold quota in ClusterQueue {{ $labels.cluster_queue }}, although they should have ended.'
        description: The events PodsStuck and PodsLeftRunning name them.
  - name: usher-policies
    rules:
    - alert: UsherBudgetNearlySpent
      expr: |
        max by (budget, resource) (usher_budget_spent_hours{replica_role!="follower"} / usher_budget_hours) >= 0.8 < 1
      labels: {severity: info}
      annotations:
        summary: Budget {{ $labels.budget }} has spent {{ $value | humanizePercentage }} of its hours of {{ $labels.resource }}.
        description: '"kubectl get budgets" shows what remains, and when it resets.'
    - alert: UsherBudgetSpent
      expr: |
        max by (budget, resource) (usher_budget_spent_hours{replica_role!="follower"} >= (usher_budget_hours > 0))
      labels: {severity: warning}
      annotations:
        summary: Budget {{ $labels.budget }} has spent its hours of {{ $labels.resource }}.
        description: New jobs wait or are demoted until it resets, or until spec.hours is raised.
    - alert: UsherPolicyNotInForce
      expr: max by (kind, policy, reason) (usher_policy_in_force{reason!="Ended", replica_role!="follower"}) == 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: '{{ $labels.kind }} {{ $labels.policy }} is not in force: {{ $labels.reason }}.'
        description: Its Active condition says why.
    - alert: UsherPoliciesNotListed
      expr: max by (kind) (usher_policy_list_failing) > 0
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: Usher cannot list the kind {{ $labels.kind }}, and enforces only those that it saw before.
        description: The log has the API server's message. Check Usher's ClusterRole.
    - alert: UsherReservationBlocked
      expr: |
        max by (reservation) (usher_reservation_workloads_in_the_way{replica_role!="follower"} > 0
          and usher_reservation_start_time_seconds <= time())
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: Reservation {{ $labels.reservation }} has begun, and {{ $value }} jobs are in its way.
        description: Its status names them. Stop them, or set spec.evict.
    - alert: UsherDependenciesCannotBeMet
      expr: sum by (cluster_queue) (usher_policy_held_workloads{rule="after_never", replica_role!="follower"}) > 0
      for: 1h
      labels: {severity: info}
      annotations:
        summary: '{{ $value }} jobs in ClusterQueue {{ $labels.cluster_queue }} wait for a job that ended otherwise, or in a cycle.'
        description: '"kubectl usher pending" shows them. Edit their usher/after, or delete them.'
