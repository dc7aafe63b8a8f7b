#include "device_charge.h"

#include <inttypes.h>

#include "device_supply.h"
#include "model/intern_keys.h"
#include "usher/model/device_objects.h"
#include "usher/model/resource_claim.h"

#define UNLISTED "Usher cannot list the kind %s: %s"

struct charger {
    const struct pod_set *set;
    const struct resource_rules *rules;
    const struct device_objects *objects;
    struct pod_devices *devices; /* NULL until the pod is found to take devices. */
    VEC(struct device_need) needs;

    /* The place in the Workload that is being counted, for messages.  Each may be NULL. */
    size_t pod_set;
    const struct pod_claim *claim;
    size_t claim_index;
    bool is_made; /* 'claim_spec' is that of a ResourceClaim, and not of its template. */
    const struct claim_spec *claim_spec;
    const struct device_request *request;
    const struct device_choice *choice;
};

/* Messages. */

/* Returns the place that is being counted and then 'cause', which it frees, as an atom. */
static atom_t
describe(const struct charger *charger, char *cause)
{
    const struct device_request *request = charger->request;
    struct buf text = {0};
    buf_printf(&text, "spec.podSets[%zu].template.spec", charger->pod_set);
    if (charger->claim) {
        buf_printf(&text, ".resourceClaims[%zu]", charger->claim_index);
    }
    if (request) {
        buf_printf(&text, ".devices.requests[%td].%s",
                   request - charger->claim_spec->requests.items,
                   request->first_available ? "firstAvailable" : "exactly");
        if (request->first_available && charger->choice) {
            buf_printf(&text, "[%td]", charger->choice - request->choices.items);
        }
    }
    if (charger->claim && charger->claim_spec) {
        buf_printf(&text, ": %sResourceClaimTemplate %s",
                   charger->is_made ? "the pod's claim from " : "", charger->claim->template_name);
    }
    buf_printf(&text, ": %s", cause);
    free(cause);
    return rc_adopt_string(charger->devices, buf_steal(&text));
}

/* Sets '*message' unless it is set already. */
static void PRINTF_LIKE(3, 4)
    say(const struct charger *charger, atom_t *message, const char *format, ...)
{
    if (!*message) {
        *message = describe(charger, FORMAT_VARARGS(format));
    }
}

#define NOTE(charger, ...) say(charger, &(charger)->devices->note, __VA_ARGS__)

/* The pod must wait.  If it were made all the same, it would get no more than it is charged. */
#define WAIT(charger, ...) say(charger, &(charger)->devices->error, __VA_ARGS__)

/* The pod must wait, and would get devices that cannot be charged. */
#define REFUSE(charger, ...) ((charger)->devices->escapes_charge = true, WAIT(charger, __VA_ARGS__))

/* Claim templates. */

static const struct device_mapping *
find_mapping(const struct resource_rules *rules, const char *class_name)
{
    VEC_FOR_EACH (mapping, &rules->device_mappings) {
        if (str_index(class_name, mapping->classes.items, mapping->classes.n) >= 0) {
            return mapping;
        }
    }
    return NULL;
}

/* The fewest devices that serve the choice. */
static int64_t
least_count(const struct device_choice *choice)
{
    return choice->count == ALL_DEVICES ? 1 : choice->count;
}

static bool
is_checked(const struct device_choice *choice)
{
    return choice->selectors.n || choice->count == ALL_DEVICES;
}

/* Whether the published devices can be searched with 'filter'.  If not, the pod must wait. */
static bool
can_search(const struct charger *charger, const struct device_class *class,
           const struct device_filter *filter)
{
    const struct device_objects *objects = charger->objects;
    const char *name = charger->choice->class_name;
    if (objects->classes_error) {
        WAIT(charger, UNLISTED, "DeviceClass", objects->classes_error);
    } else if (objects->slices_error) {
        WAIT(charger, UNLISTED, "ResourceSlice", objects->slices_error);
    } else if (!class || class->meta.error) {
        WAIT(charger, "failed to get DeviceClass %s: %s", name,
             class ? class->meta.error : "it doesn't exist");
    } else if (filter->error) {
        WAIT(charger, "CEL compilation failed%s%s: %s",
             class->filter->error ? " in DeviceClass " : "", class->filter->error ? name : "",
             filter->error);
    } else {
        return true;
    }
    return false;
}

