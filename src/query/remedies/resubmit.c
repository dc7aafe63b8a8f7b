#include "resubmit.h"

const struct pod_sets *
remedy_pod_sets(const struct remedy *remedy)
{
    return remedy->resubmitted ? remedy->resubmitted : record_pod_sets(remedy->search->record);
}

struct pod_set *
remedy_draft_pod_set(struct remedy *remedy, size_t set)
{
    struct pod_sets *sets = REMEDY_COPY(remedy, remedy_pod_sets(remedy));
    struct pod_set *items = REMEDY_COPY_ITEMS(remedy, sets, 0);
    sets->items = items;
    remedy->resubmitted = sets;
    return &items[set];
}

struct pod_spec *
remedy_draft_pod_spec(struct remedy *remedy, size_t set)
{
    struct pod_set *draft = remedy_draft_pod_set(remedy, set);
    struct pod_spec *spec = REMEDY_COPY(remedy, draft->spec);
    draft->spec = spec;
    return spec;
}

cJSON *
change_pod_set(const struct remedy *remedy, size_t set)
{
    cJSON *change = json_new_object();
    json_add_string(change, "action", "resubmit");
    json_add_string(change, "podSet", remedy_pod_sets(remedy)->items[set].name);
    return change;
}

const char *
pod_set_suffix(const struct remedy *remedy, size_t set)
{
    const struct pod_sets *sets = remedy_pod_sets(remedy);
    return sets->n == 1
               ? ""
               : rc_printf(remedy->search->view->owner, " in pod set %s", sets->items[set].name);
}
