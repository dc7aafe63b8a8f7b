#include "findings.h"

#include "usher/base/yaml.h"

void
audit_add_finding(struct audit *audit, struct finding finding)
{
    finding.serial = audit->findings.n;
    VEC_PUSH(&audit->findings, finding);
}

static atom_t
describe(struct audit *audit, const struct audit_object *object)
{
    return rc_printf(audit->owner, "%.100s%s%.100s%s%.253s", object->kind, object->name ? " " : "",
                     object->name ? str_or(object->namespace, "") : "",
                     object->name && object->namespace ? "/" : "", str_or(object->name, ""));
}

void
audit_report(struct audit *audit, const struct audit_object *object, enum severity severity,
             struct field_errors *errors)
{
    VEC_FOR_EACH (error, &errors->list) {
        atom_t path = rc_atom(audit->owner, error->path);
        if (table_put(&audit->reported, object, path, object)) {
            continue;
        }
        const char *detail = *error->detail ? error->detail : "is required";
        audit_add_finding(audit,
                          (struct finding){
                              .severity = severity,
                              .file = object->file,
                              .file_number = object->file_number,
                              .line = yaml_line(error->nearest),
                              .object = describe(audit, object),
                              .path = path,
                              .message = rc_printf(audit->owner, "%s%s%s", str_or(error->value, ""),
                                                   error->value ? ": " : "", detail),
                          });
    }
    field_errors_destroy(errors);
}

static atom_t
scope_of(struct audit *audit, const char *kind, const char *namespace)
{
    return rc_printf(audit->owner, "%s/%s", kind, str_or(namespace, ""));
}

struct audit_object *
audit_find(struct audit *audit, const char *kind, const char *namespace, const char *name)
{
    return table_find(&audit->index, scope_of(audit, kind, namespace), atom_find(name));
}

void
audit_index(struct audit *audit, struct audit_object *object)
{
    atom_t scope = scope_of(audit, object->kind, object->namespace);
    const struct audit_object *earlier = table_put(&audit->index, scope, object->name, object);
    if (earlier) {
        struct field_errors errors = {0};
        struct field root = field_root(object->json, &errors);
        field_fail(FIELD_AT(&root, "metadata.name"), FIELD_FORBIDDEN,
                   "is also defined at %s:%d, which this replaces", earlier->file,
                   yaml_line(earlier->json));
        audit_report(audit, object, SEVERITY_WARNING, &errors);
    }
}
