#include "usher/model/convert.h"

#include "decode.h"
#include "topology_assignment.h"

#define ANNOTATION_V1BETA1 "usher/v1beta1"
#define OLD_SPELLINGS_VERSION 1
#define MAX_KEYS 2

/* The members of the map at 'parent' that v1beta1 ("old") and v1beta2 ("new") spell differently.
 * 'to_new' and 'to_old' add to 'to' what 'from' means in the other version.  Where one is NULL, the
 * first key is only renamed. */
struct difference {
    const char *kind, *parent;
    const char *old_keys[MAX_KEYS], *new_keys[MAX_KEYS];
    void (*to_new)(const cJSON *from, cJSON *to);
    void (*to_old)(const cJSON *from, cJSON *to);
    bool is_list; /* The first old key has a list of strings, not one string. */
};

static const struct {
    const char *source, *group, *kind;
} class_kinds[] = {
    {KUEUE_GROUP "/workloadpriorityclass", KUEUE_GROUP, "WorkloadPriorityClass"},
    {"scheduling.k8s.io/priorityclass", "scheduling.k8s.io", "PriorityClass"},
};

static void
checks_to_new(const cJSON *from, cJSON *to)
{
    const cJSON *names = decode_array(from, "admissionChecks");
    if (json_first(names)) {
        cJSON *checks =
            json_add_array(json_add_object(to, "admissionChecksStrategy"), "admissionChecks");
        JSON_FOR_EACH (name, names) {
            json_add(json_add_object(checks, NULL), "name", json_copy(name));
        }
    } else if (json_first(json_get(from, "admissionChecksStrategy.admissionChecks"))) {
        json_copy_member(to, "admissionChecksStrategy", from);
    }
}

static void
keep_all(const cJSON *from, cJSON *to)
{
    JSON_FOR_EACH (member, from) {
        json_add(to, member->string, json_copy(member));
    }
}

static void
fungibility_to_new(const cJSON *from, cJSON *to)
{
    JSON_FOR_EACH (member, from) {
        const char *old = str_equal(member->string, "whenCanBorrow") ? "Borrow" : "Preempt";
        json_add(to, member->string,
                 str_equal(json_string(member, ""), old)
                     ? json_add_string(NULL, NULL, "MayStopSearch")
                     : json_copy(member));
    }
}

static void
class_to_new(const cJSON *from, cJSON *to)
{
    const cJSON *name = json_member(from, "priorityClassName");
    for (size_t i = 0; decode_text(name, "") && i < ARRAY_SIZE(class_kinds); i++) {
        if (str_equal(json_string(from, "priorityClassSource"), class_kinds[i].source)) {
            cJSON *reference = json_add_object(to, "priorityClassRef");
            json_add_string(reference, "group", class_kinds[i].group);
            json_add_string(reference, "kind", class_kinds[i].kind);
            json_add(reference, "name", json_copy(name));
        }
    }
}

static void
class_to_old(const cJSON *from, cJSON *to)
{
    json_add_string(to, "priorityClassName", json_string(from, "priorityClassRef.name"));
    for (size_t i = 0; i < ARRAY_SIZE(class_kinds); i++) {
        if (str_equal(json_string(from, "priorityClassRef.kind"), class_kinds[i].kind)) {
            json_add_string(to, "priorityClassSource", class_kinds[i].source);
        }
    }
}

static void
source_to_new(const cJSON *from, cJSON *to)
{
    if (json_first(from)) {
        json_add(to, "clusterSource", json_copy(from));
    }
}

static void
source_to_old(const cJSON *from, cJSON *to)
{
    json_copy_member(to, "kubeConfig", json_member(from, "clusterSource"));
    json_copy_member(to, "clusterProfileRef", json_member(from, "clusterSource"));
}

/* clang-format off */
static const struct difference differences[] = {
    {"ClusterQueue", "spec", {"cohort"}, .new_keys = {"cohortName"}},
    {"ClusterQueue", "spec", {"admissionChecks", "admissionChecksStrategy"},
     {"admissionChecksStrategy"}, checks_to_new, keep_all, true},
    {"ClusterQueue", "spec.flavorFungibility", {"whenCanBorrow"}, {"whenCanBorrow"},
     .to_new = fungibility_to_new},
    {"ClusterQueue", "spec.flavorFungibility", {"whenCanPreempt"}, {"whenCanPreempt"},
     .to_new = fungibility_to_new},
    {"LocalQueue", "status", {"flavorUsage"}, .new_keys = {"flavorsUsage"}},
    {"Workload", "spec", {"priorityClassName", "priorityClassSource"}, {"priorityClassRef"},
     class_to_new, .to_old = class_to_old},
    {"Workload", "status", {"accumulatedPastExexcutionTimeSeconds"}, /* v1beta1 has this typo. */
     .new_keys = {"accumulatedPastExecutionTimeSeconds"}},
    /* Usher does not act on this kind, but Kueue's CRD for it calls the same Service. */
    {"MultiKueueCluster", "spec", {"kubeConfig", "clusterProfileRef"}, {"clusterSource"},
     source_to_new, .to_old = source_to_old},
};
/* clang-format on */

/* Moves the members with 'keys' from 'parent' to a new map. */
static cJSON *
take_members(cJSON *parent, const char *const *keys)
{
    cJSON *taken = json_new_object();
    for (size_t i = 0; i < MAX_KEYS && keys[i]; i++) {
        json_copy_member(taken, keys[i], parent);
        json_remove(parent, keys[i]);
    }
    return taken;
}

