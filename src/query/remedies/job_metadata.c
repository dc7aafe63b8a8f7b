/* Remedies that change a job's labels and annotations, or its Workload's fields.  None needs the
 * job to be submitted again. */
#include "control/workload/time_limit.h"
#include "remedies.h"
#include "usher/model/names.h"

#define MAX_QUEUES_TRIED 32
#define MAX_QUEUES_OFFERED 3
#define MAX_PRIORITIES_TRIED 16
#define MAX_BACKFILL_TIME (USEC_HOUR * 24 * 14)

struct job_drafts {
    struct job *job;
    struct workload *workload;
    struct workload_extras *extras;
};

/* Drafts the job and the Workload.  A missing one gets a blank draft that the remedy does not use,
 * so that callers can change both without checking. */
static struct job_drafts
draft_record(struct remedy *remedy)
{
    static const struct job no_job;
    static const struct workload_extras no_extras;
    static const struct workload no_workload = {.extras = &no_extras};
    const struct workload *workload = remedy->workload ? remedy->workload : &no_workload;
    struct job_drafts drafts = {
        REMEDY_COPY(remedy, remedy->job ? remedy->job : &no_job),
        REMEDY_COPY(remedy, workload),
        REMEDY_COPY(remedy, workload->extras),
    };
    drafts.workload->extras = drafts.extras;
    remedy->job = remedy->job ? drafts.job : NULL;
    remedy->workload = remedy->workload ? drafts.workload : NULL;
    return drafts;
}

static cJSON *
change_workload(const struct remedy *remedy, const char *key, cJSON *value)
{
    return change_spec(remedy->cache->workloads, &remedy->workload->meta, key, value);
}

/* Labels or annotates all pods of a group.  The keys and values that remedies set need no shell
 * quoting. */
static cJSON *
label_pod_group(const struct workload_record *record, const char *path, const char *key,
                const char *value)
{
    const char *verb = str_equal(path, "metadata.labels") ? "label" : "annotate";
    struct buf command = {0};
    buf_printf(&command, "kubectl %s pods -n %s", verb, record->namespace);
    pod_groups_print_selection(record, &command);
    buf_printf(&command, " --overwrite %s%s%s", key, value ? "=" : "-", str_or(value, ""));

    cJSON *change = json_new_object();
    json_add_string(change, "action", verb);
    json_add_string(change, "namespace", record->namespace);
    json_add_string(change, "podGroup", record->name);
    json_add_string(change, "key", key);
    json_add_string(change, "value", value);
    json_adopt_string(change, "command", buf_steal(&command));
    return change;
}

/* The serving owner, if the change belongs there rather than on the pod.  A Deployment's labels are
 * frozen while it serves, so they are changed on its gated pod. */
static const struct job *
serving_owner_to_patch(const struct workload_record *record, const char *path)
{
    const struct job *owner = record_serving_owner(record);
    bool inherited =
        owner && (owner->hold || owner->gated_by) && !str_equal(path, "metadata.labels");
    return owner && (record->owner->job->kind == &pod_group_kind || inherited) ? owner : NULL;
}

/* Sets a label or annotation on the serving owner, the job or else the Workload.  A NULL 'value'
 * removes the key. */
static cJSON *
patch_metadata(const struct remedy *remedy, const char *path, const char *key, const char *value)
{
    const struct job *owner = serving_owner_to_patch(remedy->record, path);
    const struct job *job = owner ? owner : remedy->job;
    if (job && job->kind == &pod_group_kind) {
        return label_pod_group(remedy->record, path, key, value);
    }
    cJSON *patch = merge_patch(path, key, json_add_string(NULL, NULL, value));
    if (!job) {
        return change_patch(&remedy->cache->workloads->type->resource, &remedy->workload->meta,
                            NULL, patch);
    }
    const struct job_kind *kind = job->kind;
    struct kube_resource resource = {kind->group, kind->version, kind->plural, kind->kind};
    return change_patch(&resource, &job->meta, NULL, patch);
}

