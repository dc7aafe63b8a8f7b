/* Changes to a job's labels and annotations, with which it keeps its place in the queue. */
#include "control/workload/time_limit.h"
#include "remedy.h"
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

/* What the record lacks is a blank that nothing reads, so that callers can change both. */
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
patch_workload(const struct remedy *remedy, const char *subresource, cJSON *patch)
{
    return change_patch(&remedy_cache(remedy)->workloads->type->resource, &remedy->workload->meta,
                        subresource, patch);
}

/* The keys and values that remedies set need no quoting. */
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
    json_add_string(change, "command", command.data);
    buf_destroy(&command);
    return change;
}

/* A Deployment's labels are frozen while it serves, but those of its gated pods are not. */
static const struct job *
serving_owner_to_patch(const struct workload_record *record, const char *path)
{
    const struct job *owner = record_serving_owner(record);
    bool inherited =
        owner && (owner->hold || owner->gated_by) && !str_equal(path, "metadata.labels");
    return owner && (record->owner->job->kind == &pod_group_kind || inherited) ? owner : NULL;
}

/* On the job or its owner, or else on the Workload.  A NULL 'value' removes the key. */
static cJSON *
patch_metadata(const struct remedy *remedy, const char *path, const char *key, const char *value)
{
    const struct job *owner = serving_owner_to_patch(remedy->search->record, path);
    const struct job *job = owner ? owner : remedy->job;
    if (job && job->kind == &pod_group_kind) {
        return label_pod_group(remedy->search->record, path, key, value);
    }
    cJSON *patch = merge_patch(path, key, json_add_string(NULL, NULL, value));
    if (!job) {
        return patch_workload(remedy, NULL, patch);
    }
    const struct job_kind *kind = job->kind;
    struct kube_resource resource = {kind->group, kind->version, kind->plural, kind->kind};
    return change_patch(&resource, &job->meta, NULL, patch);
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
        cJSON *patch = merge_patch("spec", "active", json_add_bool(NULL, NULL, true));
        remedy_note(remedy, "Activate", BY_ADMIN, patch_workload(remedy, NULL, patch),
                    "reactivate its Workload");
    } else if (drafts.extras->requeue_at > remedy->search->view->now) {
        cJSON *patch = merge_patch("status.requeueState", "requeueAt",
                                   json_add_time(NULL, NULL, remedy->search->view->now));
        remedy_note(remedy, "EndBackoff", BY_ADMIN, patch_workload(remedy, "status", patch),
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
    if (remedy->workload || record_priority(remedy->search->record, &priority)) {
        return;
    }
    const struct priority_classes *classes = remedy->search->control->records.priority_classes;
    struct store *store =
        priority.source == PRIORITY_POD_CLASS ? classes->of_pods : classes->of_workloads;
    cJSON *class = remedy_new_object(store, NULL, priority.class_name);
    json_add_int(class, "value", 0);
    remedy_create(remedy, store, class, ", with the value 0");
}

void
fix_job(struct remedy *remedy)
{
    fix_activity(remedy);
    fix_priority(remedy);
    remedy_apply(remedy);
}

/* To 'n' times the duration at 'step'. */
static void
limit_time(struct remedy *remedy, const void *step, int64_t n)
{
    int32_t seconds = (int32_t) MIN(n * *(const usec_t *) step / USEC_SECOND, INT32_MAX);
    struct job_drafts drafts = draft_record(remedy);
    drafts.job->max_exec_seconds = drafts.workload->max_exec_seconds = seconds;
    cJSON *change = remedy->job
                        ? patch_metadata(remedy, "metadata.labels", LABEL_MAX_EXEC_TIME,
                                         rc_printf(remedy->search->view->owner, "%d", seconds))
                        : patch_workload(remedy, NULL,
                                         merge_patch("spec", "maximumExecutionTimeSeconds",
                                                     json_add_int(NULL, NULL, seconds)));
    remedy_note(remedy, "TimeLimit", BY_USER, change, "limit its run time to %s",
                usec_format_duration(seconds * USEC_SECOND).text);
}

void
fix_time_limit(struct remedy *remedy)
{
    const struct workload_record *record = remedy->search->record;
    struct buf message = {0};
    if (time_limit_is_excessive(record, &message)) {
        limit_time(remedy, &record_cluster_queue(record)->max_runtime, 1);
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
    const struct workload_record *record = base->search->record;
    usec_t own = time_limit_left(record) ? time_limit_left(record) : MAX_BACKFILL_TIME;
    struct remedy longest;
    int64_t n = record_cluster_queue(record)->backfill
                    ? remedy_find_greatest(base, (own - 1) / step, limit_time, &step, &longest)
                    : 0;
    if (n) {
        struct remedy remedy = *base;
        limit_time(&remedy, &step, MAX(n - 1, 1));
        remedy_try(&remedy);
    }
}

static bool
try_queue(const struct remedy *base, atom_t name)
{
    struct remedy remedy = *base;
    struct job_drafts drafts = draft_record(&remedy);
    drafts.job->queue_name = drafts.workload->queue_name = name;
    cJSON *change =
        remedy.job
            ? patch_metadata(&remedy, "metadata.labels", LABEL_QUEUE_NAME, name)
            : patch_workload(&remedy, NULL,
                             merge_patch("spec", "queueName", json_add_string(NULL, NULL, name)));
    remedy_note(&remedy, "QueueName", BY_USER, change, "move it to LocalQueue %s", name);
    return remedy_try(&remedy);
}

void
try_other_queues(const struct remedy *base)
{
    const struct workload_record *record = base->search->record;
    atom_t own = record->owner->job ? record->owner->job->queue_name : record_queue_name(record);
    size_t n_tried = 0, n_offered = 0;
    meta_vec queues = {0};
    view_list(record->records->cache->local_queues, &queues);
    VEC_FOR_EACH (queue, &queues) {
        if ((*queue)->namespace == record->namespace && (*queue)->name != own &&
            n_tried++ < MAX_QUEUES_TRIED && n_offered < MAX_QUEUES_OFFERED) {
            n_offered += try_queue(base, (*queue)->name);
        }
    }
    VEC_DESTROY(&queues);
}

static int32_t
value_of(const struct meta *const *class)
{
    return ((const struct priority_class *) *class)->value;
}

static int
compare_values(const void *a, const void *b)
{
    return COMPARE(value_of(a), value_of(b));
}

static bool
try_priority(const struct remedy *base, atom_t class)
{
    struct remedy remedy = *base;
    draft_record(&remedy).job->priority_class = class;
    remedy_note(&remedy, "Priority", BY_USER,
                patch_metadata(&remedy, "metadata.labels", LABEL_PRIORITY_CLASS, class),
                "give it the WorkloadPriorityClass %s", class);
    return remedy_try(&remedy);
}

void
try_priorities(const struct remedy *base)
{
    int32_t own = sched_workload(base->search->record->entry)->priority;
    size_t n_tried = 0;
    meta_vec classes = {0};
    view_list(base->search->control->records.priority_classes->of_workloads, &classes);
    VEC_SORT(&classes, compare_values);
    VEC_FOR_EACH (class, &classes) {
        if (base->job && value_of(class) > own &&
            (n_tried++ == MAX_PRIORITIES_TRIED || try_priority(base, (*class)->name))) {
            break;
        }
    }
    VEC_DESTROY(&classes);
}
