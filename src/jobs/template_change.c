#include "template_change.h"

#include <string.h>

#include "overlay.h"
#include "usher/model/provisioning.h"
#include "usher/model/queues.h"
#include "workload_match.h"

#define RECORD_VERSION 1
#define MAX_LABEL_VALUE 63

static void
undo_record(struct template_change *change, const cJSON *record)
{
    overlay_subtract(change->wanted, record);
    int32_t from = json_int32(record, "size.from", 0);
    if (json_int32(record, "size.to", -1) == change->size && from > change->size) {
        change->size = from;
    }
}

/* Kueue does not write usher/added, so its additions are whatever the Workload's template lacks. */
static void
undo_by_comparison(struct template_change *change, const struct pod_set *set,
                   const struct pod_set *original)
{
    cJSON *added = json_copy(change->current);
    cJSON *stored = json_parse_string(original->overlay);
    overlay_subtract(added, stored);
    overlay_subtract(change->wanted, added);
    json_free(stored);
    json_free(added);
    if (original->min_count && set->count < original->count) {
        change->size = original->count;
    }
}

void
template_change_begin(struct template_change *change, const struct job *job, size_t index,
                      const struct pod_sets *original)
{
    const struct pod_set *set = &job->pod_sets->items[index];
    *change = (struct template_change){
        .job = job, .index = index, .pod_set = set->name, .size = job->size};
    change->current = json_parse_string(set->overlay);
    change->wanted = json_copy(change->current);
    if (!job->started) {
        return;
    }

    const cJSON *annotations = json_member(change->current, "annotations");
    cJSON *record = json_parse_string(json_member_string(annotations, ANNOTATION_ADDED));
    const struct pod_set *stored = original ? pod_sets_find(original, set->name) : NULL;
    if (json_int(record, "v", 0) == RECORD_VERSION) {
        undo_record(change, record);
    } else if (stored) {
        undo_by_comparison(change, set, stored);
    }
    json_free(record);
    overlay_remove_marks(change->wanted);
}

/* Additions to one template, and the first conflict among them. */
struct template_additions {
    struct template_change *change;
    atom_t pod_set;
    cJSON *record;
    char *conflict;
};

/* 'source' and 'name' are the kind and name of the object that needs 'entry', for a message. */
static void
add_entry(struct template_additions *additions, const char *field, const struct label *entry,
          const char *source, const char *name)
{
    const char *present =
        json_member_string(json_member(additions->change->wanted, field), entry->key);
    if (!present) {
        overlay_put(additions->change->wanted, field, entry->key, entry->value);
        overlay_put(additions->record, field, entry->key, entry->value);
    } else if (!str_equal(present, entry->value) && !additions->conflict) {
        additions->conflict =
            xasprintf("conflict in the %s of pod set %s: %s is \"%s\", but %s %s needs \"%s\"",
                      field, additions->pod_set, entry->key, present, source, name, entry->value);
    }
}

static bool
same_field(const cJSON *a, const cJSON *b, const char *key, const char *fallback)
{
    return str_equal(str_or(json_string(a, key), fallback), str_or(json_string(b, key), fallback));
}

static bool
has_toleration(const cJSON *overlay, const cJSON *toleration)
{
    JSON_FOR_EACH (other, json_member(overlay, "tolerations")) {
        if (same_field(toleration, other, "key", "") &&
            same_field(toleration, other, "operator", "Equal") &&
            same_field(toleration, other, "value", "") &&
            same_field(toleration, other, "effect", "")) {
            return true;
        }
    }
    return false;
}

static void
add_tolerations(struct template_additions *additions, const toleration_span *tolerations)
{
    VEC_FOR_EACH (toleration, tolerations) {
        cJSON *json = toleration_encode(toleration);
        if (has_toleration(additions->change->wanted, json)) {
            json_free(json);
        } else {
            overlay_append(additions->record, "tolerations", json_copy(json));
            overlay_append(additions->change->wanted, "tolerations", json);
        }
    }
}

static void
add_flavors(struct template_additions *additions, const struct assignment *assignment,
            const struct table *flavors)
{
    VEC_FOR_EACH (grant, &assignment->grants) {
        const struct flavor *flavor = table_find(flavors, NULL, grant->flavor);
        if (flavor) {
            VEC_FOR_EACH (label, &flavor->node_labels) {
                add_entry(additions, "nodeSelector", label, "ResourceFlavor", grant->flavor);
            }
            add_tolerations(additions, &flavor->tolerations);
        } else if (!additions->conflict) {
            additions->conflict = xasprintf("ResourceFlavor %s doesn't exist", grant->flavor);
        }
    }
}

/* A pod can name one ProvisioningRequest, so of several checks the first names its own. */
static bool
names_second_request(const struct template_additions *additions, const struct label *entry)
{
    return (str_equal(entry->key, ANNOTATION_CONSUME_REQUEST) ||
            str_equal(entry->key, ANNOTATION_PROVISIONING_CLASS)) &&
           json_member(json_member(additions->record, "annotations"), entry->key);
}

