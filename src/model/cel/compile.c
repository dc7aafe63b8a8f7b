/* Parses an expression, and finds what is wrong with it or outside the subset.
 *
 * The API server has checked the types in an object's selectors.  So this looks only for the
 * mistakes that are certain, which a configuration file or a file for `usher check` can have. */
#include "parser.h"
#include "pattern.h"
#include "usher/model/meta.h"

static void
note_unsupported(struct cel_program *program, const char *what)
{
    error_set_once(program, &program->unsupported, "%s", what);
}

static bool
is_device(const struct cel_node *node, const struct cel_scope *scope)
{
    return node->kind == NODE_NAME && str_equal(node->name, "device") &&
           !cel_scope_find(scope, node->name);
}

/* The name of the field of 'device' that 'node' selects, or NULL. */
static const char *
device_field(const struct cel_node *node, const struct cel_scope *scope)
{
    return node->kind == NODE_INDEX && is_device(node->operands.items[0], scope)
               ? node->operands.items[1]->literal.text
               : NULL;
}

static void
check_name(struct cel_program *program, const struct cel_node *node, const struct cel_scope *scope)
{
    /* The types, and the namespaces of types and functions. */
    static const char *const known[] = {
        "bool", "bytes", "double",   "int",           "list", "map",    "null_type",  "string",
        "type", "uint",  "optional", "optional_type", "sets", "google", "kubernetes", "net",
    };
    if (is_device(node, scope) || cel_scope_find(scope, node->name)) {
        return;
    }
    if (str_index(node->name, known, ARRAY_SIZE(known)) >= 0) {
        note_unsupported(program, rc_printf(program, "the name %s", node->name));
    } else {
        error_set_once(program, &program->error,
                       "%.40s is not defined; the only variable is device, and text needs quotes",
                       node->name);
    }
}

static void
check(struct cel_program *program, const struct cel_node *node, const struct cel_scope *scope)
{
    static const char *const fields[] = {"driver", "attributes", "capacity",
                                         "allowMultipleAllocations"};
    const char *field = device_field(node, scope);
    if (field && str_index(field, fields, ARRAY_SIZE(fields)) < 0) {
        error_set_once(program, &program->error,
                       "device has no field %.40s; it has driver, attributes and capacity", field);
    } else if (node->kind == NODE_NAME) {
        check_name(program, node, scope);
    } else if (node->kind == NODE_UNSUPPORTED) {
        note_unsupported(program, node->name);
    } else if (node->kind == NODE_CALL && str_equal(node->name, "matches") &&
               !pattern_is_supported(node->operands.items[1]->literal.text)) {
        note_unsupported(program, "the regular expression of matches()");
    }
    struct cel_scope inner = {.name = node->name, .outer = scope};
    for (size_t i = 0; i < node->operands.n; i++) {
        check(program, node->operands.items[i], node->kind == NODE_BIND && i ? &inner : scope);
    }
}

static bool
cannot_be_bool(const struct cel_node *node)
{
    const char *field = device_field(node, NULL);
    return node->kind == NODE_LITERAL ? node->literal.type != VALUE_BOOL
           : field                    ? !str_equal(field, "allowMultipleAllocations")
                                      : node->kind == NODE_LIST || is_device(node, NULL);
}

static void
collect_keys(struct cel_program *program, const struct cel_node *node, atom_vec *keys)
{
    const struct cel_node *const *operands = node->operands.items;
    if (node->kind == NODE_INDEX || node->kind == NODE_OPTIONAL_INDEX || node->kind == NODE_HAS) {
        atom_t key = rc_atom(program, operands[1]->literal.text);
        if (operands[1]->kind != NODE_LITERAL) {
            program->reads_any_key = true;
        } else if (key && !ATOMS_CONTAIN(keys, key)) {
            VEC_PUSH(keys, key);
        }
    } else if (node->kind == NODE_CALL && str_equal(node->name, "in")) {
        /* Whether the device has a domain depends on every name in that domain. */
        program->reads_any_key |= operands[1]->kind != NODE_LIST;
    }
    VEC_FOR_EACH (operand, &node->operands) {
        collect_keys(program, *operand, keys);
    }
}

static void
note_keys(struct cel_program *program)
{
    atom_vec keys = {0};
    collect_keys(program, program->root, &keys);
    program->keys = (atom_span){rc_copy(program, keys.items, keys.n, sizeof *keys.items), keys.n};
    VEC_DESTROY(&keys);
}

bool
cel_may_read(const struct cel_program *program, const char *name)
{
    const char *slash = strchr(name, '/');
    return program->reads_any_key ||
           str_index(slash ? slash + 1 : name, program->keys.items, program->keys.n) >= 0;
}

static const struct cel_program *
compile(const char *text, const char *key)
{
    struct cel_program *program = rc_new(sizeof *program);
    program->text = rc_atom(program, text);
    if (strlen(text) > CEL_MAX_SIZE) {
        program->error = rc_printf(program, "it is longer than %d bytes", CEL_MAX_SIZE);
    } else {
        cel_parse(program);
    }
    if (!program->error) {
        check(program, program->root, NULL);
        note_keys(program);
        if (cannot_be_bool(program->root)) {
            error_set_once(program, &program->error, "its value is not true or false");
        }
    }
    rc_publish(program, key);
    return program;
}

const struct cel_program *
cel_compile(const char *text)
{
    char *key = xasprintf("cel %s", text);
    const struct cel_program *program = rc_lookup(key);
    if (!program) {
        program = compile(text, key);
    }
    free(key);
    return program;
}
