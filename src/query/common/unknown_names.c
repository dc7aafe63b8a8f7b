#include "unknown_names.h"

#include <string.h>

#include "usher/base/spell.h"
#include "workload_row.h"

#define MAX_LISTED 5

/* Sorts 'names', and drops repeats. */
static void
sort_names(atom_vec *names)
{
    VEC_SORT(names, atom_compare);
    size_t n = 0;
    VEC_FOR_EACH (name, names) {
        if (!n || names->items[n - 1] != *name) {
            names->items[n++] = *name;
        }
    }
    names->n = n;
}

void
view_fail_unknown(struct view *view, const char *kind, const char *typed, const char *where,
                  atom_vec *known)
{
    sort_names(known);
    struct spelling spelling = {.typed = typed};
    VEC_FOR_EACH (name, known) {
        spell_consider(&spelling, *name);
    }
    struct buf advice = {0};
    spell_suggest(&spelling, &advice);
    for (size_t i = 0; !spelling.best && i < MIN(known->n, MAX_LISTED); i++) {
        buf_add_string(&advice, i ? ", " : known->n > 1 ? "; there are " : "; there is only ");
        buf_add_string(&advice, known->items[i]);
    }
    if (!spelling.best && known->n > MAX_LISTED) {
        buf_printf(&advice, " and %zu more", known->n - MAX_LISTED);
    }
    view_fail(view, 404, "%s \"%s\" not found%s%s%s", kind, typed, where ? " " : "",
              str_or(where, ""), buf_string(&advice));
    buf_destroy(&advice);
}

static void
add_names(const struct store *store, atom_vec *names)
{
    TABLE_FOR_EACH (const struct meta, object, &store->objects) {
        VEC_PUSH(names, object->name);
    }
}

void
view_check_cluster_queue(struct view *view)
{
    const struct store *queues = view->control->cache.cluster_queues;
    if (view->cluster_queue && !store_get(queues, NULL, view->cluster_queue)) {
        atom_vec known = {0};
        add_names(queues, &known);
        view_fail_unknown(view, "ClusterQueue", view->cluster_queue, NULL, &known);
        VEC_DESTROY(&known);
    }
}

static bool
covers(const struct view *view, atom_t namespace)
{
    return view->namespace ? namespace == view->namespace : view_may_show(view, namespace);
}

/* The caller destroys the result. */
static atom_vec
list_local_queues(const struct view *view)
{
    atom_vec names = {0};
    TABLE_FOR_EACH (const struct meta, queue, &view->control->cache.local_queues->objects) {
        if (covers(view, queue->namespace)) {
            VEC_PUSH(&names, queue->name);
        }
    }
    return names;
}

bool
view_has_local_queue(const struct view *view)
{
    atom_vec names = list_local_queues(view);
    bool found = names.n;
    VEC_DESTROY(&names);
    return found;
}

static bool
has_unfinished_job(const struct view *view)
{
    RECORDS_FOR_EACH (record, &view->control->records) {
        if (view_wants(view, record->namespace, record_queue_name(record)) &&
            record_state(record) != RECORD_FINISHED) {
            return true;
        }
    }
    return false;
}

/* The namespace that the request is confined to, or NULL if it covers several. */
static atom_t
only_namespace(const struct view *view)
{
    return str_or(view->namespace, view->scope.n == 1 ? view->scope.items[0] : NULL);
}

/* The watch of namespaces may be behind those of LocalQueues and jobs, so these count too. */
static void
check_namespace(struct view *view)
{
    const struct store *namespaces = view->control->cache.namespaces;
    atom_t namespace = only_namespace(view);
    if (!namespace || store_get(namespaces, NULL, namespace) || view_has_local_queue(view) ||
        has_unfinished_job(view)) {
        return;
    }
    atom_vec known = {0};
    if (!view->scope.n) {
        add_names(namespaces, &known);
    }
    view_fail_unknown(view, "namespace", namespace, NULL, &known);
    VEC_DESTROY(&known);
}

static void
check_local_queue(struct view *view)
{
    atom_vec known = list_local_queues(view);
    if (!ATOMS_CONTAIN(&known, view->local_queue) && !has_unfinished_job(view)) {
        atom_t namespace = only_namespace(view);
        const char *where = namespace       ? rc_printf(view->owner, "in namespace %s%s", namespace,
                                                  known.n ? "" : ", which has none")
                            : view->scope.n ? "in any of your namespaces"
                                            : "in any namespace";
        view_fail_unknown(view, "LocalQueue", view->local_queue, where, &known);
    }
    VEC_DESTROY(&known);
}

void
view_check_team(struct view *view)
{
    check_namespace(view);
    if (view->local_queue) {
        check_local_queue(view);
    }
}

void
view_fail_unknown_job(struct view *view, atom_t namespace, const char *typed)
{
    const char *slash = strchr(typed, '/');
    struct spelling spelling = {.typed = slash ? slash + 1 : typed};
    RECORDS_FOR_EACH (record, &view->control->records) {
        if (record->namespace == namespace && (record->workload || record->owner->job)) {
            const struct job *serving_owner = record_serving_owner(record);
            spell_consider(&spelling, record_job_name(record));
            spell_consider(&spelling,
                           serving_owner ? serving_owner->meta.name : str_or(record->name, ""));
        }
    }
    struct buf advice = {0};
    spell_suggest(&spelling, &advice);
    view_fail(view, 404, "namespace \"%s\" has no Workload or queued job \"%s\"%s", namespace,
              typed,
              str_or(advice.data, "; a job is queued by the label kueue.x-k8s.io/queue-name"));
    buf_destroy(&advice);
}
