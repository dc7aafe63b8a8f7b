#include "audit.h"

#include <string.h>

#include "usher/base/spell.h"
#include "usher/base/yaml.h"
#include "usher/jobs/known_keys.h"
#include "usher/jobs/serving_owner.h"
#include "usher/model/convert.h"

struct audit *
audit_create(struct schemas *schemas, bool partial)
{
    struct audit *audit = xcalloc(1, sizeof *audit);
    audit->partial = partial;
    audit->owner = rc_new(0);
    audit->catalog = job_catalog_create(NULL);
    audit->schemas = schemas;
    audit->documents = json_new_array();
    return audit;
}

void
audit_destroy(struct audit *audit)
{
    if (audit) {
        VEC_DESTROY(&audit->findings);
        VEC_DESTROY(&audit->objects);
        VEC_DESTROY(&audit->undecided);
        job_catalog_destroy(audit->catalog);
        table_destroy(&audit->reported);
        table_destroy(&audit->index);
        json_free(audit->documents);
        rc_unref(audit->config);
        rc_unref(audit->owner);
        free(audit);
    }
}

static void
report_file(struct audit *audit, enum severity severity, atom_t file, int line, const char *message)
{
    audit_add_finding(audit, (struct finding){.severity = severity,
                                              .file = file,
                                              .file_number = audit->n_files,
                                              .line = line,
                                              .message = rc_atom(audit->owner, message)});
}

/* Like report_file(), for a 'message' that starts with "PATH:LINE: " or "PATH: ". */
static void
report_with_location(struct audit *audit, enum severity severity, atom_t file, const char *path,
                     const char *message)
{
    long line = 0;
    if (str_has_prefix(message, path) && message[strlen(path)] == ':') {
        char *end;
        line = strtol(message + strlen(path) + 1, &end, 10);
        message = end + strspn(end, ": ");
    }
    report_file(audit, severity, file, (int) line, message);
}

/* Whether an object is meant to be one of Usher's kinds.  Other projects use the same kind names,
 * so the group must be one of Usher's, be missing, or look like a misspelling of one. */
static bool
is_ushers(const struct audit *audit, const char *api_version, const char *kind)
{
    return str_has_prefix(api_version, KUEUE_GROUP) || str_has_prefix(api_version, POLICY_GROUP) ||
           (schemas_have_kind(audit->schemas, kind) &&
            (!strchr(api_version, '/') || strcasestr(api_version, "ueue") ||
             strcasestr(api_version, "usher")));
}

/* Skips an object of an unknown kind, unless the kind looks like a misspelling of a known one. */
static void
skip_object(struct audit *audit, atom_t file, const cJSON *json, const char *api_version,
            const char *kind)
{
    struct spelling spelling = {.typed = kind};
    if (str_equal(api_version, "v1")) {
        spell_consider(&spelling, "Namespace");
    }
    VEC_FOR_EACH (job, &audit->catalog->kinds) {
        if (!job_kind_find(api_version, kind) &&
            job_catalog_find(audit->catalog, api_version, job->kind)) {
            spell_consider(&spelling, job->kind);
        }
    }
    if (spelling.best) {
        report_file(audit, SEVERITY_ERROR, file, yaml_line(json_get(json, "kind")),
                    rc_printf(audit->owner, "unknown kind; did you mean %s?", spelling.best));
    } else {
        audit->n_skipped++;
    }
}

/* Converts v1beta1 to v1beta2, which is all that later checks read.  Copies keep their lines. */
static const cJSON *
in_current_version(struct audit *audit, const cJSON *json)
{
    if (!str_equal(json_string(json, "apiVersion"), KUEUE_OLD_API_VERSION)) {
        return json;
    }
    cJSON *copy = json_add(audit->documents, NULL, json_copy(json));
    json_remove(copy, "status"); /* Only the status can fail to convert, and it is not checked. */
    convert_object(copy, KUEUE_API_VERSION);
    return copy;
}

static bool
is_pod_or_serving_owner(const cJSON *json)
{
    return serving_kind_of(json) || (str_equal(json_string(json, "apiVersion"), pod_kind.version) &&
                                     str_equal(json_string(json, "kind"), pod_kind.kind));
}

static bool
is_device_kind(const char *api_version, const char *kind)
{
    static const char *const kinds[] = {"DeviceClass", "ResourceClaimTemplate", "ResourceSlice"};
    return str_equal(api_version, "resource.k8s.io/v1") &&
           str_index(kind, kinds, ARRAY_SIZE(kinds)) >= 0;
}

static void
check_keys(struct audit *audit, const struct audit_object *object)
{
    const char *api_version = json_string(object->json, "apiVersion");
    const struct job_kind *kind = job_catalog_find(audit->catalog, api_version, object->kind);
    struct field_errors warnings = {0};
    known_keys_check(kind ? kind : job_kind_find(api_version, object->kind), object->json, NULL,
                     &warnings);
    audit_report(audit, object, SEVERITY_WARNING, &warnings);
}

