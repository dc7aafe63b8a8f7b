#include "past_eviction.h"

#include "record_summary.h"

#define VERSION 1

/* Keeps the JSON far below the size at which a condition's message is cut. */
#define MAX_TEXT 2048

static void
add_text(cJSON *json, const char *key, const char *text)
{
    if (text) {
        json_adopt_string(json, key, xstrndup(text, utf8_prefix_length(text, MAX_TEXT)));
    }
}

/* What follows 'label' in the message of a preemption, up to the next semicolon; or NULL.  The
 * caller frees it. */
static char *
read_labelled(const char *message, const char *label)
{
    const char *found = strstr(str_or(message, ""), label);
    return found ? xstrndup(found + strlen(label), strcspn(found + strlen(label), ";")) : NULL;
}

/* The message has the path of the preemptor's ClusterQueue, and Usher adds NAMESPACE/JOB. */
static cJSON *
read_preemptor(const char *message)
{
    char *path = read_labelled(message, "; preemptor path: ");
    char *name = read_labelled(message, "; preemptor: ");
    const char *queue = path ? strrchr(path, '/') : NULL, *job = name ? strchr(name, '/') : NULL;
    cJSON *json = json_new_object();
    json_add_string(json, "clusterQueue", queue ? queue + 1 : NULL);
    if (job) {
        json_adopt_string(json, "namespace", xstrndup(name, (size_t) (job - name)));
        json_add_string(json_add_object(json, "job"), "name", job + 1);
    }
    free(name);
    free(path);
    return json;
}

/* The record of the workload whose assumed preemption 'eviction' is, or NULL. */
static const struct workload_record *
find_preemptor(const struct workload_record *victim, const struct eviction *eviction)
{
    const struct assumed_eviction *decided = victim->assumed->eviction;
    const struct workload_record *found =
        decided && eviction == &decided->eviction
            ? records_find(victim->records, decided->preemptor_namespace, decided->preemptor_name)
            : NULL;
    return found && (found->workload || found->owner->job) ? found : NULL;
}

/* Pods that have succeeded are not in the scheduler's demand, so their work does not count. */
static void
add_lost_work(cJSON *json, const struct workload_record *record, usec_t time)
{
    const struct condition *admitted = record_condition(record, WORKLOAD_ADMITTED);
    int64_t seconds = admitted ? MAX(time - admitted->since, 0) / USEC_SECOND : 0;
    json_add_int(json, "ranSeconds", seconds);
    cJSON *lost = json_add_object(json, "lost");
    struct request_totals totals =
        request_totals(sched_workload(record->entry)->demand, record_admission(record));
    VEC_FOR_EACH (amount, &totals.amounts) {
        double one = (double) quantity_to_amount(amount->resource, QUANTITY_ONE);
        double hours = (double) (seconds * USEC_SECOND) / USEC_HOUR;
        json_add_double(lost, amount->resource, (double) amount->value / one * hours);
    }
    VEC_DESTROY(&totals.amounts);
}

static cJSON *
describe(const struct workload_record *record, const struct eviction *eviction, usec_t time)
{
    cJSON *json = json_new_object();
    if (str_equal(eviction->reason, EVICTION_PREEMPTED)) {
        const struct workload_record *preemptor = find_preemptor(record, eviction);
        json_add_string(json, "cause", eviction->cause);
        json_add(json, "preemptor",
                 preemptor ? record_reference(preemptor) : read_preemptor(eviction->message));
    } else {
        add_text(json, "message", eviction->message);
    }
    json_add_string(json, "clusterQueue", record_charged_queue(record));
    if (record_admission(record)) {
        add_lost_work(json, record, time);
    }
    return json;
}

/* Takes 'json'.  The condition gets the time and the reason of the edit's Evicted. */
static void
store(struct status_edit *edit, cJSON *json)
{
    struct condition evicted = *status_edit_is(edit, WORKLOAD_EVICTED);
    json_add_int(json, "v", VERSION);
    char *text = json_to_string(json);
    conditions_set(&edit->conditions, WORKLOAD_LAST_EVICTION, true, evicted.reason, "%s", text);
    conditions_set_time(&edit->conditions, WORKLOAD_LAST_EVICTION, evicted.since);
    free(text);
    json_free(json);
}

void
past_eviction_store(struct status_edit *edit, const struct eviction *eviction, const char *pods)
{
    cJSON *json = describe(edit->record, eviction, edit->now);
    add_text(json, "pods", pods);
    store(edit, json);
}

/* Describes an eviction that LastEviction does not tell of, because Kueue or an earlier release
 * stored it.  Returns NULL if there is none.  A Workload that is deactivated as it waits gets the
 * condition Evicted too, but has lost nothing. */
static cJSON *
describe_unrecorded(const struct workload_record *record)
{
    const struct condition *evicted = record_condition(record, WORKLOAD_EVICTED);
    const struct condition *last = record_condition(record, WORKLOAD_LAST_EVICTION);
    if (!evicted || (last && last->since >= evicted->since) ||
        (str_equal(evicted->reason, EVICTION_DEACTIVATED) &&
         (last || !record->workload->admission))) {
        return NULL;
    }
    const struct condition *preempted = record_condition(record, WORKLOAD_PREEMPTED);
    struct eviction eviction = {evicted->reason, preempted ? preempted->reason : NULL,
                                evicted->message};
    cJSON *json = describe(record, &eviction, evicted->since);
    if (!record->workload->admission) {
        /* A next admission may be assumed already, which says nothing of the last. */
        json_remove(json, "ranSeconds");
        json_remove(json, "lost");
    }
    return json;
}

void
past_eviction_preserve(struct status_edit *edit)
{
    cJSON *json = describe_unrecorded(edit->record);
    if (json) {
        store(edit, json);
    }
}

static cJSON *
stamp(cJSON *json, usec_t time, const char *reason)
{
    json_set(json, "time", json_add_time(NULL, NULL, time));
    json_set_string(json, "reason", str_or(reason, ""));
    return json;
}

cJSON *
past_eviction_decode(const struct condition *last_eviction)
{
    cJSON *json = json_parse_string(last_eviction->message);
    if (json_int(json, "v", 0) != VERSION) {
        json_free(json);
        json = json_new_object();
    }
    json_remove(json, "v");
    return stamp(json, last_eviction->since, last_eviction->reason);
}

cJSON *
past_eviction_read(const struct workload_record *record)
{
    cJSON *json = describe_unrecorded(record);
    const struct condition *condition =
        record_condition(record, json ? WORKLOAD_EVICTED : WORKLOAD_LAST_EVICTION);
    if (!condition) {
        return NULL;
    }
    return json ? stamp(json, condition->since, condition->reason)
                : past_eviction_decode(condition);
}

cJSON *
past_eviction_assumed(const struct workload_record *record, usec_t now)
{
    if (!record->assumed->eviction) {
        return NULL;
    }
    const struct eviction *eviction = &record->assumed->eviction->eviction;
    char *reason = eviction_reason(eviction);
    cJSON *json = stamp(describe(record, eviction, now), now, reason);
    free(reason);
    return json;
}
