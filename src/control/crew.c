#include "crew.h"

#include "metrics/record.h"
#include "nodes.h"
#include "ungate.h"
#include "usher/jobs/pod.h"

#define GATHER_TIME (5 * USEC_MS)

const struct placement *
crew_placement(const struct crew *crew, atom_t pod_set)
{
    const struct assignment *assignment =
        crew->admission ? admission_find(crew->admission, pod_set) : NULL;
    return assignment ? assignment->placement : NULL;
}

static const void *
as_key(uint64_t hash)
{
    return (const void *) (uintptr_t) hash; /* NOLINT(performance-no-int-to-ptr): never followed. */
}

static void
index_domains(struct crew *crew, const struct assignment *assignment)
{
    const struct placement *placement = assignment->placement;
    for (size_t domain = 0; placement && domain < placement->n_domains; domain++) {
        uint64_t hash = 0;
        for (size_t level = 0; level < placement->levels.n; level++) {
            hash = hash_string(placement->values[domain * placement->levels.n + level], hash);
        }
        table_put(&crew->domains, assignment->pod_set, as_key(hash), &placement->counts[domain]);
    }
}

bool
crew_locate(const struct crew *crew, const struct pod *pod, size_t *domain)
{
    const struct placement *placement = crew_placement(crew, pod->pod_set);
    if (!placement) {
        return false;
    }
    uint64_t hash = 0;
    VEC_FOR_EACH (level, &placement->levels) {
        hash = hash_string(labels_get(&pod->node_selector, *level), hash);
    }
    const int32_t *count = table_find(&crew->domains, pod->pod_set, as_key(hash));
    if (count) {
        *domain = (size_t) (count - placement->counts);
    }
    return count != NULL;
}

static bool
takes_extra_room(const struct crew *crew, const struct pod *pod)
{
    size_t domain;
    return pod->usage && !crew_locate(crew, pod, &domain);
}

/* Either may be NULL.  Most changes of a pod are to its status, and must not wake the scheduler. */
static void
recount(struct control *control, const struct pod *old, const struct pod *new)
{
    if (old && new && old->node == new->node && old->usage == new->usage) {
        return;
    }
    if (new &&new->usage) {
        sched_count_pod(control->sched, new->node, new->usage, 1);
    }
    if (old && old->usage) {
        sched_count_pod(control->sched, old->node, old->usage, -1);
    }
}

static void
member_update(struct member *member, const struct pod *pod)
{
    bool counted = pod && takes_extra_room(member->crew, pod);
    recount(member->crew->control, member->counted ? member->pod : NULL, counted ? pod : NULL);
    member->pod = pod;
    member->counted = counted;
}

static void
set_admission(struct crew *crew, const struct admission *admission)
{
    if (admission_equal(crew->admission, admission)) {
        return;
    }
    table_destroy(&crew->domains);
    RC_SET(crew->admission, admission);
    if (admission) {
        VEC_FOR_EACH (assignment, &admission->assignments) {
            index_domains(crew, assignment);
        }
    }
    TABLE_FOR_EACH (struct member, member, &crew->members) {
        ungate_recall(member);
        member_update(member, member->pod);
    }
}

static const struct admission *
charge_of(const struct unit *unit)
{
    return unit && unit->entry ? sched_workload(unit->entry)->admission : NULL;
}

static void
crew_destroy(struct crew *crew)
{
    TABLE_FOR_EACH (struct member, member, &crew->members) {
        ungate_cancel(member);
        free(member);
    }
    table_remove(&crew->control->crews, crew->namespace, crew->name);
    timer_cancel(crew->control->loop, &crew->timer);
    table_destroy(&crew->members);
    table_destroy(&crew->domains);
    rc_unref(crew->admission);
    atom_unref(crew->namespace);
    atom_unref(crew->name);
    free(crew);
}

static void
on_timer(struct timer *timer)
{
    struct crew *crew = CONTAINER_OF(timer, struct crew, timer);
    struct unit *unit = unit_find(crew->control, crew->namespace, crew->name);
    if (unit) {
        unit_touch(unit);
        control_wake(crew->control);
    }
    if (!table_count(&crew->members)) {
        crew_destroy(crew);
    }
}

static struct crew *
crew_of(struct control *control, const struct pod *pod)
{
    struct crew *crew = table_find(&control->crews, pod->meta.namespace, pod->workload);
    if (!crew) {
        crew = xcalloc(1, sizeof *crew);
        crew->control = control;
        crew->namespace = atom_ref(pod->meta.namespace);
        crew->name = atom_ref(pod->workload);
        crew->timer.fire = on_timer;
        table_put(&control->crews, crew->namespace, crew->name, crew);
        set_admission(crew, charge_of(unit_find(control, crew->namespace, crew->name)));
    }
    if (!timer_is_armed(&crew->timer)) {
        timer_start(control->loop, &crew->timer, GATHER_TIME);
    }
    return crew;
}

static void
leave(struct control *control, const struct pod *pod)
{
    struct member *member = table_remove(&crew_of(control, pod)->members, NULL, pod->meta.name);
    ungate_pod_gone(member);
    member_update(member, NULL);
    free(member);
}

static void
join(struct control *control, const struct pod *pod)
{
    struct member *member = xcalloc(1, sizeof *member);
    member->crew = crew_of(control, pod);
    table_put(&member->crew->members, NULL, pod->meta.name, member);
    member_update(member, pod);
}

void
crews_pod_changed(struct control *control, const struct store_change *change)
{
    const struct pod *old = change->old, *new = change->new;
    if (old && new && old->workload == new->workload) {
        if (old->gate >= 0 && new->gate < 0) {
            const struct unit *unit = unit_find(control, new->meta.namespace, new->workload);
            record_ungating(unit, GATE_TOPOLOGY,
                            unit && unit->job && unit->job->kind == &pod_group_kind);
        }
        member_update(table_find(&crew_of(control, new)->members, NULL, new->meta.name), new);
        return;
    }
    if (old) {
        leave(control, old);
    }
    if (new) {
        join(control, new);
    }
}

struct crew *
crew_find(const struct unit *unit)
{
    return table_find(&unit->control->crews, unit->namespace, unit->name);
}

void
crew_follow_charge(struct unit *unit)
{
    struct crew *crew = crew_find(unit);
    if (crew) {
        set_admission(crew, charge_of(unit));
    }
}

enum crew_presence
crew_presence(const struct unit *unit)
{
    const struct crew *crew = crew_find(unit);
    enum crew_presence presence = CREW_ABSENT;
    if (!crew) {
        return presence;
    }
    TABLE_FOR_EACH (const struct member, member, &crew->members) {
        const struct pod *pod = member->pod;
        if (pod->node && (!pod->meta.deleting || nodes_is_ready(unit->control, pod->node))) {
            return CREW_PRESENT;
        }
        presence = pod->node ? CREW_STRANDED : presence;
    }
    return presence;
}

void
crews_destroy(struct control *control)
{
    TABLE_FOR_EACH (struct crew, crew, &control->crews) {
        crew_destroy(crew);
    }
}