/* 'known_job' is true for an object from 'undecided' whose kind turned out to be a job. */
static void
add_object(struct audit *audit, atom_t file, const cJSON *json, const char *kind, bool known_job)
{
    const char *api_version = str_or(json_string(json, "apiVersion"), "");
    bool is_own = is_ushers(audit, api_version, kind);
    bool is_gated = is_pod_or_serving_owner(json) && meta_label(json, LABEL_QUEUE_NAME);
    bool is_job = known_job || is_gated || job_catalog_find(audit->catalog, api_version, kind);
    if (!is_own && !is_job && !str_equal(kind, "Namespace") && !is_device_kind(api_version, kind)) {
        VEC_PUSH(&audit->undecided,
                 (struct audit_object){json, file, audit->n_files, .kind = kind});
        return;
    }
    struct audit_object *object = rc_array(audit->owner, 1, sizeof *object);
    *object = (struct audit_object){
        .json = json,
        .file = file,
        .file_number = audit->n_files,
        .kind = rc_atom(audit->owner, kind),
        .name = rc_atom(audit->owner, json_string(json, "metadata.name")),
        .is_job = is_job,
    };
    if (is_job || str_equal(kind, "LocalQueue") || str_equal(kind, "Workload") ||
        str_equal(kind, "ResourceClaimTemplate")) {
        object->namespace = rc_atom(audit->owner, json_string(json, "metadata.namespace"));
    }
    struct field_errors errors = {0};
    struct field root = field_root(json, &errors);
    bool is_known = !is_own || schemas_check(audit->schemas, &root);
    audit_report(audit, object, SEVERITY_ERROR, &errors);
    if (is_known) {
        object->json = in_current_version(audit, json);
        rules_check(audit, object);
        check_keys(audit, object);
        VEC_PUSH(&audit->objects, object);
    }
    if (object->name) {
        audit_index(audit, object);
    }
}

static void
add_config(struct audit *audit, atom_t file, const char *path, const cJSON *json)
{
    char *error = NULL;
    RC_MOVE(audit->config, config_load(path, NULL, &error));
    if (error) {
        report_with_location(audit, SEVERITY_ERROR, file, path, error);
        free(error);
        return;
    }
    audit->config_object =
        (struct audit_object){json, file, audit->n_files, .kind = "Configuration"};
    job_catalog_destroy(audit->catalog);
    audit->catalog = job_catalog_create(audit->config);
    VEC_FOR_EACH (warning, &audit->config->warnings) {
        report_with_location(audit, SEVERITY_WARNING, file, path, *warning);
    }
}

/* 'path' is NULL if the file cannot be read again. */
static void
add_all(struct audit *audit, atom_t file, const char *path, const cJSON *list)
{
    JSON_FOR_EACH (json, list) {
        const char *kind = json_string(json, "kind");
        const cJSON *items = json_is_array(json) ? json : json_member(json, "items");
        if (json_is_array(items) && (!kind || strstr(kind, "List"))) {
            add_all(audit, file, NULL, items);
        } else if (!kind) {
            report_file(audit, SEVERITY_ERROR, file, yaml_line(json),
                        "expected a Kubernetes object, with apiVersion and kind");
        } else if (!str_equal(kind, "Configuration") ||
                   !strstr(str_or(json_string(json, "apiVersion"), ""), KUEUE_GROUP)) {
            add_object(audit, file, json, kind, false);
        } else if (path) {
            add_config(audit, file, path, json);
        } else {
            report_file(audit, SEVERITY_ERROR, file, yaml_line(json),
                        "a Configuration must be a file of its own");
        }
    }
}

void
audit_add_file(struct audit *audit, const char *path)
{
    bool is_stdin = str_equal(path, "-");
    atom_t file = rc_atom(audit->owner, is_stdin ? "<stdin>" : path);
    path = is_stdin ? "/dev/stdin" : path;
    audit->n_files++;

    char *error = NULL;
    cJSON *documents = json_add(audit->documents, NULL, yaml_load_file(path, &error));
    if (error) {
        report_with_location(audit, SEVERITY_ERROR, file, path, error);
        free(error);
    } else if (!json_first(documents)) {
        report_file(audit, SEVERITY_WARNING, file, 0, "the file has no objects");
    }
    add_all(audit, file, is_stdin ? NULL : path, documents);
}

static int
compare_findings(const void *a_, const void *b_)
{
    const struct finding *a = a_, *b = b_;
    return a->file_number != b->file_number ? COMPARE(a->file_number, b->file_number)
           : a->line != b->line             ? COMPARE(a->line, b->line)
                                            : COMPARE(a->serial, b->serial);
}

/* Classifies the 'undecided' objects, now that every kind is known.  Findings take their file's
 * number from 'n_files', so that is set for each object. */
static void
classify_undecided(struct audit *audit)
{
    size_t n_files = audit->n_files;
    VEC_FOR_EACH (object, &audit->undecided) {
        const char *api_version = str_or(json_string(object->json, "apiVersion"), "");
        audit->n_files = object->file_number;
        if (job_catalog_find(audit->catalog, api_version, object->kind) ||
            (job_kind_find(api_version, object->kind) &&
             meta_label(object->json, LABEL_QUEUE_NAME))) {
            add_object(audit, object->file, object->json, object->kind, true);
            continue;
        }
        /* Such an object may lack a queue label only because it is misspelt. */
        if (is_pod_or_serving_owner(object->json)) {
            object->namespace =
                rc_atom(audit->owner, json_string(object->json, "metadata.namespace"));
            object->name = rc_atom(audit->owner, json_string(object->json, "metadata.name"));
            check_keys(audit, object);
        }
        skip_object(audit, object->file, object->json, api_version, object->kind);
    }
    audit->n_files = n_files;
}

void
audit_finish(struct audit *audit)
{
    classify_undecided(audit);
    references_check(audit);
    settings_check(audit);
    policy_targets_check(audit);
    devices_check(audit);
    VEC_SORT(&audit->findings, compare_findings);
}
