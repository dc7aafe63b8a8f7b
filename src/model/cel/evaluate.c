/* Evaluates a tree.  The subset has no loops, so each node is visited at most once.
 *
 * An error is a value, as in CEL, so that `false && error` is false.  So is "unknown", which stands
 * for any value or error. */
#include "functions.h"
#include "semver.h"

static struct cel_value evaluate(struct evaluation *evaluation, const struct cel_node *node,
                                 const struct cel_scope *scope);

static bool
is_settled(const struct cel_value *value)
{
    return value->type != VALUE_UNKNOWN && value->type != VALUE_ERROR;
}

/* Evaluates every operand into 'values'.  Returns NULL, or the first that is not settled. */
static const struct cel_value *
evaluate_operands(struct evaluation *evaluation, const struct cel_node *node,
                  const struct cel_scope *scope, struct cel_value *values)
{
    for (size_t i = 0; i < node->operands.n; i++) {
        values[i] = evaluate(evaluation, node->operands.items[i], scope);
        if (!is_settled(&values[i])) {
            return &values[i];
        }
    }
    return NULL;
}

static struct cel_value
property_value(struct evaluation *evaluation, const struct device_property *property)
{
    static const enum value_type types[] = {
        [DEVICE_INT] = VALUE_INT,           [DEVICE_BOOL] = VALUE_BOOL,
        [DEVICE_STRING] = VALUE_STRING,     [DEVICE_VERSION] = VALUE_VERSION,
        [DEVICE_QUANTITY] = VALUE_QUANTITY,
    };
    if (property->type == DEVICE_VERSION && !semver_is_valid(property->text)) {
        return evaluation_error(evaluation, "the attribute %.100s is no version", property->name);
    }
    return (struct cel_value){
        .type = types[property->type], .number = property->number, .text = property->text};
}

static struct cel_value
device_field(const struct cel_device *device, const char *name)
{
    if (str_equal(name, "driver")) {
        return (struct cel_value){.type = VALUE_STRING, .text = str_or(device->driver, "")};
    }
    if (str_equal(name, "attributes") || str_equal(name, "capacity")) {
        return (struct cel_value){.type = VALUE_DOMAINS, .number = str_equal(name, "capacity")};
    }
    return str_equal(name, "allowMultipleAllocations")
               ? cel_bool(device->allows_multiple_allocations)
               : CEL_UNKNOWN_VALUE;
}

/* Returns false if 'object' certainly lacks 'key'.  A domain that the device lacks is an empty
 * map. */
static bool
look_up(struct evaluation *evaluation, const struct cel_value *object, const struct cel_value *key,
        struct cel_value *value)
{
    *value = CEL_UNKNOWN_VALUE;
    if (key->type != VALUE_STRING) {
        return true;
    }
    if (object->type == VALUE_DEVICE) {
        *value = device_field(evaluation->device, key->text);
    } else if (object->type == VALUE_DOMAINS) {
        *value =
            (struct cel_value){.type = VALUE_NAMES, .number = object->number, .text = key->text};
    } else if (object->type == VALUE_NAMES) {
        const struct device_property *property =
            cel_find_property(evaluation->device, object, key->text);
        if (!property) {
            return false;
        }
        *value = property_value(evaluation, property);
    }
    return true;
}

static struct cel_value
select_from(struct evaluation *evaluation, enum node_kind kind, const struct cel_value *object,
            const struct cel_value *key)
{
    if (object->type == VALUE_OPTIONAL && kind != NODE_HAS) {
        return object->items.n
                   ? select_from(evaluation, NODE_OPTIONAL_INDEX, object->items.items, key)
                   : *object;
    }
    struct cel_value value;
    bool found = look_up(evaluation, object, key, &value);
    if (found && !is_settled(&value)) {
        return value;
    }
    if (kind == NODE_HAS) {
        return object->type == VALUE_NAMES ? cel_bool(found) : CEL_UNKNOWN_VALUE;
    }
    if (kind == NODE_OPTIONAL_INDEX) {
        const struct cel_value *item =
            rc_copy(evaluation_scratch(evaluation), &value, found, sizeof value);
        return (struct cel_value){.type = VALUE_OPTIONAL, .items = {item, found}};
    }
    return found ? value : evaluation_error(evaluation, "no such key: %.100s", key->text);
}

