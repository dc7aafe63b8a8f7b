#include "remedy.h"

#include <ctype.h>
#include <string.h>

#define MIB (INT64_C(1) << 20)

struct change_note {
    const struct change_note *previous;
    atom_t change; /* As JSON. */
};

void
remedy_note(struct remedy *remedy, const char *type, enum remedy_author author, cJSON *change,
            const char *format, ...)
{
    void *owner = remedy->view->owner;
    if (format) {
        char *part = FORMAT_VARARGS(format);
        remedy->summary = remedy->summary
                              ? rc_printf(owner, "%s, and %s", remedy->summary, part)
                              : rc_printf(owner, "%c%s", toupper((unsigned char) *part), part + 1);
        free(part);
    }
    struct change_note note = {remedy->notes, rc_adopt_string(owner, json_to_string(change))};
    remedy->notes = rc_copy(owner, &note, 1, sizeof note);
    remedy->type = type;
    remedy->by_admin |= author == BY_ADMIN;
    json_free(change);
}

/* Appends JSON as one word of a shell's command. */
static void
quote(const cJSON *json, struct buf *command)
{
    char *text = json_to_string(json);
    buf_add_char(command, '\'');
    for (const char *c = text; *c; c++) {
        buf_add(command, *c == '\'' ? "'\\''" : c, *c == '\'' ? 4 : 1);
    }
    buf_add_char(command, '\'');
    free(text);
}

static void
add_type(cJSON *json, const struct kube_resource *resource)
{
    json_adopt_string(
        json, "apiVersion",
        xasprintf("%s%s%s", resource->group, *resource->group ? "/" : "", resource->version));
    json_add_string(json, "kind", resource->kind);
}

cJSON *
change_patch(const struct kube_resource *resource, const struct meta *object,
             const char *subresource, cJSON *patch)
{
    const char *type = json_is_array(patch) ? "json" : "merge";
    struct buf command = {0};
    buf_printf(&command, "kubectl patch %s %s", resource->plural, object->name);
    if (object->namespace) {
        buf_printf(&command, " -n %s", object->namespace);
    }
    if (subresource) {
        buf_printf(&command, " --subresource=%s", subresource);
    }
    buf_printf(&command, " --type=%s -p ", type);
    quote(patch, &command);

    cJSON *change = json_new_object();
    json_add_string(change, "action", "patch");
    add_type(change, resource);
    json_add_string(change, "namespace", object->namespace);
    json_add_string(change, "name", object->name);
    json_add_string(change, "subresource", subresource);
    json_add_string(change, "patchType", type);
    json_add(change, "patch", patch);
    json_adopt_string(change, "command", buf_steal(&command));
    return change;
}

cJSON *
change_spec(const struct store *store, const struct meta *object, const char *key, cJSON *value)
{
    return change_patch(&store->type->resource, object, NULL, merge_patch("spec", key, value));
}

cJSON *
merge_patch(const char *path, const char *key, cJSON *value)
{
    cJSON *patch = NULL;
    patch_set(&patch, path, key, value);
    return patch;
}

void *
remedy_copy(const struct remedy *remedy, const void *object, size_t size)
{
    void *copy = memcpy(rc_new(size), object, size);
    rc_adopt(remedy->view->owner, copy);
    return copy;
}

void *
remedy_copy_items(const struct remedy *remedy, const void *items, size_t n, size_t extra,
                  size_t size)
{
    void *copy = rc_array(remedy->view->owner, n + extra, size);
    return n ? memcpy(copy, items, n * size) : copy;
}

static void
add_draft(struct remedy *remedy, struct store *store, const struct meta *object)
{
    struct object_draft draft = {remedy->drafts, store, object};
    remedy->drafts = rc_copy(remedy->view->owner, &draft, 1, sizeof draft);
}

const struct meta *
remedy_latest(const struct remedy *remedy, const struct store *store, const struct meta *object)
{
    const struct object_draft *draft = remedy->drafts;
    while (draft && (draft->store != store || draft->object->name != object->name ||
                     draft->object->namespace != object->namespace)) {
        draft = draft->previous;
    }
    return draft ? draft->object : object;
}

void *
remedy_draft(struct remedy *remedy, struct store *store, const struct meta *object, size_t size)
{
    struct meta *copy = remedy_copy(remedy, remedy_latest(remedy, store, object), size);
    copy->generation++;
    add_draft(remedy, store, copy);
    return copy;
}

void
remedy_create(struct remedy *remedy, struct store *store, atom_t name, cJSON *body,
              const char *detail)
{
    const struct store_type *type = store->type;
    cJSON *change = json_new_object();
    json_add_string(change, "action", "create");
    cJSON *object = json_add_object(change, "object");
    add_type(object, &type->resource);
    cJSON *metadata = json_add_object(object, "metadata");
    json_add_string(metadata, "name", name);
    if (store == remedy->cache->local_queues) {
        json_add_string(metadata, "namespace", remedy->record->namespace);
    }
    JSON_FOR_EACH (member, body) {
        json_add(object, member->string, json_copy(member));
    }
    json_free(body);
    add_draft(remedy, store, rc_adopt(remedy->view->owner, type->decode(type, object)));

    struct buf command = {0};
    buf_add_string(&command, "echo ");
    quote(object, &command);
    buf_add_string(&command, " | kubectl create -f -");
    json_adopt_string(change, "command", buf_steal(&command));
    remedy_note(remedy, rc_printf(remedy->view->owner, "Create%s", type->resource.kind), BY_ADMIN,
                change, "create %s %s%s", type->resource.kind, name, detail);
}

void
remedy_offer(const struct remedy *remedy)
{
    cJSON *json = json_add_object(remedy->search->found, NULL);
    json_add_string(json, "type", remedy->type);
    json_add_string(json, "by", remedy->by_admin ? "admin" : "user");
    json_add_bool(json, "verified", true);
    json_add_string(json, "summary", str_or(remedy->summary, ""));
    JSON_FOR_EACH (member, json_parse_string(remedy->cost)) {
        json_add(json, member->string, json_copy(member));
    }
    atom_vec newest_first = {0};
    for (const struct change_note *note = remedy->notes; note; note = note->previous) {
        VEC_PUSH(&newest_first, note->change);
    }
    cJSON *changes = json_add_array(json, "changes");
    while (newest_first.n) {
        json_add(changes, NULL, json_parse_string(newest_first.items[--newest_first.n]));
    }
    VEC_DESTROY(&newest_first);
}

int64_t
rounding_step(atom_t resource, int64_t amount)
{
    if (str_equal(resource, "cpu")) {
        return amount > 1000 && amount % 1000 == 0 ? 1000 : amount > 100 ? 100 : 1;
    }
    return amount > 4096 * MIB  ? 1024 * MIB
           : amount > 256 * MIB ? 64 * MIB
           : amount > MIB       ? MIB
                                : 1;
}

const struct pod_sets *
remedy_pod_sets(const struct remedy *remedy)
{
    return remedy->resubmitted ? remedy->resubmitted : record_pod_sets(remedy->record);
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
    return sets->n == 1 ? ""
                        : rc_printf(remedy->view->owner, " in pod set %s", sets->items[set].name);
}