/* What the published devices come to for one choice. */
struct choice_charge {
    struct quantity_map amounts;
    atom_t shortage; /* Why they cannot serve it, or NULL. */
};

/* Returns the most devices that the choice can get of those in 'summary'. */
static int64_t
check_summary(const struct charger *charger, const struct device_summary *summary,
              const char *whose, struct choice_charge *charge)
{
    const struct device_choice *choice = charger->choice;
    if (summary->error) {
        WAIT(charger, "CEL evaluation failed: %s", summary->error);
    } else if (summary->n_devices < least_count(choice)) {
        say(charger, &charge->shortage,
            "insufficient matching devices for %s in DeviceClass %s: %" PRId64
            " device(s) match in the cluster but %" PRId64 " requested",
            whose, choice->class_name, summary->n_devices, least_count(choice));
    }
    return choice->count == ALL_DEVICES ? summary->most_on_node : choice->count;
}

static int64_t
charge_source(const struct charger *charger, const struct device_source *source,
              const struct device_filter *filter, struct choice_charge *charge)
{
    /* The source's selector goes first, since the others may fail on devices that it leaves out. */
    const struct device_filter *own = rc_adopt(charger->devices, device_source_filter(source));
    struct device_question question = {device_filter_join(charger->devices, own, filter),
                                       least_count(charger->choice), source,
                                       device_choice_capacity(charger->choice, source)};
    struct device_summary summary = device_supply_ask(charger->objects->catalog, &question);
    int64_t count = check_summary(
        charger, &summary, source->is_capacity ? "capacity driver" : "counter driver", charge);
    if (summary.largest < 0) {
        say(charger, &charge->shortage,
            source->is_capacity
                ? "no matched device has the capacity \"%s\" with a policy that allows the request"
                : "matched devices have no consumesCounters entry for counter \"%s\"",
            source->name);
    }
    if (own->unsupported) {
        NOTE(charger, "Usher does not evaluate %s in the deviceSelector of \"%s\"",
             own->unsupported, source->name);
    }
    return amount_multiply(MAX(summary.largest, 0), count);
}

/* 'class' and 'filter' are NULL if the class does not exist. */
static void
charge_choice(const struct charger *charger, const struct device_class *class,
              const struct device_filter *filter, struct device_supply *supply,
              struct choice_charge *charge)
{
    const struct device_choice *choice = charger->choice;
    if (!find_mapping(charger->rules, choice->class_name)) {
        REFUSE(charger, "DeviceClass %s is not mapped in DRA configuration for podset %s",
               choice->class_name, charger->set->name);
        return;
    }
    int64_t count = MAX(choice->count, 0);
    if (is_checked(choice) && can_search(charger, class, filter)) {
        struct device_summary summary = device_supply_take(supply, filter, least_count(choice));
        count = check_summary(charger, &summary, "CEL selector", charge);
    }
    VEC_FOR_EACH (mapping, &charger->rules->device_mappings) {
        if (!ATOMS_CONTAIN(&mapping->classes, choice->class_name)) {
            continue;
        }
        int64_t amount = mapping->sources.n ? 0 : count;
        VEC_FOR_EACH (source, &mapping->sources) {
            if (can_search(charger, class, filter)) {
                amount = amount_add(amount, charge_source(charger, source, filter, charge));
            }
        }
        quantity_map_add(&charge->amounts, mapping->resource, amount * QUANTITY_ONE);
    }
    if (filter && filter->unsupported) {
        NOTE(charger, "Usher does not evaluate %s in a selector, so any device may match",
             filter->unsupported);
    } else if (choice->count == ALL_DEVICES) {
        NOTE(charger, "allocationMode All counts as many devices as any one node has");
    }
}

static struct device_supply
new_supply(const struct charger *charger, int64_t n_wanted)
{
    return (struct device_supply){charger->objects->catalog, charger->devices,
                                  .n_wanted = n_wanted};
}