static struct cel_value
evaluate_condition(struct evaluation *evaluation, const struct cel_node *node,
                   const struct cel_scope *scope)
{
    struct cel_value value = evaluate(evaluation, node, scope);
    return value.type == VALUE_BOOL || !is_settled(&value)
               ? value
               : evaluation_error(evaluation, "a condition's value is not true or false");
}

/* One operand can decide the result, whatever the others are.  An unknown operand might be it. */
static struct cel_value
evaluate_logic(struct evaluation *evaluation, const struct cel_node *node,
               const struct cel_scope *scope)
{
    bool deciding = node->kind == NODE_OR;
    struct cel_value result = cel_bool(!deciding);
    VEC_FOR_EACH (operand, &node->operands) {
        struct cel_value value = evaluate_condition(evaluation, *operand, scope);
        if (value.type == VALUE_BOOL && value.number == deciding) {
            return value;
        }
        if (value.type == VALUE_UNKNOWN || (value.type == VALUE_ERROR && is_settled(&result))) {
            result = value;
        }
    }
    return result;
}

static struct cel_value
evaluate_list(struct evaluation *evaluation, const struct cel_node *node,
              const struct cel_scope *scope)
{
    size_t n = node->operands.n;
    struct cel_value *items = rc_array(evaluation_scratch(evaluation), n, sizeof *items);
    const struct cel_value *unsettled = evaluate_operands(evaluation, node, scope, items);
    return unsettled ? *unsettled : (struct cel_value){.type = VALUE_LIST, .items = {items, n}};
}

static struct cel_value
evaluate_call(struct evaluation *evaluation, const struct cel_node *node,
              const struct cel_scope *scope)
{
    struct cel_value values[MAX_ARGUMENTS] = {{0}};
    const struct cel_value *unsettled = evaluate_operands(evaluation, node, scope, values);
    /* orValue() does not look at its argument if the optional has a value. */
    bool is_spared =
        values[0].type == VALUE_OPTIONAL && values[0].items.n && str_equal(node->name, "orValue");
    if (unsettled && !is_spared) {
        return *unsettled;
    }
    return node->kind == NODE_CALL ? cel_function_call(node->function, evaluation, values)
                                   : select_from(evaluation, node->kind, &values[0], &values[1]);
}

static struct cel_value
evaluate_name(const struct cel_node *node, const struct cel_scope *scope)
{
    const struct cel_scope *variable = cel_scope_find(scope, node->name);
    return variable                          ? variable->value
           : str_equal(node->name, "device") ? (struct cel_value){.type = VALUE_DEVICE}
                                             : CEL_UNKNOWN_VALUE;
}

static struct cel_value
evaluate(struct evaluation *evaluation, const struct cel_node *node, const struct cel_scope *scope)
{
    const struct cel_node *const *operands = node->operands.items;
    struct cel_value value;
    switch (node->kind) {
    case NODE_LITERAL:
        return node->literal;
    case NODE_NAME:
        return evaluate_name(node, scope);
    case NODE_LIST:
        return evaluate_list(evaluation, node, scope);
    case NODE_BIND:
        value = evaluate(evaluation, operands[0], scope);
        return evaluate(evaluation, operands[1],
                        &(struct cel_scope){.name = node->name, .value = value, .outer = scope});
    case NODE_AND:
    case NODE_OR:
        return evaluate_logic(evaluation, node, scope);
    case NODE_CONDITIONAL:
        value = evaluate_condition(evaluation, operands[0], scope);
        return is_settled(&value) ? evaluate(evaluation, operands[value.number ? 1 : 2], scope)
                                  : value;
    case NODE_UNSUPPORTED:
        return CEL_UNKNOWN_VALUE;
    default:
        return evaluate_call(evaluation, node, scope);
    }
}

enum cel_result
cel_evaluate(const struct cel_program *program, const struct cel_device *device, struct buf *error)
{
    struct evaluation evaluation = {.device = device};
    struct cel_value value = program->error
                                 ? (struct cel_value){.type = VALUE_ERROR, .text = program->error}
                                 : evaluate_condition(&evaluation, program->root, NULL);
    if (value.type == VALUE_ERROR && error) {
        buf_add_string(error, value.text);
    }
    rc_unref(evaluation.scratch);
    return value.type == VALUE_ERROR     ? CEL_FAILED
           : value.type == VALUE_UNKNOWN ? CEL_UNKNOWN
           : value.number                ? CEL_TRUE
                                         : CEL_FALSE;
}