const struct job_rules *
remedy_job_rules(const struct remedy *remedy)
{
    return remedy->job && remedy->job->rules ? remedy->job->rules : remedy->workload->extras->rules;
}

cJSON *
remedy_set_job_rules(struct remedy *remedy, const struct job_rules *rules, const char *key,
                     const char *value)
{
    /* A job with a prebuilt Workload may leave the annotations to that. */
    struct remedy holder = *remedy;
    holder.job = remedy->job && remedy->job->rules ? remedy->job : NULL;
    cJSON *change = patch_metadata(&holder, "metadata.annotations", key, value);
    struct job_drafts drafts = draft_record(remedy);
    drafts.extras->rules = rc_adopt(remedy->view->owner, job_rules_make(rules));
    drafts.job->rules = holder.job ? drafts.extras->rules : NULL;
    return change;
}

static void
fix_activity(struct remedy *remedy)
{
    struct job_drafts drafts = draft_record(remedy);
    bool follows_hold = drafts.job->hold && drafts.workload->held;
    if (drafts.job->hold) {
        remedy_note(remedy, "Resume", BY_USER,
                    patch_metadata(remedy, "metadata.annotations", ANNOTATION_HOLD, NULL),
                    "lift the hold on it");
    }
    if (remedy->workload && !drafts.workload->active && !follows_hold) {
        cJSON *change = change_workload(remedy, "active", json_add_bool(NULL, NULL, true));
        remedy_note(remedy, "Activate", BY_ADMIN, change, "reactivate its Workload");
    } else if (drafts.extras->requeue_at > remedy->view->now) {
        cJSON *patch = merge_patch("status.requeueState", "requeueAt",
                                   json_add_time(NULL, NULL, remedy->view->now));
        remedy_note(remedy, "EndBackoff", BY_ADMIN,
                    change_patch(&remedy->cache->workloads->type->resource, &remedy->workload->meta,
                                 "status", patch),
                    "end its backoff");
    }
    if (drafts.job->gated_by || (!remedy->job && drafts.extras->gated_by)) {
        remedy_note(remedy, "Ungate", BY_USER,
                    patch_metadata(remedy, "metadata.annotations", ANNOTATION_GATED_BY, NULL),
                    "remove the admission gate %s",
                    str_or(drafts.job->gated_by, drafts.extras->gated_by));
    }
    drafts.job->hold = drafts.workload->held = false;
    drafts.job->gated_by = drafts.extras->gated_by = NULL;
    drafts.workload->active = true;
    drafts.extras->requeue_at = 0;
}

static void
fix_priority(struct remedy *remedy)
{
    struct priority priority;
    if (remedy->workload || record_priority(remedy->record, &priority)) {
        return;
    }
    const struct priority_classes *classes = remedy->record->records->priority_classes;
    struct store *store =
        priority.source == PRIORITY_POD_CLASS ? classes->of_pods : classes->of_workloads;
    remedy_create(remedy, store, priority.class_name, json_parse_string("{\"value\":0}"),
                  ", with the value 0");
}

void
fix_job(struct remedy *remedy)
{
    fix_activity(remedy);
    fix_priority(remedy);
    remedy_apply(remedy);
}

void
remedy_limit_time(struct remedy *remedy, const void *step, int64_t n)
{
    int32_t seconds = (int32_t) MIN(n * *(const usec_t *) step / USEC_SECOND, INT32_MAX);
    struct job_drafts drafts = draft_record(remedy);
    drafts.job->max_exec_seconds = drafts.workload->max_exec_seconds = seconds;
    cJSON *change = remedy->job ? patch_metadata(remedy, "metadata.labels", LABEL_MAX_EXEC_TIME,
                                                 rc_printf(remedy->view->owner, "%d", seconds))
                                : change_workload(remedy, "maximumExecutionTimeSeconds",
                                                  json_add_int(NULL, NULL, seconds));
    remedy_note(remedy, "TimeLimit", BY_USER, change, "limit its run time to %s",
                usec_format_duration(seconds * USEC_SECOND).text);
}