/* Charges for each resource the most of any choice.  One choice that can be served is enough. */
static void
charge_request(struct charger *charger, struct device_supply *shared, struct quantity_map *claimed)
{
    const struct device_request *request = charger->request;
    struct device_option *options = rc_array(charger->devices, request->choices.n, sizeof *options);
    struct device_need need = {{options, 0},
                               .class_name = request->choices.items->class_name,
                               .constraint = request->constraint};
    if (need.constraint) {
        size_t index = (size_t) (request - charger->claim_spec->requests.items);
        need.tie = charger->needs.n - index + need.constraint->first_request;
    }
    struct quantity_map most;
    quantity_map_init(&most);
    atom_t shortage = NULL;
    bool can_be_served = false;
    if (request->admin_access) {
        REFUSE(charger, "AdminAccess is not supported");
    }
    VEC_FOR_EACH (choice, &request->choices) {
        const struct device_class *class =
            table_find(&charger->objects->classes, NULL, choice->class_name);
        const struct device_filter *filter =
            class ? rc_adopt(charger->devices,
                             device_filter_create(class->filter, &choice->selectors, NULL))
                  : NULL;
        if (class) {
            options[need.options.n++] = (struct device_option){
                filter, choice->class_name, choice->count, choice->tolerations, choice->capacity};
        }
        struct device_supply alone = new_supply(charger, least_count(choice));
        struct choice_charge charge;
        quantity_map_init(&charge.amounts);
        charge.shortage = NULL;
        charger->choice = choice;
        charge_choice(charger, class, filter, request->first_available ? &alone : shared, &charge);

        quantity_span amounts = quantity_map_span(&charge.amounts);
        quantity_map_raise(&most, &amounts);
        shortage = shortage ? shortage : charge.shortage;
        can_be_served |= !charge.shortage;
    }
    charger->choice = NULL;
    if (!can_be_served && !charger->devices->error) {
        charger->devices->error = shortage;
    }
    if (request->choices.n > 1) {
        NOTE(charger, "each resource counts as in the choice that takes the most of it");
    }
    quantity_span amounts = quantity_map_span(&most);
    quantity_map_add_all(claimed, &amounts);
    VEC_PUSH(&charger->needs, need);
}

static void
charge_template(struct charger *charger, const struct claim_spec *spec,
                struct quantity_map *claimed)
{
    charger->claim_spec = rc_adopt(charger->devices, rc_ref(spec));
    if (spec->error) {
        REFUSE(charger, "%s", spec->error);
    } else {
        struct device_supply supply = new_supply(charger, 0);
        VEC_FOR_EACH (request, &spec->requests) {
            if (!request->first_available && is_checked(request->choices.items)) {
                supply.n_wanted = amount_add(supply.n_wanted, least_count(request->choices.items));
            }
        }
        VEC_FOR_EACH (request, &spec->requests) {
            charger->request = request;
            charge_request(charger, &supply, claimed);
        }
    }
    charger->request = NULL;
    charger->claim_spec = NULL;
}

/* 'made' is the spec of the claim that exists for the entry, or NULL. */
static void
charge_claim(struct charger *charger, const struct claim_spec *made, atom_t namespace,
             struct quantity_map *claimed)
{
    charger->is_made = made != NULL;
    const struct device_objects *objects = charger->objects;
    atom_t name = charger->claim->template_name;
    const struct claim_template *template = table_find(&objects->templates, namespace, name);
    if (charger->rules->claims == CLAIMS_REFUSED) {
        REFUSE(charger, "Workload uses DRA resources but the KueueDRAIntegration feature gate is "
                        "not enabled");
    } else if (charger->claim->claim_name) {
        REFUSE(charger, "KueueDRAIntegration feature does not support use of resource claims; use "
                        "resourceClaimTemplateName");
    } else if (!name) {
        REFUSE(charger, "must have resourceClaimTemplateName");
    } else if (made) {
        charge_template(charger, made, claimed);
    } else if (objects->templates_error) {
        WAIT(charger, "failed to get claim spec for ResourceClaimTemplate %s: " UNLISTED, name,
             "ResourceClaimTemplate", objects->templates_error);
    } else if (!template) {
        WAIT(charger,
             "failed to get claim spec for ResourceClaimTemplate %s: it doesn't exist in "
             "resource.k8s.io/v1",
             name);
    } else {
        charge_template(charger, template->spec, claimed);
    }
}

static void
charge_claims(struct charger *charger, const struct made_claims *made, atom_t namespace)
{
    struct quantity_map claimed;
    quantity_map_init(&claimed);
    charger->devices = rc_new(sizeof *charger->devices);
    for (size_t i = 0; i < (made ? made->n : charger->set->spec->claims.n); i++) {
        charger->claim_index = i;
        charger->claim = made ? &made->items[i].entry : &charger->set->spec->claims.items[i];
        charge_claim(charger, made ? made->items[i].spec : NULL, namespace, &claimed);
    }
    charger->claim = NULL;
    quantity_map_round(&claimed, charger->devices, &charger->devices->claimed);
}

