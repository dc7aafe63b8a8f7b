/* tree.h: a parsed expression, and the values that it works on. */
#pragma once

#include "usher/base/buf.h"
#include "usher/model/cel.h"

/* Parsing and evaluation recurse, so an expression that nests deeper is outside the subset. */
#define CEL_MAX_DEPTH 64

/* Each is a letter, so that a string can list the types of a function's arguments. */
enum value_type {
    VALUE_INT = 'i',
    VALUE_BOOL = 'b',
    VALUE_STRING = 's',
    VALUE_VERSION = 'v',
    VALUE_QUANTITY = 'q',
    VALUE_LIST = 'l',
    VALUE_OPTIONAL = 'o',
    VALUE_DEVICE = 'd',
    VALUE_DOMAINS = 'm', /* device.attributes or device.capacity. */
    VALUE_NAMES = 'n',   /* One domain of those. */
    VALUE_UNKNOWN = '?',
    VALUE_ERROR = '!',
};

struct cel_value {
    quantity_t number; /* An int, a bool or a quantity; for a map, whether it is of capacity. */
    const char *text;  /* A string, a version, a map's domain, or an error's message. */
    SPAN(struct cel_value) items; /* Of a list, or the none or one of an optional. */
    enum value_type type;
};

enum node_kind {
    NODE_LITERAL,
    NODE_NAME, /* 'device', or a variable of cel.bind(). */
    NODE_LIST,
    NODE_INDEX,          /* a[b] or a.b. */
    NODE_OPTIONAL_INDEX, /* a[?b] or a.?b. */
    NODE_HAS,            /* has(a.b), with the same operands. */
    NODE_BIND,           /* cel.bind(name, a, b). */
    NODE_AND,            /* This and the next have any number of operands. */
    NODE_OR,
    NODE_CONDITIONAL,
    NODE_CALL, /* Of a function or an operator.  A method's receiver is the first operand. */
    NODE_UNSUPPORTED,
};

struct cel_node {
    struct cel_value literal;
    atom_t name; /* Of a variable or a function; or what is unsupported, in words. */
    const struct cel_function *function;
    SPAN(const struct cel_node *) operands;
    enum node_kind kind;
    int depth;
};

/* The variables of the cel.bind() calls around a node, innermost first. */
struct cel_scope {
    atom_t name;
    struct cel_value value;
    const struct cel_scope *outer;
};

static inline const struct cel_scope *
cel_scope_find(const struct cel_scope *scope, atom_t name)
{
    while (scope && scope->name != name) {
        scope = scope->outer;
    }
    return scope;
}

static inline struct cel_value
cel_bool(bool truth)
{
    return (struct cel_value){.type = VALUE_BOOL, .number = truth};
}

#define CEL_UNKNOWN_VALUE ((struct cel_value){.type = VALUE_UNKNOWN})
