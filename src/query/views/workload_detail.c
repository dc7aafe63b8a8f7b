/* The views of one workload: "workload", and "explain", which adds remedies. */
#include "workload_detail.h"

#include <string.h>
#include <strings.h>

#include "evictions.h"
#include "query/common/provisioning_fields.h"
#include "query/common/unknown_names.h"
#include "query/remedies/remedies.h"
#include "renderers.h"
#include "usher/model/device_claims.h"
#include "usher/sched/inventory.h"

#define MAX_DOMAINS 100
#define MAX_HOLDERS 20
#define MAX_HOLDING_WORKLOADS 10

/* Whether the first 'length' bytes of 'kind' mean 'actual', as kubectl takes a kind: "Job", "jobs"
 * or "job.batch". */
static bool
is_kind(const char *kind, size_t length, const char *actual)
{
    size_t word = MIN(strcspn(kind, "."), length), own = strlen(actual);
    return (word == own || (word == own + 1 && kind[own] == 's')) &&
           !strncasecmp(kind, actual, own);
}

/* 'text' is NAME or KIND/NAME. */
static bool
names_serving_owner(const struct workload_record *record, const char *text)
{
    const struct job *owner = record_serving_owner(record);
    const char *slash = strchr(text, '/');
    return owner && str_equal(owner->meta.name, slash ? slash + 1 : text) &&
           (!slash || is_kind(text, (size_t) (slash - text), owner->kind->kind));
}

static bool
has_job(const struct workload_record *record, const char *kind, size_t kind_length, atom_t name)
{
    const struct owner_ref *owner = record->workload ? &record->workload->owner : NULL;
    if (record->owner->job && record->owner->job->meta.name == name) {
        return !kind_length || is_kind(kind, kind_length, record->owner->job->kind->kind);
    }
    return owner && owner->name == name &&
           (!kind_length || is_kind(kind, kind_length, str_or(owner->kind, "")));
}

/* Of two workloads that match a name, prefers the unfinished one, and then the newer.  Within one
 * serving owner it prefers a waiting workload, and then the older. */
static bool
is_better_match(const struct workload_record *a, const struct workload_record *b)
{
    if ((record_state(a) == RECORD_FINISHED) != (record_state(b) == RECORD_FINISHED)) {
        return record_state(b) == RECORD_FINISHED;
    }
    const struct job *a_owner = record_serving_owner(a), *b_owner = record_serving_owner(b);
    if (!a_owner || !b_owner || a_owner->meta.uid != b_owner->meta.uid) {
        return record_queued_at(a) > record_queued_at(b);
    }
    bool a_waits = !record_admission(a), b_waits = !record_admission(b);
    return a_waits != b_waits ? a_waits : record_queued_at(a) < record_queued_at(b);
}

static struct workload_record *
find_by_name(const struct view *view, atom_t namespace, const char *text)
{
    const char *slash = strchr(text, '/');
    size_t kind_length = slash ? (size_t) (slash - text) : 0;
    atom_t name = rc_atom(view->owner, slash ? slash + 1 : text);
    struct workload_record *found = records_find(&view->control->records, namespace, name);
    if (found && (found->workload || found->owner->job) &&
        (!kind_length || is_kind(text, kind_length, "Workload"))) {
        return found;
    }
    /* A pod's name stands for the Workload of its group. */
    found = pod_groups_record_of_pod(&view->control->groups, namespace, name);
    if (found && kind_length && is_kind(text, kind_length, pod_kind.kind)) {
        return found;
    }
    found = kind_length ? NULL : found;
    RECORDS_FOR_EACH (record, &view->control->records) {
        if (record->namespace == namespace &&
            (has_job(record, text, kind_length, name) || names_serving_owner(record, text)) &&
            (!found || is_better_match(record, found))) {
            found = record;
        }
    }
    return found;
}

static struct workload_row
row_with_position(const struct view *view, const struct workload_record *record)
{
    struct workload_row found = {.record = record};
    row_vec pending = {0};
    if (record->entry && inventory_pending_queue(record->entry)) {
        rows_add_pending(view->control, inventory_pending_queue(record->entry), &pending);
    }
    VEC_FOR_EACH (row, &pending) {
        found = row->record == record ? *row : found;
    }
    VEC_DESTROY(&pending);
    return found;
}

static void
add_topology(cJSON *set, const struct topology_request *request)
{
    static const char *const modes[] = {
        [TOPOLOGY_REQUIRED] = "Required",
        [TOPOLOGY_PREFERRED] = "Preferred",
        [TOPOLOGY_UNCONSTRAINED] = "Unconstrained",
        [TOPOLOGY_NOT_UNCONSTRAINED] = NULL,
    };
    if (request->mode == TOPOLOGY_UNSET && !request->n_layers) {
        return;
    }
    cJSON *json = json_add_object(set, "topology");
    json_add_string(json, "mode", modes[request->mode]);
    json_add_string(json, "level", request->level);
    cJSON *slices = json_add_array(json, "slices");
    for (size_t i = 0; i < request->n_layers; i++) {
        cJSON *slice = json_add_object(slices, NULL);
        json_add_string(slice, "level", request->layers[i].level);
        json_add_int(slice, "size", request->layers[i].size);
    }
}