/* Extended resources. */

static bool
has_fraction(const quantity_span *quantities, atom_t resource)
{
    const struct quantity_entry *entry = VEC_FIND(quantities, resource, resource);
    return entry && entry->value % QUANTITY_ONE;
}

static void
check_whole(const struct charger *charger, const char *list,
            const struct container_resources *containers, size_t n, atom_t resource)
{
    for (size_t i = 0; i < n; i++) {
        if (has_fraction(&containers[i].requests, resource) ||
            has_fraction(&containers[i].limits, resource)) {
            error_set_once(charger->devices, &charger->devices->error,
                           "spec.podSets[%zu].template.spec.%s[%zu].resources: %s: extended "
                           "resource quantity must be an integer",
                           charger->pod_set, list, i, resource);
        }
    }
}

static void
need_extended(struct charger *charger, const struct quantity_entry *asked, const char *class_name)
{
    struct pod_devices *devices = charger->devices;
    const struct pod_spec *spec = charger->set->spec;
    const struct device_mapping *mapping = find_mapping(charger->rules, class_name);
    check_whole(charger, "initContainers", spec->init_containers.items, spec->init_containers.n,
                asked->resource);
    check_whole(charger, "containers", spec->containers.items, spec->containers.n, asked->resource);
    if (mapping && mapping->sources.n) {
        WAIT(charger,
             "the extended resource %s is of DeviceClass %s, which is charged by its sources; use "
             "a ResourceClaimTemplate",
             asked->resource, class_name);
        return;
    }
    struct device_need need = {
        .extended_resource = rc_atom(devices, asked->resource),
        .charged_as = rc_atom(devices, mapping ? mapping->resource : asked->resource),
        .class_name = rc_atom(devices, class_name),
    };
    const struct device_class *class =
        table_find(&charger->objects->classes, NULL, atom_find(class_name));
    if (class) {
        struct device_option option = {rc_adopt(devices, rc_ref(class->filter)),
                                       rc_atom(devices, class_name),
                                       .count = quantity_to_amount(asked->resource, asked->value)};
        need.options.items = rc_copy(devices, &option, 1, sizeof option);
        need.options.n = 1;
    }
    VEC_PUSH(&charger->needs, need);
}

/* Without mappings no class can move the charge, so an install that lacks the right to list them
 * runs as if there were none. */
static bool
may_be_backed_unseen(const struct charger *charger, atom_t resource)
{
    return charger->objects->classes_error && charger->rules->device_mappings.n &&
           strchr(resource, '/') && !strstr(resource, "kubernetes.io/");
}

static void
charge_extended(struct charger *charger, const struct quantity_entry *asked)
{
    const char *class_name = device_objects_find_backer(charger->objects, asked->resource);
    bool unseen = may_be_backed_unseen(charger, asked->resource);
    if (!asked->value || (!class_name && !unseen)) {
        return;
    }
    if (!charger->devices) {
        charger->devices = rc_new(sizeof *charger->devices);
    }
    if (unseen) {
        WAIT(charger, "a DeviceClass may back %s, and " UNLISTED, asked->resource, "DeviceClass",
             charger->objects->classes_error);
    }
    if (class_name) {
        need_extended(charger, asked, class_name);
    }
}

/* The whole pod. */

static const struct pod_devices *
intern_devices(struct pod_devices *devices)
{
    struct buf key = intern_key("pod_devices");
    intern_key_pointer(&key, devices->error);
    intern_key_pointer(&key, devices->note);
    intern_key_number(&key, devices->escapes_charge);
    intern_key_amounts(&key, &devices->claimed);
    VEC_FOR_EACH (need, &devices->needs) {
        intern_key_pointer(&key, need->extended_resource);
        intern_key_pointer(&key, need->charged_as);
        intern_key_pointer(&key, need->class_name);
        intern_key_pointer(&key, need->constraint);
        intern_key_number(&key, need->tie);
        intern_key_number(&key, need->options.n);
        VEC_FOR_EACH (option, &need->options) {
            intern_key_pointer(&key, option->filter);
            intern_key_pointer(&key, option->class_name);
            intern_key_number(&key, (uint64_t) option->count);
            intern_key_tolerations(&key, &option->tolerations);
            intern_key_quantities(&key, &option->capacity);
        }
    }
    return intern_object(devices, &key);
}

