#include "holdings.h"

#define FIRST_COHORT_BIT 16

struct oracle tree_oracle;

static const int64_t units[N_RESOURCES] = {1000, 1};

unsigned
place_bit(const char *name)
{
    int index = (int) strtol(name + 1, NULL, 10);
    return name[0] == 'q' ? 1U << index : name[0] == 'c' ? 1U << (FIRST_COHORT_BIT + index) : 0;
}

/* LocalQueues are named as their ClusterQueues. */
const struct oracle_member *
queue_of(const struct sched_workload *workload)
{
    return oracle_queue(&tree_oracle, workload->local_queue);
}

unsigned
places_of(const struct oracle_member *member)
{
    return member ? place_bit(member->name) | places_of(member->parent) : 0;
}

bool
is_candidate(const struct sched_workload *workload)
{
    const struct oracle_member *queue = queue_of(workload);
    return !workload->admission && !workload->held && queue && !queue->queue->stop_policy;
}

const struct admission *
admission_or_claim(const struct sched_workload *workload)
{
    return workload->claim ? workload->claim->admission : workload->admission;
}

struct holding
holding_of(const struct sched_workload *workload, const struct admission *admission)
{
    struct holding holding = {workload, places_of(queue_of(workload))};
    VEC_FOR_EACH (assignment, &admission->assignments) {
        VEC_FOR_EACH (grant, &assignment->grants) {
            int flavor = str_index(grant->flavor, flavor_names, N_FLAVORS);
            int resource = str_index(grant->resource, resource_names, N_RESOURCES);
            holding.amounts[flavor][resource] += (int) (grant->amount / units[resource]);
        }
    }
    return holding;
}

/* A random tree has one resource group, whose flavors are the first of 'flavor_names'. */
struct choices
choices_of(const struct sched_workload *workload)
{
    const struct oracle_member *queue = queue_of(workload);
    size_t first = has_flavor(queue, 1) && tree_has_nodes();
    size_t n_flavors = has_flavor(queue, 1) && !first ? N_FLAVORS : 1;
    struct choices choices = {.n = workload->demand->n == 1 ? n_flavors : n_flavors * n_flavors};
    for (size_t i = 0; i < choices.n; i++) {
        struct holding *holding = &choices.items[i];
        *holding = (struct holding){workload, places_of(queue)};
        size_t digits = i;
        VEC_FOR_EACH (pods, workload->demand) {
            VEC_FOR_EACH (amount, &pods->quota) {
                int resource = str_index(amount->resource, resource_names, N_RESOURCES);
                holding->amounts[first + digits % n_flavors][resource] +=
                    (int) (amount->value / units[resource]) *
                    (pods->min_count ? pods->min_count : pods->count);
            }
            digits /= n_flavors;
        }
    }
    return choices;
}

int
holding_total(const struct holding *holding, int resource)
{
    int total = 0;
    for (int flavor = 0; flavor < N_FLAVORS; flavor++) {
        total += holding->amounts[flavor][resource];
    }
    return total;
}

void
usage_add(struct usage *usage, const struct holding *holding)
{
    size_t queue = member_index(queue_of(holding->workload));
    PAIRS_FOR_EACH (flavor, resource) {
        usage->of[queue][flavor][resource] += holding->amounts[flavor][resource];
    }
}

struct usage
usage_now(void)
{
    struct usage usage = {0};
    VEC_FOR_EACH (job, &random_tree.harness->jobs) {
        if ((*job)->workload.admission) {
            struct holding holding = holding_of(&(*job)->workload, (*job)->workload.admission);
            usage_add(&usage, &holding);
        }
    }
    return usage;
}

bool
has_flavor(const struct oracle_member *node, int flavor)
{
    for (size_t i = 0; i < tree_oracle.n; i++) {
        const struct tree_member *spec = tree_oracle.members[i].spec;
        if (spec->groups.n && (size_t) flavor < spec->groups.items[0].flavors.n &&
            oracle_is_under(&tree_oracle.members[i], node)) {
            return true;
        }
    }
    return false;
}

int
nominal_quota(const struct oracle_member *member, int flavor, int resource)
{
    const struct resource_group *group = member->spec->groups.items;
    return member->spec->groups.n && (size_t) flavor < group->flavors.n
               ? (int) (group->flavors.items[flavor].quotas[resource].nominal / units[resource])
               : 0;
}

int
room_in(const struct oracle_member *member, const struct usage *usage, int flavor, int resource)
{
    struct grant grants[ORACLE_MEMBERS];
    struct assignment assignments[ORACLE_MEMBERS];
    struct admission admissions[ORACLE_MEMBERS];
    const struct admission *items[ORACLE_MEMBERS];
    struct grant pair = {atom_find(resource_names[resource]), atom_find(flavor_names[flavor])};
    size_t n = 0;
    for (size_t i = 0; i < tree_oracle.n; i++) {
        if (usage->of[i][flavor][resource]) {
            grants[n] = pair;
            grants[n].amount = usage->of[i][flavor][resource] * units[resource];
            assignments[n] = (struct assignment){.grants = {&grants[n], 1}};
            admissions[n] = (struct admission){tree_oracle.members[i].name, {&assignments[n], 1}};
            items[n] = &admissions[n];
            n++;
        }
    }
    return (int) (oracle_available(&tree_oracle, member, &(usage_vec){items, n}, pair.flavor,
                                   pair.resource) /
                  units[resource]);
}

bool
tree_has_nodes(void)
{
    return random_tree.exotic && harness_object(random_tree.harness, "Topology", "net");
}
