/* Visits each metadata of an object, and holds its keys to key_table.h. */
#include "usher/jobs/known_keys.h"

#include <stdio.h>
#include <string.h>

#include "key_table.h"
#include "kind.h"
#include "usher/jobs/serving_owner.h"
#include "usher/model/field_path.h"

/* Bounds the work on an object that has thousands of wrong keys. */
#define MAX_WARNINGS 32

/* The object that is being checked. */
struct key_subject {
    const struct field *root;
    const struct job_kind *kind; /* NULL unless it is a job, a Pod or a serving owner. */
    unsigned places;
    job_template_vec templates;
};

/* A part of the subject that has metadata: the subject itself, a pod template, or an object between
 * the two, like the template of a JobSet's Job. */
struct key_site {
    const struct key_subject *subject;
    const struct field *field;
    unsigned places;
    const struct job_template *template; /* The first in or below the site, or NULL. */
};

static const char *
map_of(unsigned forms)
{
    return forms & AS_LABEL ? "metadata.labels" : "metadata.annotations";
}

/* Whether 'home' has the value of 'entry' where it counts, so that 'entry' is a harmless copy. */
static bool
has_original(const cJSON *home, const struct user_key *row, const struct field *entry)
{
    return json_equal(json_member(json_get(home, map_of(row->forms)), row->key), entry->json);
}

static void
point_to_template(const struct key_site *site, const struct user_key *row,
                  const struct field *entry)
{
    VEC_FOR_EACH (template, &site->subject->templates) {
        if (has_original(template->template, row, entry)) {
            return;
        }
    }
    struct buf path = {0};
    field_path_from_pointer(site->template->pointer, &path);
    field_fail(entry, FIELD_FORBIDDEN, "is ignored here; it belongs on a pod template, in %s.%s",
               buf_string(&path), map_of(row->forms));
    buf_destroy(&path);
}

static void
check_place(const struct key_site *site, const struct user_key *row, const struct field *entry)
{
    const struct key_subject *subject = site->subject;
    if (row->places & subject->places) {
        if (!has_original(subject->root->json, row, entry)) {
            field_fail(entry, FIELD_FORBIDDEN,
                       "is ignored here; it belongs on the %.63s itself, in %s",
                       str_or(json_string(subject->root->json, "kind"), "job"), map_of(row->forms));
        }
    } else if (row->places & ON_TEMPLATE && subject->places & ON_WORKLOAD) {
        field_fail(entry, FIELD_FORBIDDEN,
                   "is ignored in a Workload; give the pod set a topologyRequest");
    } else if (row->places & ON_TEMPLATE && site->template) {
        point_to_template(site, row, entry);
    } else {
        struct buf places = {0};
        key_places_print(row->places, &places);
        field_fail(entry, FIELD_FORBIDDEN, "has an effect only on a %s", buf_string(&places));
        buf_destroy(&places);
    }
}

static void
check_spelling(const struct key_site *site, const struct field *entry)
{
    unsigned places = site->places | site->subject->places | (site->template ? ON_TEMPLATE : 0);
    bool unknown = key_is_unknown(entry->name);
    const char *meant =
        unknown ? key_nearest(entry->name, places) : key_with_right_prefix(entry->name);
    if (meant) {
        field_fail(entry, FIELD_FORBIDDEN, "means nothing to Usher; did you mean %s?", meant);
    } else if (unknown) {
        field_fail(entry, FIELD_FORBIDDEN, "means nothing to Usher");
    }
}

static void
check_entry(const struct key_site *site, enum key_form form, const struct field *entry)
{
    const struct user_key *row = user_key_find(entry->name);
    if (!row) {
        check_spelling(site, entry);
    } else if (!(row->places & site->places)) {
        check_place(site, row, entry);
    } else if (!(row->forms & form) && !has_original(site->field->json, row, entry)) {
        field_fail(entry, FIELD_FORBIDDEN, "has an effect only as %s",
                   form == AS_LABEL ? "an annotation" : "a label");
    }
}

static void
check_site(const struct key_site *site)
{
    /* The webhook copies a serving owner's queue label to its templates, also over an older one. */
    bool inherits_queue = site->template && serving_kind_of(site->subject->root->json);
    for (enum key_form form = AS_LABEL; form <= AS_ANNOTATION; form++) {
        FIELD_FOR_EACH (entry, FIELD_AT(site->field, map_of(form))) {
            if (entry.name && entry.errors->list.n < MAX_WARNINGS &&
                !(inherits_queue && form == AS_LABEL && !strcmp(entry.name, LABEL_QUEUE_NAME))) {
                check_entry(site, form, &entry);
            }
        }
    }
}

