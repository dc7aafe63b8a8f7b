#include "admission_checks.h"

#include "unlisted_retries.h"

#define MAX_MESSAGE 32768 /* The CRD's limit. */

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

cJSON *
admission_checks_answer(struct status_edit *edit, const struct check_state *state,
                        enum check_verdict verdict, const char *message)
{
    cJSON *entry = json_parse_string(state->json);
    message = str_or(message, "");
    char *cut = xstrndup(message, utf8_prefix_length(message, MAX_MESSAGE));
    json_set_string(entry, "message", cut);
    free(cut);
    if (verdict != state->verdict) {
        json_set_string(entry, "state", check_verdict_name(verdict));
        json_set(entry, "lastTransitionTime", json_add_time(NULL, NULL, edit->now));
        edit->urgent = true;
    }
    edit->answers = edit->answers ? edit->answers : json_new_object();
    return json_set(edit->answers, state->name, entry);
}

/* What the check's retryCount will be. */
static int32_t
next_retry_count(const struct check_state *state, bool reset)
{
    if (!reset || state->verdict == CHECK_PENDING) {
        return state->retry_count;
    }
    return state->verdict == CHECK_RETRY ? MIN(state->retry_count, INT32_MAX - 1) + 1 : 0;
}

/* 'old' is NULL for a check that is new to the Workload. */
static cJSON *
encode_pending(struct status_edit *edit, atom_t name, const struct check_state *old)
{
    cJSON *json = json_new_object();
    char *message = old ? xasprintf("Reset to Pending after eviction. Previously: %s",
                                    check_verdict_name(old->verdict))
                        : NULL;
    json_add_string(json, "name", name);
    json_add_string(json, "state", check_verdict_name(CHECK_PENDING));
    json_add_time(json, "lastTransitionTime", edit->now);
    json_add_string(json, "message", str_or(message, ""));
    int32_t retry_count = old ? next_retry_count(old, true) : unlisted_retries_take(edit, name);
    if (retry_count) {
        json_add_int(json, "retryCount", retry_count);
    }
    free(message);
    return json;
}

/* The entry that the check is to have in place of the stored one, or NULL if that stays. */
static cJSON *
encode_change(struct status_edit *edit, atom_t name, const struct check_state *state, bool reset)
{
    if (!state || (reset && state->verdict != CHECK_PENDING)) {
        return encode_pending(edit, name, state);
    }
    const cJSON *answer = json_member(edit->answers, name);
    cJSON *stored = answer ? json_parse_string(state->json) : NULL;
    bool same = json_equal(answer, stored);
    json_free(stored);
    return same ? NULL : json_copy(answer);
}

/* Takes 'changes', which has the new entries by name. */
static void
write_list(struct status_edit *edit, const atom_vec *names, cJSON *changes)
{
    cJSON *array = names->n ? json_new_array() : NULL;
    VEC_FOR_EACH (name, names) {
        const struct check_state *state = VEC_FIND(&edit->workload->extras->checks, name, *name);
        const cJSON *change = json_member(changes, *name);
        json_add(array, NULL, change ? json_copy(change) : json_parse_string(state->json));
    }
    patch_set(&edit->patch, "status", "admissionChecks", array);
    json_free(changes);
}

static void
keep_unlisted_counts(struct status_edit *edit, const atom_vec *names, bool reset)
{
    const struct cluster_queue *queue = record_cluster_queue(edit->record);
    VEC_FOR_EACH (state, &edit->workload->extras->checks) {
        if (!ATOMS_CONTAIN(names, state->name) && queue &&
            VEC_FIND(&queue->checks, check, state->name)) {
            unlisted_retries_put(edit, state->name, next_retry_count(state, reset));
        }
    }
    if (!edit->workload->active) {
        unlisted_retries_clear(edit);
    }
}

bool
admission_checks_follow(struct status_edit *edit, bool reset)
{
    atom_vec names = {0};
    list_checks(edit->record, edit->admission, &names);
    cJSON *changes = NULL;
    bool ready = true;
    VEC_FOR_EACH (name, &names) {
        const struct check_state *state = VEC_FIND(&edit->workload->extras->checks, name, *name);
        cJSON *change = encode_change(edit, *name, state, reset);
        if (change) {
            ready &= str_equal(json_string(change, "state"), check_verdict_name(CHECK_READY));
            patch_set(&changes, "", *name, change);
        } else {
            ready &= state && state->verdict == CHECK_READY;
        }
    }
    if (changes || names.n != edit->workload->extras->checks.n) {
        write_list(edit, &names, changes);
    }
    keep_unlisted_counts(edit, &names, reset);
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