static cJSON *
respell(const cJSON *from, void (*convert)(const cJSON *, cJSON *), const char *renamed)
{
    cJSON *to = json_new_object();
    if (convert) {
        convert(from, to);
    } else {
        json_add(to, renamed, json_copy(json_first(from)));
    }
    return to;
}

static cJSON *
spell_new(const struct difference *difference, const cJSON *old)
{
    return respell(old, difference->to_new, difference->new_keys[0]);
}

static cJSON *
spell_old(const struct difference *difference, const cJSON *new)
{
    return respell(new, difference->to_old, difference->old_keys[0]);
}

static void
put_members(cJSON *parent, const cJSON *members)
{
    JSON_FOR_EACH (member, members) {
        json_set(parent, member->string, json_copy(member));
    }
}

/* Anyone can edit usher/v1beta1, and a value of another type would break typed clients' lists. */
static bool
has_own_type(const struct difference *difference, const cJSON *value)
{
    JSON_FOR_EACH (item, value) {
        if (!json_is_string(item)) {
            return false;
        }
    }
    return difference->is_list ? json_is_array(value) : json_is_string(value);
}

/* Converts one difference, and adds to 'old_spellings' what converting back would not restore. */
static void
members_to_new(const struct difference *difference, cJSON *parent, cJSON *old_spellings)
{
    const char *key = difference->old_keys[0];
    cJSON *old = take_members(parent, difference->old_keys);
    cJSON *new = spell_new(difference, old), *back = spell_old(difference, new);
    if (!json_equal(json_member(old, key), json_member(back, key))) {
        json_copy_member(old_spellings, key, old);
    }
    put_members(parent, new);
    json_free(old);
    json_free(new);
    json_free(back);
}

/* Converts one difference, using the spelling in 'old_spellings' only if it still means what the
 * object says. */
static void
members_to_old(const struct difference *difference, cJSON *parent, cJSON *old_spellings)
{
    const char *key = difference->old_keys[0];
    cJSON *new = take_members(parent, difference->new_keys);
    cJSON *plain = spell_old(difference, new), *remembered = json_new_object();
    json_copy_member(remembered, key, old_spellings);
    cJSON *meaning = spell_new(difference, remembered);
    bool holds = has_own_type(difference, json_first(remembered)) && json_equal(meaning, new);
    put_members(parent, holds ? remembered : plain);
    json_free(new);
    json_free(plain);
    json_free(remembered);
    json_free(meaning);
}

static void
convert_members(cJSON *object, void (*convert)(const struct difference *, cJSON *, cJSON *),
                cJSON *old_spellings)
{
    for (size_t i = 0; i < ARRAY_SIZE(differences); i++) {
        cJSON *parent = json_edit(object, differences[i].parent);
        if (str_equal(json_string(object, "kind"), differences[i].kind) && json_is_object(parent)) {
            convert(&differences[i], parent, old_spellings);
        }
    }
}

/* Removes usher/v1beta1 from 'object', and returns its value if that can be read. */
static cJSON *
take_old_spellings(cJSON *object)
{
    cJSON *annotations = json_edit(object, "metadata.annotations");
    if (!json_member(annotations, ANNOTATION_V1BETA1)) {
        return NULL;
    }
    cJSON *old_spellings = json_parse_string(json_member_string(annotations, ANNOTATION_V1BETA1));
    json_remove(annotations, ANNOTATION_V1BETA1);
    if (!json_first(annotations)) {
        json_remove(json_edit(object, "metadata"), "annotations");
    }
    if (json_int(old_spellings, "v", 0) != OLD_SPELLINGS_VERSION) {
        json_free(old_spellings);
        return NULL;
    }
    return old_spellings;
}

static const char *
convert_placements(cJSON *object, const char *(*convert)(cJSON *) )
{
    const char *error = NULL;
    JSON_FOR_EACH (each, decode_array(object, "status.admission.podSetAssignments")) {
        cJSON *assignment = json_edit((cJSON *) each, "topologyAssignment");
        if (json_is_object(assignment)) {
            error = str_or(convert(assignment), error);
        }
    }
    return error;
}

static const char *
object_to_new(cJSON *object)
{
    json_free(take_old_spellings(object));
    cJSON *old_spellings = json_new_object();
    json_add_int(old_spellings, "v", OLD_SPELLINGS_VERSION);
    convert_members(object, members_to_new, old_spellings);
    if (json_count(old_spellings) > 1) {
        json_adopt_string(json_ensure(object, "metadata.annotations"), ANNOTATION_V1BETA1,
                          json_to_string(old_spellings));
    }
    json_free(old_spellings);
    return convert_placements(object, placement_to_slices);
}

static void
object_to_old(cJSON *object)
{
    cJSON *old_spellings = take_old_spellings(object);
    convert_members(object, members_to_old, old_spellings);
    json_free(old_spellings);
    /* An error is ignored, because one failed conversion would fail every list.  The assignment
     * then has no domains, so a v1beta1 client cannot write it back. */
    convert_placements(object, placement_to_domain_list);
}

static bool
is_served(const char *api_version)
{
    return str_equal(api_version, KUEUE_API_VERSION) ||
           str_equal(api_version, KUEUE_OLD_API_VERSION);
}

const char *
convert_object(cJSON *object, const char *api_version)
{
    const char *present = json_string(object, "apiVersion");
    if (!is_served(present) || !is_served(api_version)) {
        return "apiVersion: must be " KUEUE_API_VERSION ", or v1beta1";
    }
    if (str_equal(present, api_version)) {
        return NULL;
    }
    json_set_string(object, "apiVersion", api_version);
    if (str_equal(api_version, KUEUE_API_VERSION)) {
        return object_to_new(object);
    }
    object_to_old(object);
    return NULL;
}