/* The places that a part of a job adds because what is made from it is queued by itself. */
static unsigned
check_own_queue(const struct key_subject *subject, const struct field *part)
{
    struct field queue = FIELD_LABEL(part, LABEL_QUEUE_NAME);
    if (!queue.json || meta_has_label(subject->root->json, LABEL_QUEUE_NAME)) {
        return serving_kind_is(subject->kind, SERVING_DEPLOYMENT) ? ON_JOB : 0;
    }
    if (subject->kind->suspend_path && !pod_group_name(part->json)) {
        field_fail(&queue, FIELD_FORBIDDEN,
                   "does not queue the %s as a whole; for that it belongs in metadata.labels",
                   subject->kind->kind);
    }
    return ON_JOB | ON_BATCH_JOB | ON_POD;
}

/* Checks the part of a job at the first 'length' bytes of the template's pointer. */
static void
check_part(const struct key_subject *subject, const struct job_template *template, size_t length)
{
    char pointer[sizeof template->pointer];
    snprintf(pointer, sizeof pointer, "%.*s", (int) length, template->pointer);
    struct buf path = {0};
    field_path_from_pointer(pointer, &path);
    struct field part = field_get(subject->root, buf_string(&path));
    part.json = field_path_get(subject->root->json, part.name);

    struct key_site site = {subject, &part, check_own_queue(subject, &part), template};
    if (!template->pointer[length]) {
        site.places |= ON_TEMPLATE | (subject->kind->suspend_path ? 0 : ON_POD);
    }
    check_site(&site);
    buf_destroy(&path);
}

/* Checks each template, and each object above it that is not above the template before it too. */
static void
check_templates(const struct key_subject *subject)
{
    for (size_t i = 0; i < MIN(subject->templates.n, MAX_POD_SETS); i++) {
        const struct job_template *template = &subject->templates.items[i];
        for (size_t length = 0; template->pointer[length];) {
            length += 1 + strcspn(template->pointer + length + 1, "/");
            if (!i || strncmp(template->pointer, template[-1].pointer, length + 1) != 0) {
                check_part(subject, template, length);
            }
        }
    }
}

/* A Workload has a topologyRequest for the annotations of a template, which keeps them beside it.
 */
static void
check_pod_sets(const struct key_subject *subject)
{
    FIELD_FOR_EACH (set, FIELD_AT(subject->root, "spec.podSets")) {
        unsigned places = json_get(set.json, "topologyRequest") ? ON_TEMPLATE : 0;
        check_site(&(struct key_site){subject, FIELD_AT(&set, "template"), places | ON_JOB | ON_POD,
                                      NULL});
    }
}

static unsigned
places_of(const struct job_kind *kind, const cJSON *object)
{
    if (kind) {
        return ON_JOB | (str_equal(kind->framework, batch_job_kind.framework) ? ON_BATCH_JOB : 0);
    }
    const char *name = json_string(object, "kind");
    return str_equal(name, pod_kind.kind)                 ? ON_JOB | ON_POD | ON_TEMPLATE
           : str_equal(name, "Workload")                  ? ON_WORKLOAD
           : str_equal(name, "ClusterQueue")              ? ON_CLUSTER_QUEUE
           : str_equal(name, "Cohort")                    ? ON_COHORT
           : str_equal(name, "ResourceFlavor")            ? ON_FLAVOR
           : str_equal(name, "ProvisioningRequestConfig") ? ON_PROVISIONING_CONFIG
                                                          : 0;
}

static void
check_object(const struct field *root, const void *kind)
{
    struct key_subject subject = {root, kind, .places = places_of(kind, root->json)};
    if (kind) {
        job_templates_list(kind, root->json, &subject.templates);
    }
    check_site(&(struct key_site){&subject, root, subject.places, subject.templates.items});
    check_templates(&subject);
    if (subject.places & ON_WORKLOAD) {
        check_pod_sets(&subject);
    }
    job_templates_destroy(&subject.templates);
}

void
known_keys_check(const struct job_kind *kind, const cJSON *object, const cJSON *old,
                 struct field_errors *warnings)
{
    if (!object_controller(object)) {
        kind = kind && kind->suspend_path ? kind : serving_kind_of(object);
        field_validate(object, old, check_object, kind, warnings);
    }
}

cJSON *
known_keys_warnings(const struct job_kind *kind, const cJSON *object, const cJSON *old)
{
    struct field_errors warnings = {0};
    known_keys_check(kind, object, old, &warnings);
    cJSON *lines = json_new_array();
    VEC_FOR_EACH (warning, &warnings.list) {
        json_adopt_string(lines, NULL, xasprintf("%s: %s", warning->path, warning->detail));
    }
    field_errors_destroy(&warnings);
    return lines;
}