/* Says how many items of a list of 'total' were left out, if any were. */
static void
add_more(cJSON *json, const char *key, size_t total, size_t n_shown)
{
    if (total > n_shown) {
        json_add_int(json, key, (int64_t) (total - n_shown));
    }
}

static void
add_assignment(cJSON *set, const struct assignment *assignment)
{
    const struct placement *placement = assignment->placement;
    row_add_flavors(set, assignment, 1);
    if (assignment_awaits_nodes(assignment)) {
        json_add_bool(set, "awaitsNodes", true);
    }
    cJSON *domains = json_add_array(set, "domains");
    for (size_t i = 0; placement && i < MIN(placement->n_domains, MAX_DOMAINS); i++) {
        cJSON *domain = json_add_object(domains, NULL);
        size_t n_levels = placement->levels.n;
        view_add_strings(domain, "values", &placement->values[i * n_levels], n_levels);
        json_add_int(domain, "count", placement->counts[i]);
    }
    add_more(set, "moreDomains", placement ? placement->n_domains : 0, MAX_DOMAINS);
}

static void
add_pod_sets(struct view *view, const struct workload_record *record)
{
    const struct demand *demand = record_queued_demand(record);
    const struct admission *admission = record_admission(record);
    cJSON *array = json_add_array(view->json, "podSets");
    VEC_FOR_EACH (pods, demand) {
        cJSON *set = json_add_object(array, NULL);
        json_add_string(set, "name", pods->name);
        json_add_int(set, "count", pods->count);
        if (pods->min_count) {
            json_add_int(set, "minCount", pods->min_count);
        }
        cJSON *requests = json_add_object(set, "requests");
        VEC_FOR_EACH (amount, &pods->quota) {
            view_add_amount(requests, amount->resource, amount->resource, amount->value);
        }
        if (pods->devices && !pods->devices->error) {
            json_add_string(set, "deviceNote", pods->devices->note);
        }
        add_topology(set, pods->topology);
        if (admission && admission_find(admission, pods->name)) {
            add_assignment(set, admission_find(admission, pods->name));
        }
    }
    rc_unref(demand);
}

static void
add_status(struct view *view, const struct workload_record *record)
{
    const struct workload *workload = record->workload;
    cJSON *conditions = json_add_array(view->json, "conditions");
    cJSON *checks = json_add_array(view->json, "checks");
    if (!workload) {
        return;
    }
    VEC_FOR_EACH (condition, &workload->conditions) {
        if (str_equal(condition->type, WORKLOAD_LAST_EVICTION) ||
            str_equal(condition->type, WORKLOAD_FAILED_FLAVORS) ||
            str_equal(condition->type, WORKLOAD_RUNS)) {
            continue; /* They are data for other answers, and may name a job that is out of scope.
                       */
        }
        cJSON *json = json_add_object(conditions, NULL);
        json_add_string(json, "type", condition->type);
        json_add_string(json, "status", condition_status_names[condition->status]);
        json_add_string(json, "reason", condition->reason);
        if (str_equal(condition->type, WORKLOAD_STATE)) {
            json_add_string(json, "message", condition->message); /* It is of its own pods. */
        } else {
            view_add_message(view, json, "message", condition->message);
        }
        json_add_time(json, "since", condition->since);
    }
    VEC_FOR_EACH (check, &workload->extras->checks) {
        cJSON *json = json_add_object(checks, NULL);
        json_add_string(json, "name", check->name);
        json_add_string(json, "state", check_verdict_name(check->verdict));
        json_add_string(json, "message", check->message);
        provisioning_add_to_check(json, record, check);
    }
    const atom_span *failed = &workload->extras->failed_flavors;
    if (failed->n) {
        view_add_strings(view->json, "failedFlavors", failed->items, failed->n);
    }
}

static void
add_needs(struct view *view, const struct workload_record *record)
{
    cJSON *array = json_add_array(view->json, "needs");
    inventory_need_vec needs = {0};
    if (record->entry) {
        inventory_needs(view->control->sched, record->entry, &needs);
    }
    VEC_FOR_EACH (need, &needs) {
        cJSON *json = view_add_pair(array, need->flavor, need->resource);
        view_add_amount(json, "requested", need->resource, need->requested);
        view_add_amount(json, "available", need->resource, need->available);
        view_add_amount(json, "capacity", need->resource, need->capacity);
    }
    VEC_DESTROY(&needs);
}

/* Adjacent holds that belong to one ClusterQueue, or to one workload. */
struct hold_range {
    const struct inventory_hold *first, *end;
    double size; /* The largest share that the range has of any flavor and resource. */
};

typedef VEC(struct hold_range) hold_range_vec;

static struct inventory_hold *
find_pair(const inventory_hold_vec *sums, const struct inventory_hold *hold)
{
    VEC_FOR_EACH (sum, sums) {
        if (sum->flavor == hold->flavor && sum->resource == hold->resource) {
            return sum;
        }
    }
    return NULL;
}