/* 'made' is the claims that the pod has, or NULL to count those of the pod set. */
static const struct pod_devices *
count_pod(const struct pod_set *set, size_t index, const struct made_claims *made,
          const struct demand_context *context, const struct quantity_map *node)
{
    static const struct resource_rules no_rules;
    static const struct device_objects no_objects;
    struct charger charger = {set, context->rules ? context->rules : &no_rules,
                              context->devices ? context->devices : &no_objects, .pod_set = index};
    if ((made || set->spec->claims.n) && charger.rules->claims != CLAIMS_FREE) {
        charge_claims(&charger, made, context->namespace);
    }
    for (size_t i = 0; charger.rules->extended_devices && i < node->n; i++) {
        charge_extended(&charger, &node->items[i]);
    }
    struct pod_devices *devices = charger.devices;
    if (!devices) {
        return NULL;
    }
    devices->needs.n = charger.needs.n;
    devices->needs.items =
        rc_copy(devices, charger.needs.items, charger.needs.n, sizeof *charger.needs.items);
    VEC_DESTROY(&charger.needs);
    return intern_devices(devices);
}

/* Takes over both references, and returns one for a pod that may be either.  It has the needs of
 * the pod that is charged more. */
static const struct pod_devices *
either(const struct pod_devices *a, const struct pod_devices *b)
{
    if (!a || !b) {
        return a ? a : b;
    }
    struct quantity_map most;
    quantity_map_init(&most);
    VEC_FOR_EACH (amount, &a->claimed) {
        quantity_map_set(&most, amount->resource, amount->value * QUANTITY_ONE);
    }
    const struct pod_devices *larger = a;
    VEC_FOR_EACH (amount, &b->claimed) {
        if (amount->value > amounts_get(&a->claimed, amount->resource)) {
            quantity_map_set(&most, amount->resource, amount->value * QUANTITY_ONE);
            larger = b;
        }
    }
    struct pod_devices *devices = rc_new(sizeof *devices);
    rc_adopt(devices, a);
    rc_adopt(devices, b);
    *devices = *larger;
    quantity_map_round(&most, devices, &devices->claimed);
    devices->error = str_or(a->error, b->error);
    devices->escapes_charge = a->escapes_charge || b->escapes_charge;
    return intern_devices(devices);
}

const struct pod_devices *
device_charge_count(const struct pod_set *set, size_t index, const struct demand_context *context,
                    const struct quantity_map *node)
{
    const struct existing_claims *existing = context->existing;
    if (!existing || !VEC_FIND(existing, pod_set, set->name)) {
        return count_pod(set, index, NULL, context, node);
    }
    const struct pod_devices *devices = NULL;
    VEC_FOR_EACH (entry, existing) {
        if (entry->pod_set == set->name) {
            devices = either(devices, count_pod(set, index, entry->claims, context, node));
        }
    }
    return devices;
}

const struct pod_devices *
device_charge_count_claim(const struct claim_spec *spec, const struct demand_context *context)
{
    static const struct pod_spec empty;
    struct pod_set set = {.name = "", .spec = &empty};
    struct made_claim claim = {{.template_name = ""}, spec};
    struct quantity_map node;
    quantity_map_init(&node);
    return count_pod(&set, 0, &(struct made_claims){&claim, 1}, context, &node);
}

void
device_charge_add(const struct pod_devices *devices, const struct quantity_map *node,
                  struct quantity_map *quota)
{
    quantity_map_add_amounts(quota, &devices->claimed);
    VEC_FOR_EACH (need, &devices->needs) {
        if (need->extended_resource) {
            quantity_map_add(quota, need->charged_as,
                             quantity_map_get(node, need->extended_resource));
        }
    }
}

const struct pod_devices *
device_charge_raise(const struct pod_devices *devices, const amount_span *more)
{
    struct pod_devices *raised = rc_new(sizeof *raised);
    if (devices) {
        *raised = *(const struct pod_devices *) rc_adopt(raised, rc_ref(devices));
    }
    raised->claimed = amounts_sum(raised, &raised->claimed, more);
    return intern_devices(raised);
}
