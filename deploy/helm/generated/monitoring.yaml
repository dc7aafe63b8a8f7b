# Written by 'make chart' from deploy/monitoring. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-metrics-reader
  namespace: kueue-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-metrics-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kueue-metrics-reader
subjects:
- kind: ServiceAccount
  name: kueue-metrics-reader
  namespace: kueue-system
---
apiVersion: v1
data:
  usher.json: |
    {
      "uid": "usher",
      "title": "Usher",
      "schemaVersion": 36,
      "refresh": "30s",
      "graphTooltip": 1,
      "time": {"from": "now-6h", "to": "now"},
      "templating": {"list": [
        {
          "name": "datasource", "label": "Data source", "type": "datasource",
          "query": "prometheus"
        },
        {
          "name": "queue", "label": "ClusterQueue", "type": "query",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "query": "label_values(kueue_cluster_queue_info, cluster_queue)",
          "refresh": 2,
          "sort": 1,
          "multi": true,
          "includeAll": true,
          "allValue": ".*",
          "current": {"text": "All", "value": "$__all"}
        },
        {
          "name": "resource", "label": "Resource", "type": "query",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "query": "label_values(kueue_cluster_queue_nominal_quota, resource)",
          "refresh": 2,
          "sort": 1,
          "current": {"text": "cpu", "value": "cpu"}
        }
      ]},
      "panels": [
        {
          "id": 1, "type": "row", "title": "Now",
          "gridPos": {"x": 0, "y": 0, "w": 24, "h": 1}
        },
        {
          "id": 2, "type": "stat", "title": "Waiting",
          "gridPos": {"x": 0, "y": 1, "w": 4, "h": 4},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum(kueue_pending_workloads{cluster_queue=~\"$queue\", replica_role!=\"follower\"})", "legendFormat": ""}
          ],
          "options": {"colorMode": "none"}
        },
        {
          "id": 3, "type": "stat", "title": "Running",
          "gridPos": {"x": 4, "y": 1, "w": 4, "h": 4},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum(kueue_admitted_active_workloads{cluster_queue=~\"$queue\", replica_role!=\"follower\"})", "legendFormat": ""}
          ],
          "options": {"colorMode": "none"}
        },
        {
          "id": 4, "type": "stat", "title": "Quota in use: $resource",
          "gridPos": {"x": 8, "y": 1, "w": 4, "h": 4},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "percentunit", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum(kueue_cluster_queue_resource_reservation{cluster_queue=~\"$queue\", resource=\"$resource\", replica_role!=\"follower\"}) / sum(kueue_cluster_queue_nominal_quota{cluster_queue=~\"$queue\", resource=\"$resource\", replica_role!=\"follower\"})", "legendFormat": ""}
          ],
          "options": {"colorMode": "none"}
        },
        {
          "id": 5, "type": "stat", "title": "Longest wait",
          "gridPos": {"x": 12, "y": 1, "w": 4, "h": 4},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "max(usher_cluster_queue_longest_wait_seconds{cluster_queue=~\"$queue\", replica_role!=\"follower\"})", "legendFormat": ""}
          ],
          "options": {"colorMode": "none"}
        },
        {
          "id": 6, "type": "stat", "title": "Inactive ClusterQueues",
          "gridPos": {"x": 16, "y": 1, "w": 4, "h": 4},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum(kueue_cluster_queue_status{status!=\"active\", cluster_queue=~\"$queue\", replica_role!=\"follower\"})", "legendFormat": ""}
          ],
          "options": {"colorMode": "none"}
        },
        {
          "id": 7, "type": "stat", "title": "Replicas admitting",
          "gridPos": {"x": 20, "y": 1, "w": 4, "h": 4},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum(usher_admitting)", "legendFormat": ""}
          ],
          "options": {"colorMode": "none"}
        },
        {
          "id": 8, "type": "row", "title": "Queues",
          "gridPos": {"x": 0, "y": 5, "w": 24, "h": 1}
        },
        {
          "id": 9, "type": "timeseries", "title": "Waiting workloads",
          "gridPos": {"x": 0, "y": 6, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum by (cluster_queue) (kueue_pending_workloads{cluster_queue=~\"$queue\", replica_role!=\"follower\"})", "legendFormat": "{{cluster_queue}}"}
          ]
        },
        {
          "id": 10, "type": "timeseries", "title": "Running workloads",
          "gridPos": {"x": 8, "y": 6, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum by (cluster_queue) (kueue_admitted_active_workloads{cluster_queue=~\"$queue\", replica_role!=\"follower\"})", "legendFormat": "{{cluster_queue}}"}
          ]
        },
        {
          "id": 11, "type": "timeseries", "title": "LocalQueues with the most waiting",
          "gridPos": {"x": 16, "y": 6, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "topk(10, sum by (namespace, name) (kueue_local_queue_pending_workloads{replica_role!=\"follower\"}))", "legendFormat": "{{namespace}}/{{name}}"}
          ]
        },
        {
          "id": 12, "type": "timeseries", "title": "Wait until admission",
          "gridPos": {"x": 0, "y": 14, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "histogram_quantile(0.5, sum by (le) (rate(kueue_admission_wait_time_seconds_bucket{cluster_queue=~\"$queue\"}[$__rate_interval])))", "legendFormat": "median"},
            {"refId": "B", "expr": "histogram_quantile(0.95, sum by (le) (rate(kueue_admission_wait_time_seconds_bucket{cluster_queue=~\"$queue\"}[$__rate_interval])))", "legendFormat": "95th percentile"}
          ]
        },
        {
          "id": 13, "type": "timeseries", "title": "Admissions and finishes a minute",
          "gridPos": {"x": 8, "y": 14, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "60 * sum(rate(kueue_admitted_workloads_total{cluster_queue=~\"$queue\"}[$__rate_interval]))", "legendFormat": "admitted"},
            {"refId": "B", "expr": "60 * sum(rate(kueue_finished_workloads_total{cluster_queue=~\"$queue\"}[$__rate_interval]))", "legendFormat": "finished"}
          ]
        },
        {
          "id": 14, "type": "timeseries", "title": "Evictions a minute",
          "gridPos": {"x": 16, "y": 14, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "60 * sum by (reason) (rate(kueue_evicted_workloads_total{cluster_queue=~\"$queue\"}[$__rate_interval]))", "legendFormat": "{{reason}}"}
          ]
        },
        {
          "id": 15, "type": "row", "title": "Quota: $resource",
          "gridPos": {"x": 0, "y": 22, "w": 24, "h": 1}
        },
        {
          "id": 16, "type": "timeseries", "title": "Held, and nominal quota",
          "gridPos": {"x": 0, "y": 23, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum by (cluster_queue) (kueue_cluster_queue_resource_reservation{cluster_queue=~\"$queue\", resource=\"$resource\", replica_role!=\"follower\"})", "legendFormat": "{{cluster_queue}}"},
            {"refId": "B", "expr": "sum(kueue_cluster_queue_nominal_quota{cluster_queue=~\"$queue\", resource=\"$resource\", replica_role!=\"follower\"})", "legendFormat": "nominal quota"}
          ]
        },
        {
          "id": 17, "type": "timeseries", "title": "Borrowed",
          "gridPos": {"x": 8, "y": 23, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum by (cluster_queue) (clamp_min(kueue_cluster_queue_resource_reservation{cluster_queue=~\"$queue\", resource=\"$resource\", replica_role!=\"follower\"} - kueue_cluster_queue_nominal_quota{cluster_queue=~\"$queue\", resource=\"$resource\", replica_role!=\"follower\"}, 0))", "legendFormat": "{{cluster_queue}}"}
          ]
        },
        {
          "id": 18, "type": "timeseries", "title": "Asked for by waiting workloads",
          "gridPos": {"x": 16, "y": 23, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum by (cluster_queue) (kueue_cluster_queue_resource_pending{cluster_queue=~\"$queue\", resource=\"$resource\", replica_role!=\"follower\"})", "legendFormat": "{{cluster_queue}}"}
          ]
        },
        {
          "id": 19, "type": "row", "title": "Fairness",
          "gridPos": {"x": 0, "y": 31, "w": 24, "h": 1}
        },
        {
          "id": 20, "type": "timeseries", "title": "Use of each cohort's quota: $resource",
          "gridPos": {"x": 0, "y": 32, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "percentunit", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum by (cohort) (kueue_cohort_subtree_resource_reservations{resource=\"$resource\", replica_role!=\"follower\"}) / sum by (cohort) (kueue_cohort_subtree_quota{resource=\"$resource\", replica_role!=\"follower\"})", "legendFormat": "{{cohort}}"}
          ]
        },
        {
          "id": 21, "type": "timeseries", "title": "Usage over the history window",
          "gridPos": {"x": 8, "y": 32, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "percentunit", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum by (cluster_queue) (usher_cluster_queue_usage_ratio{cluster_queue=~\"$queue\", replica_role!=\"follower\"})", "legendFormat": "{{cluster_queue}}"},
            {"refId": "B", "expr": "sum by (cluster_queue) (usher_cluster_queue_target_ratio{cluster_queue=~\"$queue\", replica_role!=\"follower\"})", "legendFormat": "{{cluster_queue}} target"}
          ]
        },
        {
          "id": 22, "type": "timeseries", "title": "Effective weight",
          "gridPos": {"x": 16, "y": 32, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum by (cluster_queue) (usher_cluster_queue_effective_weight{cluster_queue=~\"$queue\", replica_role!=\"follower\"})", "legendFormat": "{{cluster_queue}}"}
          ]
        },
        {
          "id": 33, "type": "row", "title": "Policies",
          "gridPos": {"x": 0, "y": 40, "w": 24, "h": 1}
        },
        {
          "id": 34, "type": "timeseries", "title": "Budgets spent",
          "gridPos": {"x": 0, "y": 41, "w": 6, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "percentunit", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "max by (budget, resource) (usher_budget_spent_hours{replica_role!=\"follower\"} / (usher_budget_hours > 0))", "legendFormat": "{{budget}} {{resource}}"}
          ]
        },
        {
          "id": 35, "type": "timeseries", "title": "Held back",
          "gridPos": {"x": 6, "y": 41, "w": 6, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum by (rule, policy) (usher_policy_held_workloads{cluster_queue=~\"$queue\", replica_role!=\"follower\"})", "legendFormat": "{{rule}} {{policy}}"}
          ]
        },
        {
          "id": 36, "type": "timeseries", "title": "Users at their limit",
          "gridPos": {"x": 12, "y": 41, "w": 6, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum by (policy, limit) (usher_policy_users_at_limit{replica_role!=\"follower\"})", "legendFormat": "{{policy}} {{limit}}"}
          ]
        },
        {
          "id": 37, "type": "timeseries", "title": "Jobs in the way of Reservations",
          "gridPos": {"x": 18, "y": 41, "w": 6, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum by (reservation) (usher_reservation_workloads_in_the_way{replica_role!=\"follower\"})", "legendFormat": "{{reservation}}"}
          ]
        },
        {
          "id": 23, "type": "row", "title": "Usher",
          "gridPos": {"x": 0, "y": 49, "w": 24, "h": 1}
        },
        {
          "id": 24, "type": "timeseries", "title": "Scheduler pass",
          "gridPos": {"x": 0, "y": 50, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "histogram_quantile(0.5, sum by (le) (rate(usher_pass_duration_seconds_bucket[$__rate_interval])))", "legendFormat": "median"},
            {"refId": "B", "expr": "histogram_quantile(0.99, sum by (le) (rate(usher_pass_duration_seconds_bucket[$__rate_interval])))", "legendFormat": "99th percentile"}
          ]
        },
        {
          "id": 25, "type": "timeseries", "title": "Requests to the API server",
          "gridPos": {"x": 8, "y": 50, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "reqps", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum by (outcome) (rate(usher_api_requests_total[$__rate_interval]))", "legendFormat": "{{outcome}}"}
          ]
        },
        {
          "id": 26, "type": "timeseries", "title": "Write queue",
          "gridPos": {"x": 16, "y": 50, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum by (class) (usher_api_requests_waiting)", "legendFormat": "{{class}}"}
          ]
        },
        {
          "id": 27, "type": "timeseries", "title": "Median error of start estimates",
          "gridPos": {"x": 0, "y": 58, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "max(usher_estimate_error_seconds{replica_role!=\"follower\"})", "legendFormat": "error"}
          ]
        },
        {
          "id": 28, "type": "timeseries", "title": "Starts within their estimated range",
          "gridPos": {"x": 8, "y": 58, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "percentunit", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum(increase(usher_estimates_in_range_total[1h])) / sum(increase(usher_estimates_scored_total[1h]))", "legendFormat": "last hour"}
          ]
        },
        {
          "id": 29, "type": "timeseries", "title": "Events shed a minute",
          "gridPos": {"x": 16, "y": 58, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "60 * sum by (level) (rate(usher_events_shed_total[$__rate_interval]))", "legendFormat": "{{level}}"}
          ]
        },
        {
          "id": 30, "type": "timeseries", "title": "Processor",
          "gridPos": {"x": 0, "y": 66, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "percentunit", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "rate(process_cpu_seconds_total{job=\"kueue-controller-manager-metrics-service\"}[$__rate_interval])", "legendFormat": "{{instance}}"}
          ]
        },
        {
          "id": 31, "type": "timeseries", "title": "Memory",
          "gridPos": {"x": 8, "y": 66, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "bytes", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "process_resident_memory_bytes{job=\"kueue-controller-manager-metrics-service\"}", "legendFormat": "{{instance}}"}
          ]
        },
        {
          "id": 32, "type": "timeseries", "title": "Recount repairs",
          "gridPos": {"x": 16, "y": 66, "w": 8, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [
            {"refId": "A", "expr": "sum(usher_recount_repairs_total)", "legendFormat": "figures"}
          ]
        }
      ]
    }
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/name: kueue
    grafana_dashboard: "1"
  name: usher-grafana-dashboard
  namespace: kueue-system
---
apiVersion: v1
kind: Secret
metadata:
  annotations:
    kubernetes.io/service-account.name: kueue-metrics-reader
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-metrics-reader-token
  namespace: kueue-system
type: kubernetes.io/service-account-token
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: usher
  namespace: kueue-system
spec:
  groups:
  - name: usher-daemon
    rules:
    - alert: UsherNotAdmitting
      annotations:
        description: Running jobs go on, but no queued job starts. Read the pods'
          logs and the Lease.
        summary: No replica of Usher is admitting jobs, or none can be scraped.
      expr: absent(usher_admitting == 1)
      for: 5m
      labels:
        severity: critical
    - alert: UsherRestarting
      annotations:
        description: Read the log of the previous container, and check its memory
          limit.
        summary: Usher keeps restarting.
      expr: changes(process_start_time_seconds{job="kueue-controller-manager-metrics-service"}[30m])
        > 2
      labels:
        severity: warning
    - alert: UsherUsageRepaired
      annotations:
        description: They have been repaired, but this is a bug. Please report it
          with the log.
        summary: A recount found that Usher's usage figures were wrong.
      expr: increase(usher_recount_repairs_total[1h]) > 0
      labels:
        severity: warning
    - alert: UsherJobHistoryNotStored
      annotations:
        description: kubectl usher history says why they cannot be stored.
        summary: Records of ended jobs are only in Usher's memory, and a restart would
          lose them.
      expr: max(usher_job_history_failing) > 0
      for: 10m
      labels:
        severity: warning
    - alert: UsherRequestsFailing
      annotations:
        description: Usher's log has the API server's messages.
        summary: '{{ $value | humanizePercentage }} of Usher''s requests to the API
          server fail.'
      expr: |
        sum(rate(usher_api_requests_total{class!="event", outcome=~"invalid|refused|retry|unknown"}[5m]))
          / sum(rate(usher_api_requests_total{class!="event"}[5m])) > 0.1
      for: 15m
      labels:
        severity: warning
    - alert: UsherWritesBehind
      annotations:
        description: Raise clientConnection.qps, or look at the API server's latency.
        summary: Starts and stops of jobs are waiting for the API server.
      expr: usher_api_requests_waiting{class="urgent"} > 20
      for: 15m
      labels:
        severity: warning
    - alert: UsherEventsLost
      annotations:
        description: The Workloads' conditions still tell what happened.
        summary: Usher dropped events about evictions or problems.
      expr: increase(usher_events_shed_total{level="notable"}[15m]) > 0
      labels:
        severity: info
    - alert: UsherPostgresBehind
      annotations:
        description: The leader's log says why. Records wait in the API server, up
          to its limit of size.
        summary: Job history has not been copied to PostgreSQL for {{ $value | humanizeDuration
          }}.
      expr: max(usher_postgres_lag_seconds) > 900
      labels:
        severity: warning
    - alert: UsherPostgresRefusesRecords
      annotations:
        description: The table usher_refused_jobs has them, with the errors. Mend
          the cause, and set their error to NULL.
        summary: PostgreSQL has refused {{ $value }} records of job history.
      expr: max(usher_postgres_refused_records) > 0
      labels:
        severity: warning
  - name: usher-queues
    rules:
    - alert: UsherClusterQueueInactive
      annotations:
        description: Its Active condition says why.
        summary: '{{ $value }} workloads wait in ClusterQueue {{ $labels.cluster_queue
          }}, which is not active.'
      expr: |
        sum by (cluster_queue) (kueue_pending_workloads{replica_role!="follower"}) > 0
          and on (cluster_queue) kueue_cluster_queue_status{status="active", replica_role!="follower"} == 0
      for: 15m
      labels:
        severity: warning
    - alert: UsherQuotaExceedsNodes
      annotations:
        description: Unless nodes are added on demand, jobs are admitted whose pods
          cannot start. usher/quota-from-nodes prevents that.
        summary: Flavor {{ $labels.flavor }} has more quota of {{ $labels.resource
          }} than its ready, schedulable nodes can hold.
      expr: |
        max by (flavor, resource) (usher_flavor_quota{replica_role!="follower"})
          > max by (flavor, resource) (usher_flavor_node_capacity{replica_role!="follower"})
      for: 30m
      labels:
        severity: info
    - alert: UsherLongWait
      annotations:
        description: '"kubectl usher explain" tells why, and what would start it.'
        summary: A workload has waited {{ $value | humanizeDuration }} in ClusterQueue
          {{ $labels.cluster_queue }}.
      expr: max by (cluster_queue) (usher_cluster_queue_longest_wait_seconds{replica_role!="follower"})
        > 86400
      for: 15m
      labels:
        severity: info
    - alert: UsherPodsNotStarting
      annotations:
        description: The quota may promise more than the nodes have, or images may
          fail to pull.
        summary: Jobs in ClusterQueue {{ $labels.cluster_queue }} are admitted, but
          their pods do not become ready.
      expr: sum by (cluster_queue) (increase(kueue_evicted_workloads_total{reason="PodsReadyTimeout"}[2h]))
        > 3
      labels:
        severity: warning
    - alert: UsherPodsNotEnding
      annotations:
        description: The events PodsStuck and PodsLeftRunning name them.
        summary: '{{ $value }} pods hold quota in ClusterQueue {{ $labels.cluster_queue
          }}, although they should have ended.'
      expr: |
        max by (cluster_queue) (usher_cluster_queue_stuck_pods{replica_role!="follower"}
          + usher_cluster_queue_leftover_pods{replica_role!="follower"}) > 0
      for: 15m
      labels:
        severity: warning
  - name: usher-policies
    rules:
    - alert: UsherBudgetNearlySpent
      annotations:
        description: '"kubectl get budgets" shows what remains, and when it resets.'
        summary: Budget {{ $labels.budget }} has spent {{ $value | humanizePercentage
          }} of its hours of {{ $labels.resource }}.
      expr: |
        max by (budget, resource) (usher_budget_spent_hours{replica_role!="follower"} / usher_budget_hours) >= 0.8 < 1
      labels:
        severity: info
    - alert: UsherBudgetSpent
      annotations:
        description: New jobs wait or are demoted until it resets, or until spec.hours
          is raised.
        summary: Budget {{ $labels.budget }} has spent its hours of {{ $labels.resource
          }}.
      expr: |
        max by (budget, resource) (usher_budget_spent_hours{replica_role!="follower"} >= (usher_budget_hours > 0))
      labels:
        severity: warning
    - alert: UsherPolicyNotInForce
      annotations:
        description: Its Active condition says why.
        summary: '{{ $labels.kind }} {{ $labels.policy }} is not in force: {{ $labels.reason
          }}.'
      expr: max by (kind, policy, reason) (usher_policy_in_force{reason!="Ended",
        replica_role!="follower"}) == 0
      for: 15m
      labels:
        severity: warning
    - alert: UsherPoliciesNotListed
      annotations:
        description: The log has the API server's message. Check Usher's ClusterRole.
        summary: Usher cannot list the kind {{ $labels.kind }}, and enforces only
          those that it saw before.
      expr: max by (kind) (usher_policy_list_failing) > 0
      for: 5m
      labels:
        severity: warning
    - alert: UsherReservationBlocked
      annotations:
        description: Its status names them. Stop them, or set spec.evict.
        summary: Reservation {{ $labels.reservation }} has begun, and {{ $value }}
          jobs are in its way.
      expr: |
        max by (reservation) (usher_reservation_workloads_in_the_way{replica_role!="follower"} > 0
          and usher_reservation_start_time_seconds <= time())
      for: 5m
      labels:
        severity: warning
    - alert: UsherDependenciesCannotBeMet
      annotations:
        description: '"kubectl usher pending" shows them. Edit their usher/after,
          or delete them.'
        summary: '{{ $value }} jobs in ClusterQueue {{ $labels.cluster_queue }} wait
          for a job that ended otherwise, or in a cycle.'
      expr: sum by (cluster_queue) (usher_policy_held_workloads{rule="after_never",
        replica_role!="follower"}) > 0
      for: 1h
      labels:
        severity: info
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  labels:
    app.kubernetes.io/name: kueue
  name: kueue-controller-manager-metrics-monitor
  namespace: kueue-system
spec:
  endpoints:
  - authorization:
      credentials:
        key: token
        name: kueue-metrics-reader-token
    honorLabels: true
    interval: 30s
    path: /metrics
    port: https
    scheme: https
    tlsConfig:
      ca:
        secret:
          key: ca.crt
          name: kueue-webhook-server-cert
      serverName: kueue-webhook-service.kueue-system.svc
  selector:
    matchLabels:
      app.kubernetes.io/component: metrics-service
      app.kubernetes.io/name: kueue
