#include "usher/jobs/catalog.h"

#include <string.h>

#include "kind.h"
#include "usher/base/yaml.h"

static const struct job_kind *const kinds_in_code[] = {&batch_job_kind, &jobset_kind,
                                                       &app_wrapper_kind};

/* Code for the templates that a definition cannot describe. */
static const struct {
    const char *framework;
    void (*templates)(const cJSON *object, job_template_vec *templates);
} template_hooks[] = {
    {"ray.io/rayjob", ray_job_add_submitter},
    {"kubeflow.org/mpijob", mpi_job_shift_ranks},
};

/* Frees 'text', and returns a copy that lives as long as 'catalog'. */
static const char *
keep(struct job_catalog *catalog, char *text)
{
    return json_string(json_adopt_string(catalog->texts, NULL, text), "");
}

static void
add_kind(struct job_catalog *catalog, const struct job_kind *kind)
{
    VEC_FOR_EACH (other, &catalog->kinds) {
        if (str_equal(other->framework, kind->framework)) {
            return;
        }
    }
    VEC_PUSH(&catalog->kinds, *kind);
}

static void
add_definition(struct job_catalog *catalog, const cJSON *definition)
{
    const char *api_version = json_string(definition, "apiVersion");
    size_t group_length = strcspn(api_version, "/");
    struct job_kind kind = {
        .framework =
            keep(catalog, config_framework_name(api_version, json_string(definition, "kind"))),
        .group = keep(catalog, xstrndup(api_version, group_length)),
        .version = api_version + group_length + 1,
        .plural = json_string(definition, "resource"),
        .kind = json_string(definition, "kind"),
        .suspend_path = json_string(definition, "suspend"),
        .definition = definition,
        .deadline_path = json_string(definition, "deadlineSeconds"),
        .pod_class_path = json_string(definition, "priorityClass"),
    };
    for (size_t i = 0; i < ARRAY_SIZE(template_hooks); i++) {
        if (str_equal(template_hooks[i].framework, kind.framework)) {
            kind.templates = template_hooks[i].templates;
        }
    }
    add_kind(catalog, &kind);
}

static const struct job_catalog *
built_in(void)
{
    static struct job_catalog catalog;
    if (!catalog.texts) {
        bool was_paused = json_pool_pause(true);
        char *error = NULL;
        catalog.texts = yaml_load_text("kinds.yaml", built_in_definitions,
                                       strlen(built_in_definitions), &error);
        free(error);
        for (size_t i = 0; i < ARRAY_SIZE(kinds_in_code); i++) {
            add_kind(&catalog, kinds_in_code[i]);
        }
        JSON_FOR_EACH (definition, json_get(json_first(catalog.texts), "integrations.kinds")) {
            add_definition(&catalog, definition);
        }
        json_pool_pause(was_paused);
    }
    return &catalog;
}

struct job_catalog *
job_catalog_create(const struct config *config)
{
    struct job_catalog *catalog = xcalloc(1, sizeof *catalog);
    catalog->texts = json_new_array();
    for (size_t i = 0; config && i < config->kinds.n; i++) {
        add_definition(catalog,
                       json_add(catalog->texts, NULL, json_parse_string(config->kinds.items[i])));
    }
    catalog->n_configured = catalog->kinds.n;
    VEC_FOR_EACH (kind, &built_in()->kinds) {
        add_kind(catalog, kind);
    }
    return catalog;
}

void
job_catalog_destroy(struct job_catalog *catalog)
{
    if (catalog) {
        VEC_DESTROY(&catalog->kinds);
        json_free(catalog->texts);
        free(catalog);
    }
}

static const struct job_kind *
find_in_any_version(const struct job_catalog *catalog, const char *api_version, const char *kind)
{
    if (!api_version) {
        return NULL;
    }
    const char *slash = strchr(api_version, '/');
    size_t length = slash ? (size_t) (slash - api_version) : 0;
    VEC_FOR_EACH (each, &catalog->kinds) {
        if (str_equal(each->kind, kind) && strlen(each->group) == length &&
            str_has_prefix(api_version, each->group)) {
            return each;
        }
    }
    return NULL;
}

bool
job_kind_has_version(const struct job_kind *kind, const char *api_version)
{
    const char *slash = strchr(api_version, '/');
    return str_equal(slash ? slash + 1 : api_version, kind->version);
}

const struct job_kind *
job_catalog_find(const struct job_catalog *catalog, const char *api_version, const char *kind)
{
    const struct job_kind *found = find_in_any_version(catalog, api_version, kind);
    return found && (found < catalog->kinds.items + catalog->n_configured ||
                     job_kind_has_version(found, api_version))
               ? found
               : NULL;
}

const struct job_kind *
job_kind_find(const char *api_version, const char *kind)
{
    return find_in_any_version(built_in(), api_version, kind);
}

bool
job_kind_owns_only_jobs(const struct job_kind *kind)
{
    char *api_version = xasprintf("%s/%s", kind->group, kind->version);
    const struct job_kind *known = job_kind_find(api_version, kind->kind);
    free(api_version);
    return known && !str_equal(known->framework, app_wrapper_kind.framework);
}
