"""The bugs that planted.py plants.  Each is an edit to one source file."""

from dataclasses import replace
from typing import Any, NamedTuple

from tests.cluster.process import ClusterError
from tests.cluster.usher import ROOT

from .options import Options

OBSERVER = "the observer"
LAWS = "unit/sched/test_laws"
POLICY_LAWS = "unit/sched/limits/test_policy_laws"
POLICY_REPLAYS = "unit/sched/limits/test_policy_replays"
N_FAULTS = 60  # A run ends at its first violation, which mostly comes far sooner.

UNDER_PODS = "law 1, .* under (its )?pods"
BEYOND_CHARGE = f"{UNDER_PODS}|law 1, .* got a node|law 2, .* before it had stopped"


class Bug(NamedTuple):
    name: str
    source: str
    old: str
    new: str
    catcher: str
    symptom: str  # A pattern for the catcher's last_warning.
    options: Options = Options(n_faults=N_FAULTS)

    def apply(self) -> str:
        """Returns the text of the source file, with the bug in it."""
        text = (ROOT / "src" / self.source).read_text()
        if text.count(self.old) != 1:
            raise ClusterError(f"{self.name} no longer applies to {self.source}")
        return text.replace(self.old, self.new)


def doing(*actions: str, **changes: Any) -> Options:
    """A run in which users do only these things, and do one of them to every Job."""
    plain = Options(n_faults=N_FAULTS, kinds=("job",), actions=actions, disturbed=1, policies=False)
    return replace(plain, **{"terminations": ("slow",), "cloud_crowd": 0} | changes)


HISTORY = doing("hold", faults=("409",), n_faults=10, crowd=10, max_records=4, database=False)

