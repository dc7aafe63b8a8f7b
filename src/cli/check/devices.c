/* devices.c: checks the kinds of resource.k8s.io, and compares them with the Configuration's
 * deviceClassMappings and with the queues in the same files. */
#include "findings.h"
#include "usher/base/spell.h"
#include "usher/model/cel.h"

#define MAPPINGS "resources.deviceClassMappings"

/* The findings in one object. */
struct device_findings {
    const struct config *config; /* Or NULL. */
    struct field_errors errors, notes;
};

static void
check_selectors(struct device_findings *findings, const struct field *list)
{
    FIELD_FOR_EACH (selector, list) {
        struct field expression = field_get(&selector, "cel.expression");
        const struct cel_program *program = cel_compile(str_or(field_string(&expression), ""));
        if (program->error) {
            expression.errors = &findings->errors;
            field_fail(&expression, FIELD_FORBIDDEN, "is not a valid selector: %s", program->error);
        } else if (program->unsupported) {
            expression.errors = &findings->notes;
            field_fail(&expression, FIELD_FORBIDDEN,
                       "Usher cannot evaluate %s, so it charges the most that a request could get, "
                       "and topology placement counts only devices that match whatever its value",
                       program->unsupported);
        }
        rc_unref(program);
    }
}

static void
check_class_is_mapped(const struct config *config, const struct field *class)
{
    const char *name = field_string(class);
    struct spelling spelling = {.typed = name};
    if (!name || !config || config->resources.claims != CLAIMS_CHARGED) {
        return;
    }
    VEC_FOR_EACH (mapping, &config->resources.device_mappings) {
        VEC_FOR_EACH (mapped, &mapping->classes) {
            if (str_equal(*mapped, name)) {
                return;
            }
            spell_consider(&spelling, *mapped);
        }
    }
    struct buf hint = {0};
    spell_suggest(&spelling, &hint);
    field_fail(class, FIELD_INVALID,
               "is not in the Configuration's " MAPPINGS ", so a job that uses it waits%s",
               buf_string(&hint));
    buf_destroy(&hint);
}

static void
check_choice(struct device_findings *findings, const struct field *choice)
{
    check_class_is_mapped(findings->config, FIELD_AT(choice, "deviceClassName"));
    check_selectors(findings, FIELD_AT(choice, "selectors"));
}

static void
check_template(struct device_findings *findings, const struct field *root)
{
    FIELD_FOR_EACH (request, FIELD_AT(root, "spec.spec.devices.requests")) {
        struct field exactly = field_get(&request, "exactly");
        struct field alternatives = field_get(&request, "firstAvailable");
        if (!exactly.json == !json_first(alternatives.json)) {
            exactly.errors = &findings->errors;
            field_fail(&exactly, FIELD_FORBIDDEN,
                       "a request needs either exactly or firstAvailable, and not both");
            continue;
        }
        check_choice(findings, &exactly);
        FIELD_FOR_EACH (choice, &alternatives) {
            check_choice(findings, &choice);
        }
        if (json_bool(exactly.json, "adminAccess", false)) {
            field_fail(FIELD_AT(&exactly, "adminAccess"), FIELD_FORBIDDEN,
                       "cannot be charged, so a queued job that uses it waits");
        }
    }
}

static bool
is_covered(const struct audit *audit, const char *resource)
{
    VEC_FOR_EACH (object, &audit->objects) {
        JSON_FOR_EACH (group, json_get((*object)->json, "spec.resourceGroups")) {
            if (str_equal((*object)->kind, "ClusterQueue") &&
                json_find(json_get(group, "coveredResources"), "", resource)) {
                return true;
            }
        }
    }
    return false;
}

/* A Configuration is often checked alone, so this needs a ClusterQueue among the files. */
static void
check_mappings(struct audit *audit)
{
    bool has_queues = false;
    VEC_FOR_EACH (object, &audit->objects) {
        has_queues |= str_equal((*object)->kind, "ClusterQueue");
    }
    if (!audit->config || audit->partial || !has_queues) {
        return;
    }
    struct field_errors warnings = {0};
    struct field root = field_root(audit->config_object.json, &warnings);
    FIELD_FOR_EACH (mapping, FIELD_AT(&root, MAPPINGS)) {
        struct field name = field_get(&mapping, "name");
        if (!is_covered(audit, field_string(&name))) {
            field_fail(&name, FIELD_INVALID,
                       "no ClusterQueue in these files has it in coveredResources, so no job that "
                       "asks for these devices can start");
        }
    }
    audit_report(audit, &audit->config_object, SEVERITY_WARNING, &warnings);
}

void
devices_check(struct audit *audit)
{
    VEC_FOR_EACH (each, &audit->objects) {
        const struct audit_object *object = *each;
        struct device_findings findings = {.config = audit->config};
        struct field_errors warnings = {0};
        struct field root = field_root(object->json, &warnings);
        if (str_equal(object->kind, "DeviceClass")) {
            check_selectors(&findings, FIELD_AT(&root, "spec.selectors"));
        } else if (str_equal(object->kind, "ResourceClaimTemplate")) {
            check_template(&findings, &root);
        }
        audit_report(audit, object, SEVERITY_ERROR, &findings.errors);
        audit_report(audit, object, SEVERITY_WARNING, &warnings);
        audit_report(audit, object, SEVERITY_NOTE, &findings.notes);
    }
    check_mappings(audit);
}