/* Sums a range by flavor and resource.  The caller destroys the result. */
static inventory_hold_vec
sum_pairs(const struct hold_range *range)
{
    inventory_hold_vec sums = {0};
    for (const struct inventory_hold *hold = range->first; hold != range->end; hold++) {
        struct inventory_hold *sum = find_pair(&sums, hold);
        if (sum) {
            sum->amount = amount_add(sum->amount, hold->amount);
        } else {
            VEC_PUSH(&sums, *hold);
        }
    }
    return sums;
}

static int
compare_holders(const void *a_, const void *b_)
{
    const struct hold_range *a = a_, *b = b_;
    return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->first, b->first);
}

/* Splits 'whole' by ClusterQueue or by workload, largest first. */
static hold_range_vec
split_holds(const struct hold_range *whole, bool by_workload)
{
    hold_range_vec parts = {0};
    inventory_hold_vec totals = sum_pairs(whole);
    for (struct hold_range part = {.end = whole->first}; part.end != whole->end;) {
        part = (struct hold_range){part.end, part.end, 0};
        while (part.end != whole->end && part.end->cluster_queue == part.first->cluster_queue &&
               (!by_workload || part.end->owner == part.first->owner)) {
            part.end++;
        }
        inventory_hold_vec sums = sum_pairs(&part);
        VEC_FOR_EACH (sum, &sums) {
            double fraction = (double) sum->amount / (double) find_pair(&totals, sum)->amount;
            part.size = MAX(part.size, fraction);
        }
        VEC_DESTROY(&sums);
        VEC_PUSH(&parts, part);
    }
    VEC_SORT(&parts, compare_holders);
    VEC_DESTROY(&totals);
    return parts;
}

static void
add_holder(const struct view *view, cJSON *array, const struct hold_range *holder)
{
    hold_range_vec workloads = split_holds(holder, true);
    inventory_hold_vec sums = sum_pairs(holder);

    cJSON *json = json_add_object(array, NULL);
    json_add_string(json, "clusterQueue", holder->first->cluster_queue);
    json_add_int(json, "count", (int64_t) workloads.n);
    cJSON *holds = json_add_array(json, "holds"), *shown = json_add_array(json, "workloads");
    VEC_FOR_EACH (sum, &sums) {
        view_add_amount(view_add_pair(holds, sum->flavor, sum->resource), "used", sum->resource,
                        sum->amount);
    }
    size_t n_shown = 0;
    VEC_FOR_EACH (workload, &workloads) {
        const struct workload_record *record = workload->first->owner;
        if (view_may_show(view, record->namespace) && n_shown < MAX_HOLDING_WORKLOADS) {
            row_add(view, shown, NULL, &(struct workload_row){.record = record});
            n_shown++;
        }
    }
    add_more(json, "moreWorkloads", workloads.n, n_shown);
    VEC_DESTROY(&sums);
    VEC_DESTROY(&workloads);
}

static void
add_holders(struct view *view, const struct workload_record *record)
{
    cJSON *array = json_add_array(view->json, "holders");
    inventory_hold_vec holds = {0};
    hold_range_vec queues = {0};
    if (record->entry) {
        inventory_holds(view->control->sched, record->entry, &holds);
    }
    if (holds.n) {
        queues = split_holds(&(struct hold_range){holds.items, holds.items + holds.n, 0}, false);
    }
    for (size_t i = 0; i < MIN(queues.n, MAX_HOLDERS); i++) {
        add_holder(view, array, &queues.items[i]);
    }
    add_more(view->json, "moreHolders", queues.n, MAX_HOLDERS);
    VEC_DESTROY(&queues);
    VEC_DESTROY(&holds);
}

void
workload_detail_add(struct view *view, const struct workload_record *record)
{
    struct workload_row row = row_with_position(view, record);
    row_add_reason(view, row_add(view, view->json, "workload", &row), record);
    evictions_add_last(view, record);
    add_pod_sets(view, record);
    add_status(view, record);
    add_needs(view, record);
    add_holders(view, record);
}

/* Returns the record of the workload that the request names, or NULL after a failure. */
static struct workload_record *
describe(struct view *view)
{
    const char *name = view_parameter(view, "name");
    atom_t namespace = str_or(view->namespace, view->scope.n ? view->scope.items[0] : NULL);
    if (!name || !namespace) {
        view_fail(view, 400, "the parameter %s is needed", name ? "namespace" : "name");
        return NULL;
    }
    struct workload_record *record = find_by_name(view, namespace, name);
    if (!record) {
        view_fail_unknown_job(view, namespace, name);
        return NULL;
    }

    workload_detail_add(view, record);
    if (names_serving_owner(record, name)) {
        /* Rather than one pod of a Deployment. */
        reference_set_job(json_edit(view->json, "workload"), record_serving_owner(record));
    }
    return record;
}

void
render_workload(struct view *view)
{
    describe(view);
}

void
render_explain(struct view *view)
{
    struct workload_record *record = describe(view);
    if (record) {
        remedies_find(view, record);
    }
}