BUGS = [
    Bug("no-lending-limit", "sched/quota/ledger.c",
        "quota->lending_limit != LIMIT_UNSET", "false",
        LAWS, "oracle_fits|oracle_used"),
    Bug("no-borrowing-limit", "sched/quota/ledger.c",
        "quota->borrowing_limit == LIMIT_UNSET", "true",
        LAWS, "oracle_fits"),
    Bug("parent-not-refunded", "sched/quota/ledger.c",
        "amount = MAX(over + amount, 0) - MAX(over, 0);",
        "amount = MAX(MAX(over + amount, 0) - MAX(over, 0), 0);",
        LAWS, "sched_recount|fits_some_flavor"),
    Bug("needless-victims", "sched/preempt/victims.c",
        "if (search_fits(search)) {\n            victims->items[i] =",
        "if (false) {\n            victims->items[i] =",
        LAWS, "others_claim"),
    Bug("exception-drops-resources", "model/policy_decode.c",
        "if (!VEC_FIND(&own, resource, amount->resource)) {", "if (false) {",
        POLICY_LAWS, "rules_against|is_held"),
    Bug("budget-runs-out-unnoticed", "sched/limits/budgets.c",
        "*deadline = MIN(*deadline, time);", "",
        POLICY_LAWS, "spent_at|is_held|may_be_blocked|message.length"),
    Bug("sweep-wakes-one-tree", "sched/limits/sweeps.c",
        "trees_wake(sched);", "",
        POLICY_LAWS, "may_be_blocked|message.length"),
    Bug("ages-past-up-to", "sched/queue/priority.c",
        "MIN(priority + periods * aging->add, aging->up_to)", "(priority + periods * aging->add)",
        POLICY_LAWS, "is_ahead|is_strict|is_alike"),
    Bug("window-sets-no-deadline", "sched/reservations/calendar.c",
        "MIN(sched->limits.reservations.relink_at, sched->limits.reservations.retry_at)",
        "sched->limits.reservations.retry_at",
        POLICY_LAWS, "may_be_blocked|reservation_is_short|message.length|named"),
    Bug("copy-has-spent-nothing", "forecast/copy.c",
        "budgets_copy(copy, sched);", "",
        POLICY_REPLAYS, "copied decides otherwise"),
    Bug("nodes-not-charged", "sched/topology/node_charges.c",
        "if (!n_domains) {", "if (true) {",
        OBSERVER, "law 1, .* node "),
    Bug("uncharged-until-stored", "control/reconcile/sched_sync.c",
        "if (!desc->admission) {\n        return;",
        "if (!(desc->admission = stored)) {\n        return;",
        OBSERVER, "law 1, "),
    Bug("freed-on-eviction", "control/reconcile/sched_sync.c",
        "if (is_deleted_and_released(record)) {",
        "if (is_deleted_and_released(record) ||"
        " (workload->admission && record_condition(record, WORKLOAD_EVICTED))) {",
        OBSERVER, "law 1, "),
    Bug("cleared-while-pods-end", "control/quota/release.c",
        "if (has_pods || (reported &&", "if ((false &&",
        OBSERVER, UNDER_PODS, doing("hold", "deactivate")),
    Bug("status-taken-for-pods", "control/quota/release.c",
        "if (has_pods || (reported", "if ((reported",
        OBSERVER, UNDER_PODS, doing("delete in the background", "delete, orphaning")),
    Bug("stop-not-acknowledged", "control/quota/release.c",
        "release_wait(const struct workload_record *record)\n{",
        "release_wait(const struct workload_record *record)\n{\n"
        "if (record_job_is_live(record) && record->owner->job->suspended &&"
        " !job_is_of_pods(record->owner->job) &&"
        " !record->owner->job->active && !workload_pods_count(record->pods).holding) {\n"
        "return RELEASE_DUE;\n}",
        OBSERVER, BEYOND_CHARGE, doing("hold", at_start=1, slow_creation=1)),
    Bug("deleted-job-makes-no-pods", "control/quota/release.c",
        "#define QUIET_TIME (2 * USEC_SECOND)", "#define QUIET_TIME 0",
        OBSERVER, BEYOND_CHARGE, doing("delete, orphaning", at_start=1, slow_creation=1)),
    Bug("watch-never-lags", "control/quota/release.c",
        "return release && !watch_has_caught_up(record) ? RELEASE_AWAITS_WATCH : RELEASE_DUE;",
        "return RELEASE_DUE;",
        OBSERVER, UNDER_PODS,
        doing("delete, orphaning", at_start=1, faults=("watch of pods stalled",))),
    Bug("finished-under-pods", "control/reconcile/workload_status.c",
        "ending && record_holds_quota(record) && !release_is_due(record)",
        "record_workload_is_deleted(record) && record_holds_quota(record) &&"
        " !release_is_due(record)",
        OBSERVER, UNDER_PODS, Options(n_faults=N_FAULTS, kinds=("mpijob", "rayjob"), disturbed=0)),
    Bug("workload-goes-at-once", "control/reconcile/next_write.c",
        "!record_pods_will_end(record) || release_is_due(record))) {", "true)) {",
        OBSERVER, BEYOND_CHARGE, doing("delete the Workload")),
    Bug("resumed-over-its-pods", "control/reconcile/next_write.c",
        "!record->assumed->eviction &&\n           release_is_due(record);",
        "!record->assumed->eviction;",
        OBSERVER, "law 1, .* resumed over", doing("suspend")),
    Bug("deleted-pods-are-gone", "control/pods/workload_pods.c",
        "pod->node ? !tracked->stranded :", "pod->node ? !pod->killed_at :",
        OBSERVER, UNDER_PODS, doing("delete in the background")),
    Bug("grace-period-trusted", "control/pods/workload_pods.c",
        "node_is_lost(cache, pod->node)", "true",
        OBSERVER, UNDER_PODS, doing("delete in the background", terminations=("stuck",))),
    Bug("lost-node-frees-at-once", "control/pods/workload_pods.c",
        "    if (pod->killed_at <= now) {",
        "    tracked->stranded = node_is_lost(cache, pod->node);\n"
        "    if (pod->killed_at <= now) {",
        OBSERVER, UNDER_PODS,
        doing("delete in the background", faults=("node not ready",), terminations=("stuck",))),
    Bug("restart-forgets-pods", "control/pods/pod_index.c",
        "if (should_track(index, pod, workload)) {",
        "if (should_track(index, pod, workload) &&"
        " workload_pods_are_listed(index->records->cache)) {",
        OBSERVER, UNDER_PODS,
        # Each leader must last long enough to release something.
        doing("delete in the background", faults=("replica killed",), terminations=("stuck",),
              n_faults=16, pace=4)),
    Bug("overlap-not-charged", "control/quota/charge.c",
        "if (!record->pods) {", "if (true) {",
        OBSERVER, "law 1, .* was admitted",
        # An overlap must last until Usher has seen it.
        doing("delete a pod", faults=("409",), terminations=("stuck",), seconds=(5, 9),
              at_start=0, with_gpus=0, n_faults=150)),
    Bug("shrinks-under-pods", "control/quota/charge.c",
        "own.wanted + own.terminating + workload_pods_count_set(pods, NULL).holding", "0",
        OBSERVER, "law 1, .* charge cut", doing("delete, orphaning")),
    Bug("starts-before-storing", "control/reconcile/next_write.c",
        "    if (must_suspend(record)) {",
        "    if (record->owner->job && record->owner->job->suspended && record->workload &&"
        " !record_condition(record, WORKLOAD_ADMITTED) && record->assumed->admission) {\n"
        "        RC_SET(((struct workload *) record->workload)->admission,"
        " record->assumed->admission);\n"
        "        return write_step(&step_unsuspend_job, KUBE_URGENT);\n"
        "    }\n    if (must_suspend(record)) {",
        OBSERVER, "law 2, .* no stored admission"),
    Bug("stamp-not-kept", "control/reconcile/workload_spec.c",
        "usec_format_micro(record->queued_at)", "usec_format(record->queued_at)",
        OBSERVER, "law 7, .* lost its place"),
    Bug("order-by-whole-seconds", "control/top/places.c",
        "return record->workload->queued_at ?", "return false ?",
        OBSERVER, "law 7, .* overtook"),
    Bug("successor-revokes-all", "control/leader_handover.c",
        "sched_sync_load_claim(record);",
        "sched_sync_load_claim(record);\n"
        "record_runtime(record)->role = ROLE_LEADER;\n"
        "if (record->workload && record->workload->admission) {\n"
        '    assume_eviction(record, &(struct eviction){EVICTION_REVOKED, NULL, "planted"});\n'
        "}",
        OBSERVER, "law 7, .* was evicted"),
    Bug("device-count-ignored", "model/devices/device_claims.c",
        'json_int(json, "count", 0)', "1",
        OBSERVER, "law 1, .* got a node .* example.com/devices",
        doing("hold", disturbed=0, with_gpus=1, with_claims=1)),
    Bug("requests-never-deleted", "control/provisioning/object_plan.c",
        "plan_deletion(owned, workload, attempts, false)", "NULL",
        OBSERVER, "provisioning, .* as well as", doing("hold", crowd=1, cloud_crowd=6)),
    Bug("evicted-runs-forgotten", "control/reconcile/evict.c",
        "workload_runs_close(edit, reason);", "",
        OBSERVER, "job history: .* runs, and was admitted", HISTORY),
    Bug("recorded-twice", "control/job_history/job_history.c",
        "if (unstored && unstored->revision <= revision) {",
        "if (unstored && unstored->revision < revision) {",
        OBSERVER, "job history: .* second record", HISTORY),
    Bug("sums-start-afresh", "control/job_history/log_trim.c",
        "sums_page_read(last, 0, USEC_NEVER, usage_sums_add, &summing.sums);", "",
        OBSERVER, "job history: the sums through", HISTORY),
]  # fmt: skip