void
fix_time_limit(struct remedy *remedy)
{
    struct buf message = {0};
    if (time_limit_is_excessive(remedy->record, &message)) {
        remedy_limit_time(remedy, &record_cluster_queue(remedy->record)->max_runtime, 1);
        remedy_apply(remedy);
    }
    buf_destroy(&message);
}

/* The gap before a reservation shrinks while the user reads, so the limit that is offered is a step
 * short of the longest that fits. */
void
try_backfilling(const struct remedy *base)
{
    static const usec_t step = 5 * USEC_MINUTE;
    const struct workload_record *record = base->record;
    usec_t own = time_limit_left(record) ? time_limit_left(record) : MAX_BACKFILL_TIME;
    int64_t most = record_cluster_queue(record)->backfill ? (own - 1) / step : 0;
    struct remedy longest = *base;
    int64_t n = remedy_find_greatest(&longest, most, remedy_limit_time, &step);
    if (n) {
        struct remedy remedy = *base;
        remedy_limit_time(&remedy, &step, MAX(n - 1, 1));
        remedy_try(&remedy);
    }
}

static bool
try_queue(const struct remedy *base, atom_t name)
{
    struct remedy remedy = *base;
    struct job_drafts drafts = draft_record(&remedy);
    drafts.job->queue_name = drafts.workload->queue_name = name;
    remedy.order = ORDER_CHANGED;
    cJSON *change = remedy.job
                        ? patch_metadata(&remedy, "metadata.labels", LABEL_QUEUE_NAME, name)
                        : change_workload(&remedy, "queueName", json_add_string(NULL, NULL, name));
    remedy_note(&remedy, "QueueName", BY_USER, change, "move it to LocalQueue %s", name);
    return remedy_try(&remedy);
}

void
try_other_queues(const struct remedy *base)
{
    const struct workload_record *record = base->record;
    atom_t own = record->owner->job ? record->owner->job->queue_name : record_queue_name(record);
    size_t n_tried = 0, n_offered = 0;
    VIEW_FOR_EACH (struct meta, queue, base->view, base->cache->local_queues) {
        if (queue->namespace == record->namespace && queue->name != own &&
            n_tried++ < MAX_QUEUES_TRIED && n_offered < MAX_QUEUES_OFFERED) {
            n_offered += try_queue(base, queue->name);
        }
    }
}

static int
compare_values(const void *a_, const void *b_)
{
    const struct priority_class *a = *(const void *const *) a_, *b = *(const void *const *) b_;
    return COMPARE(a->value, b->value);
}

/* Offers the lowest WorkloadPriorityClass above the job's own priority that starts the job. */
void
try_priorities(const struct remedy *base)
{
    const struct store *store = base->record->records->priority_classes->of_workloads;
    const void **classes = view_sorted_objects(base->view->owner, store);
    qsort(classes, table_count(&store->objects), sizeof *classes, compare_values);
    int32_t own = sched_workload(base->record->entry)->priority;
    for (size_t n_tried = 0; base->job && *classes; classes++) {
        const struct priority_class *class = *classes;
        if (class->value <= own) {
            continue;
        }
        struct remedy remedy = *base;
        atom_t name = class->meta.name;
        draft_record(&remedy).job->priority_class = name;
        remedy.order = ORDER_CHANGED;
        cJSON *change = patch_metadata(&remedy, "metadata.labels", LABEL_PRIORITY_CLASS, name);
        remedy_note(&remedy, "Priority", BY_USER, change, "give it the WorkloadPriorityClass %s",
                    name);
        if (remedy_try(&remedy) || ++n_tried == MAX_PRIORITIES_TRIED) {
            return;
        }
    }
}
