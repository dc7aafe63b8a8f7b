#include "admission_checks.h"

static bool
covers_every_flavor(const struct check_rule *rule, const struct cluster_queue *queue)
{
    VEC_FOR_EACH (group, &queue->member.groups) {
        VEC_FOR_EACH (quotas, &group->flavors) {
            if (!ATOMS_CONTAIN(&rule->flavors, quotas->flavor)) {
                return false;
            }
        }
    }
    return true;
}

/* Before there is an admission, a check is listed only if it is sure to apply. */
static bool
rule_applies(const struct check_rule *rule, const struct cluster_queue *queue,
             const struct admission *admission)
{
    return admission ? check_rule_applies(rule, admission)
                     : !rule->flavors.n || covers_every_flavor(rule, queue);
}

/* Without its ClusterQueue, a Workload keeps the checks that it has. */
static void
list_checks(const struct workload_record *record, const struct admission *admission,
            atom_vec *names)
{
    const struct cluster_queue *queue = record_cluster_queue(record);
    if (queue) {
        VEC_FOR_EACH (rule, &queue->checks) {
            if (rule->check && rule_applies(rule, queue, admission) &&
                !ATOMS_CONTAIN(names, rule->check)) {
                VEC_PUSH(names, rule->check);
            }
        }
    } else if (record->workload) {
        VEC_FOR_EACH (state, &record->workload->extras->checks) {
            VEC_PUSH(names, str_or(state->name, ""));
        }
    }
    VEC_SORT(names, atom_compare);
}

bool
admission_checks_apply(const struct workload_record *record, const struct admission *admission)
{
    atom_vec names = {0};
    list_checks(record, admission, &names);
    bool any = names.n > 0;
    VEC_DESTROY(&names);
    return any;
}

bool
admission_checks_have_passed(const struct workload_record *record)
{
    atom_vec names = {0};
    list_checks(record, record->workload->admission, &names);
    bool ready = !admission_checks_have_failed(record->workload);
    VEC_FOR_EACH (name, &names) {
        const struct check_state *state = VEC_FIND(&record->workload->extras->checks, name, *name);
        ready &= state && state->verdict == CHECK_READY;
    }
    VEC_DESTROY(&names);
    return ready;
}

/* 'old' is NULL for a check that is new to the Workload. */
static cJSON *
encode_pending(atom_t name, const struct check_state *old, usec_t now)
{
    cJSON *json = json_new_object();
    char *message = old ? xasprintf("Reset to Pending after eviction. Previously: %s",
                                    check_verdict_name(old->verdict))
                        : NULL;
    json_add_string(json, "name", name);
    json_add_string(json, "state", check_verdict_name(CHECK_PENDING));
    json_add_time(json, "lastTransitionTime", now);
    json_add_string(json, "message", str_or(message, ""));
    if (old && old->verdict == CHECK_RETRY) {
        json_add_int(json, "retryCount", MIN((int64_t) old->retry_count + 1, INT32_MAX));
    }
    free(message);
    return json;
}

static bool
needs_rewrite(const struct check_state *state, bool reset)
{
    return !state || (reset && state->verdict != CHECK_PENDING);
}

static void
write_list(struct status_edit *edit, const atom_vec *names, bool reset)
{
    cJSON *array = names->n ? json_new_array() : NULL;
    VEC_FOR_EACH (name, names) {
        const struct check_state *state = VEC_FIND(&edit->workload->extras->checks, name, *name);
        json_add(array, NULL,
                 needs_rewrite(state, reset) ? encode_pending(*name, state, edit->now)
                                             : json_parse_string(state->json));
    }
    patch_set(&edit->patch, "status", "admissionChecks", array);
}

bool
admission_checks_follow(struct status_edit *edit, bool reset)
{
    atom_vec names = {0};
    list_checks(edit->record, edit->admission, &names);
    bool changed = names.n != edit->workload->extras->checks.n;
    bool ready = true;
    VEC_FOR_EACH (name, &names) {
        const struct check_state *state = VEC_FIND(&edit->workload->extras->checks, name, *name);
        changed |= needs_rewrite(state, reset);
        ready &= state && state->verdict == CHECK_READY && !reset;
    }
    if (changed) {
        write_list(edit, &names, reset);
    }
    VEC_DESTROY(&names);
    return ready;
}

bool
admission_checks_have_failed(const struct workload *workload)
{
    return VEC_FIND(&workload->extras->checks, verdict, CHECK_RETRY) ||
           VEC_FIND(&workload->extras->checks, verdict, CHECK_REJECTED);
}

bool
admission_checks_describe(const struct workload *workload, enum check_verdict verdict,
                          struct buf *message)
{
    bool any = false;
    VEC_FOR_EACH (state, &workload->extras->checks) {
        if (state->verdict == verdict) {
            buf_printf(message, "%sAdmissionCheck %s in state %s%s%s", any ? "; " : "",
                       str_or(state->name, ""), check_verdict_name(verdict),
                       state->message ? ": " : "", str_or(state->message, ""));
            any = true;
        }
    }
    return any;
}

usec_t
admission_checks_retry_time(const struct workload *workload)
{
    usec_t latest = 0;
    VEC_FOR_EACH (state, &workload->extras->checks) {
        if (state->verdict == CHECK_RETRY && state->requeue_after_seconds > 0) {
            latest = MAX(latest, state->since + state->requeue_after_seconds * USEC_SECOND);
        }
    }
    return latest;
}