static void
add_update(struct template_additions *additions, const cJSON *update, atom_t check)
{
    static const char *const maps[] = {"annotations", "labels", "nodeSelector"};
    void *scratch = rc_new(0);
    for (size_t i = 0; i < ARRAY_SIZE(maps); i++) {
        label_span entries;
        labels_decode(scratch, json_member(update, maps[i]), &entries);
        VEC_FOR_EACH (entry, &entries) {
            if (!names_second_request(additions, entry)) {
                add_entry(additions, maps[i], entry, "AdmissionCheck", check);
            }
        }
    }
    toleration_span tolerations;
    tolerations_decode(scratch, json_member(update, "tolerations"), &tolerations);
    add_tolerations(additions, &tolerations);
    rc_unref(scratch);
}

static void
add_check_updates(struct template_additions *additions, const struct workload *workload)
{
    VEC_FOR_EACH (check, &workload->extras->checks) {
        cJSON *json = json_parse_string(check->json);
        JSON_FOR_EACH (update, json_member(json, "podSetUpdates")) {
            if (str_equal(json_string(update, "name"), additions->pod_set)) {
                add_update(additions, update, check->name);
            }
        }
        json_free(json);
    }
}

static void
add_annotation(struct template_additions *additions, const char *key, const char *value)
{
    if (!json_member(json_member(additions->change->wanted, "annotations"), key)) {
        overlay_put(additions->change->wanted, "annotations", key, value);
        overlay_put(additions->record, "annotations", key, value);
    }
}

static void
add_topology(struct template_additions *additions)
{
    cJSON *gate = json_new_object();
    json_add_string(gate, "name", GATE_TOPOLOGY);
    overlay_append(additions->change->wanted, "schedulingGates", gate);

    const cJSON *annotations = json_member(additions->change->wanted, "annotations");
    if (!json_member(annotations, ANNOTATION_REQUIRED_TOPOLOGY) &&
        !json_member(annotations, ANNOTATION_PREFERRED_TOPOLOGY)) {
        add_annotation(additions, ANNOTATION_UNCONSTRAINED_TOPOLOGY, "true");
    }
    if (additions->change->job->locations->items[additions->change->index].ranks_from_one) {
        add_annotation(additions, ANNOTATION_POD_INDEX_OFFSET, "1");
    }
}

static void
set_size(struct template_additions *additions, const struct workload *workload,
         const struct pod_set *stored)
{
    struct template_change *change = additions->change;
    int32_t count = change->job->pod_sets->items[change->index].count;
    int32_t running = match_running_count(workload, stored, count);
    int32_t own = change->size;
    change->size = running == count ? change->job->size : running;
    if (change->size != own) {
        cJSON *size = json_add_object(additions->record, "size");
        json_add_int(size, "from", own);
        json_add_int(size, "to", change->size);
    }
}

static void
put_label_if_short(cJSON *overlay, const char *key, const char *name)
{
    if (name && strlen(name) <= MAX_LABEL_VALUE) {
        overlay_put(overlay, "labels", key, name);
    }
}

static void
add_marks(struct template_additions *additions, const struct workload *workload)
{
    cJSON *overlay = additions->change->wanted;
    atom_t cluster_queue = workload->admission->cluster_queue;
    put_label_if_short(overlay, LABEL_POD_SET, additions->pod_set);
    put_label_if_short(overlay, LABEL_LOCAL_QUEUE, workload->queue_name);
    if (!strchr(cluster_queue, '.')) {
        put_label_if_short(overlay, LABEL_CLUSTER_QUEUE, cluster_queue);
    }
    overlay_put(overlay, "annotations", ANNOTATION_WORKLOAD, workload->meta.name);
    char *record = json_to_string(additions->record);
    overlay_put(overlay, "annotations", ANNOTATION_ADDED, record);
    free(record);
}

char *
template_change_admit(struct template_change *change, const struct workload *workload,
                      const struct table *flavors)
{
    atom_t name = change->pod_set;
    const struct pod_set *stored = pod_sets_find(workload->pod_sets, name);
    const struct assignment *assignment =
        workload->admission ? admission_find(workload->admission, name) : NULL;
    if (!stored || !assignment) {
        return xasprintf("the admission has no assignment for pod set %s", name);
    }

    struct template_additions additions = {
        .change = change, .pod_set = name, .record = json_new_object()};
    json_add_int(additions.record, "v", RECORD_VERSION);
    add_flavors(&additions, assignment, flavors);
    add_check_updates(&additions, workload);
    if (assignment->placement) {
        add_topology(&additions);
    }
    if (change->job->kind->resize) {
        set_size(&additions, workload, stored);
    }
    add_marks(&additions, workload);
    json_free(additions.record);
    return additions.conflict;
}

void
template_change_finish(struct template_change *change, cJSON *patch)
{
    const struct job *job = change->job;
    overlay_patch(&job->locations->items[change->index], change->current, change->wanted, patch);
    if (job->kind->resize && change->size != job->size) {
        job->kind->resize(job, change->size, patch);
    }
    json_free(change->current);
    json_free(change->wanted);
}
