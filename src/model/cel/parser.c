#include "parser.h"

#include "functions.h"
#include "lexer.h"
#include "pattern.h"

/* A selector may be evaluated on every device of a cluster, so its work is bounded. */
#define MAX_OPERATIONS 400

struct parser {
    struct cel_program *program;
    struct lexer lexer;
    int nesting, n_patterns;
    int n_operations;
    bool too_deep;
};

typedef VEC(const struct cel_node *) node_vec;

/* Once this holds, no token is accepted, and so every loop and recursion ends. */
static bool
has_stopped(const struct parser *parser)
{
    return parser->program->error || parser->too_deep;
}

static void
fail(struct parser *parser, const char *expected)
{
    const struct lexer *lexer = &parser->lexer;
    if (has_stopped(parser)) {
        return;
    }
    size_t position = (size_t) (lexer->start - parser->program->text) + 1;
    parser->program->error =
        lexer->type == TOKEN_INVALID
            ? rc_printf(parser->program, "%s, at character %zu", lexer->text.data, position)
        : lexer->type == TOKEN_END
            ? rc_printf(parser->program, "expected %s at the end", expected)
            : rc_printf(parser->program, "expected %s at character %zu", expected, position);
}

static bool
accept(struct parser *parser, const char *text)
{
    struct lexer *lexer = &parser->lexer;
    bool found = !has_stopped(parser) &&
                 (lexer->type == TOKEN_SYMBOL || lexer->type == TOKEN_WORD) &&
                 str_equal(buf_string(&lexer->text), text);
    if (found) {
        lexer_advance(lexer);
    }
    return found;
}

static void
expect(struct parser *parser, const char *symbol)
{
    if (!accept(parser, symbol)) {
        char quoted[] = {'"', *symbol, '"', '\0'};
        fail(parser, quoted);
    }
}

static atom_t
take_text(struct parser *parser)
{
    atom_t text = rc_atom(parser->program, buf_string(&parser->lexer.text));
    lexer_advance(&parser->lexer);
    return text;
}

static struct cel_node *
new_node(struct parser *parser, enum node_kind kind, const struct cel_node *const *operands,
         size_t n)
{
    struct cel_node *node = rc_array(parser->program, 1, sizeof *node);
    node->kind = kind;
    node->operands.items = rc_copy(parser->program, operands, n, sizeof(struct cel_node *));
    node->operands.n = n;
    for (size_t i = 0; i < n; i++) {
        node->depth = MAX(node->depth, operands[i]->depth + 1);
    }
    parser->n_operations += n > 0;
    parser->too_deep |= node->depth > CEL_MAX_DEPTH;
    return node;
}

static const struct cel_node *
new_literal(struct parser *parser, struct cel_value value)
{
    struct cel_node *node = new_node(parser, NODE_LITERAL, NULL, 0);
    node->literal = value;
    return node;
}

static const struct cel_node *
new_named(struct parser *parser, enum node_kind kind, const char *name)
{
    struct cel_node *node = new_node(parser, kind, NULL, 0);
    node->name = rc_atom(parser->program, name);
    return node;
}

static bool
is_name(const struct cel_node *node, const char *name)
{
    return node->kind == NODE_NAME && str_equal(node->name, name);
}

static const struct cel_node *
new_call(struct parser *parser, const char *name, bool is_method,
         const struct cel_node *const *operands, size_t n)
{
    if (!is_method && n == 1 && str_equal(name, "has") && operands[0]->kind == NODE_INDEX) {
        return new_node(parser, NODE_HAS, operands[0]->operands.items, 2);
    }
    if (is_method && n == 4 && str_equal(name, "bind") && is_name(operands[0], "cel") &&
        operands[1]->kind == NODE_NAME) {
        struct cel_node *node = new_node(parser, NODE_BIND, operands + 2, 2);
        node->name = operands[1]->name;
        return node;
    }
    const struct cel_function *function = cel_function_find(name, is_method, n);
    if (!function) {
        return new_named(parser, NODE_UNSUPPORTED,
                         rc_printf(parser->program, "the function %.40s()", name));
    }
    if (str_equal(name, "matches") && ++parser->n_patterns > MAX_PATTERNS) {
        return new_named(
            parser, NODE_UNSUPPORTED,
            rc_printf(parser->program, "more than %d uses of matches()", MAX_PATTERNS));
    }
    struct cel_node *node = new_node(parser, NODE_CALL, operands, n);
    node->name = rc_atom(parser->program, name);
    node->function = function;
    return node;
}

static const struct cel_node *parse_expression(struct parser *parser);

/* Reads up to and including the bracket 'end'.  Returns false if an item is optional, or is an
 * entry of a map. */
static bool
parse_items(struct parser *parser, const char *end, node_vec *items)
{
    bool is_plain = true;
    while (!has_stopped(parser) && !accept(parser, end)) {
        is_plain &= !accept(parser, "?");
        const struct cel_node *item = parse_expression(parser);
        VEC_PUSH(items, item);
        if (*end == '}') {
            expect(parser, ":");
            parse_expression(parser);
            is_plain = false;
        }
        if (!accept(parser, ",")) {
            expect(parser, end);
            break;
        }
    }
    return is_plain;
}

/* Reads what follows "(".  'receiver' is NULL unless the call is of a method. */
static const struct cel_node *
parse_call(struct parser *parser, const struct cel_node *receiver, atom_t name)
{
    node_vec operands = {0};
    if (receiver) {
        VEC_PUSH(&operands, receiver);
    }
    parse_items(parser, ")", &operands);
    const struct cel_node *call = new_call(parser, name, receiver, operands.items, operands.n);
    VEC_DESTROY(&operands);
    return call;
}

/* Reads what follows the opening bracket of a list, a map or a message. */
static const struct cel_node *
parse_collection(struct parser *parser, const char *end)
{
    node_vec items = {0};
    bool is_plain = parse_items(parser, end, &items);
    const struct cel_node *node =
        *end == '}' ? new_named(parser, NODE_UNSUPPORTED, "a map literal")
        : is_plain  ? new_node(parser, NODE_LIST, items.items, items.n)
                    : new_named(parser, NODE_UNSUPPORTED, "an optional item of a list");
    VEC_DESTROY(&items);
    return node;
}

static const struct cel_node *
parse_word(struct parser *parser)
{
    atom_t word = take_text(parser);
    if (str_equal(word, "true") || str_equal(word, "false")) {
        return new_literal(parser, cel_bool(str_equal(word, "true")));
    }
    if (str_equal(word, "null")) {
        return new_named(parser, NODE_UNSUPPORTED, "null");
    }
    return accept(parser, "(") ? parse_call(parser, NULL, word)
                               : new_named(parser, NODE_NAME, word);
}

static const struct cel_node *
parse_primary(struct parser *parser)
{
    if (accept(parser, "(")) {
        const struct cel_node *inner = parse_expression(parser);
        expect(parser, ")");
        return inner;
    }
    if (accept(parser, "[")) {
        return parse_collection(parser, "]");
    }
    if (accept(parser, "{")) {
        return parse_collection(parser, "}");
    }
    if (accept(parser, ".") && parser->lexer.type == TOKEN_WORD) {
        parse_word(parser);
        return new_named(parser, NODE_UNSUPPORTED, "a name that begins with a dot");
    }
    struct cel_value value = {.type = VALUE_INT, .number = parser->lexer.number};
    switch (has_stopped(parser) ? TOKEN_END : parser->lexer.type) {
    case TOKEN_WORD:
        return parse_word(parser);
    case TOKEN_INT:
        lexer_advance(&parser->lexer);
        return new_literal(parser, value);
    case TOKEN_STRING:
        value = (struct cel_value){.type = VALUE_STRING, .text = take_text(parser)};
        return new_literal(parser, value);
    case TOKEN_OTHER_LITERAL:
        return new_named(parser, NODE_UNSUPPORTED, take_text(parser));
    default:
        fail(parser, "a value");
        return new_literal(parser, CEL_UNKNOWN_VALUE);
    }
}

/* Reads what follows "." or "[". */
static const struct cel_node *
parse_selection(struct parser *parser, const struct cel_node *object, bool in_brackets)
{
    enum node_kind kind = accept(parser, "?") ? NODE_OPTIONAL_INDEX : NODE_INDEX;
    const struct cel_node *operands[2] = {object};
    if (in_brackets) {
        operands[1] = parse_expression(parser);
        expect(parser, "]");
        return new_node(parser, kind, operands, 2);
    }
    if (parser->lexer.type != TOKEN_WORD) {
        fail(parser, "a name");
        return object;
    }
    atom_t name = take_text(parser);
    if (kind == NODE_INDEX && accept(parser, "(")) {
        return parse_call(parser, object, name);
    }
    operands[1] = new_literal(parser, (struct cel_value){.type = VALUE_STRING, .text = name});
    return new_node(parser, kind, operands, 2);
}

static const struct cel_node *
parse_member(struct parser *parser)
{
    const struct cel_node *node = parse_primary(parser);
    for (;;) {
        if (accept(parser, ".")) {
            node = parse_selection(parser, node, false);
        } else if (accept(parser, "[")) {
            node = parse_selection(parser, node, true);
        } else if (accept(parser, "{")) {
            node = parse_collection(parser, "}");
        } else {
            return node;
        }
    }
}

static const struct cel_node *
parse_unary(struct parser *parser)
{
    const char *sign = NULL;
    size_t n = 0;
    while (!str_equal(sign, "-") && accept(parser, "!")) {
        sign = "!";
        n++;
    }
    while (!str_equal(sign, "!") && accept(parser, "-")) {
        sign = "-";
        n++;
    }
    const struct cel_node *operand = parse_member(parser);
    return n % 2 ? new_call(parser, sign, false, &operand, 1) : operand;
}

/* The binary operators, loosest first.  Each row ends with NULL. */
static const char *const operators[][8] = {
    {"||"}, {"&&"}, {"==", "!=", "<", "<=", ">", ">=", "in"}, {"+", "-"}, {"*", "/", "%"},
};
enum {
    LEVEL_OR,
    LEVEL_AND
};

static const char *
accept_operator(struct parser *parser, size_t level)
{
    const char *const *symbol = operators[level];
    while (*symbol && !accept(parser, *symbol)) {
        symbol++;
    }
    return *symbol;
}

static const struct cel_node *
parse_binary(struct parser *parser, size_t level)
{
    if (level == ARRAY_SIZE(operators)) {
        return parse_unary(parser);
    }
    const struct cel_node *node = parse_binary(parser, level + 1);
    node_vec operands = {0};
    VEC_PUSH(&operands, node);
    for (const char *symbol; (symbol = accept_operator(parser, level));) {
        node = parse_binary(parser, level + 1);
        VEC_PUSH(&operands, node);
        if (level > LEVEL_AND) {
            node = operands.items[0] = new_call(parser, symbol, false, operands.items, 2);
            operands.n = 1;
        }
    }
    if (operands.n > 1) {
        node = new_node(parser, level == LEVEL_OR ? NODE_OR : NODE_AND, operands.items, operands.n);
    }
    VEC_DESTROY(&operands);
    return node;
}

static const struct cel_node *
parse_expression(struct parser *parser)
{
    parser->too_deep |= ++parser->nesting > CEL_MAX_DEPTH;
    const struct cel_node *node = parse_binary(parser, LEVEL_OR);
    if (accept(parser, "?")) {
        const struct cel_node *operands[3] = {node, parse_binary(parser, LEVEL_OR)};
        expect(parser, ":");
        operands[2] = parse_expression(parser);
        node = new_node(parser, NODE_CONDITIONAL, operands, 3);
    }
    parser->nesting--;
    return node;
}

void
cel_parse(struct cel_program *program)
{
    struct parser parser = {.program = program, .lexer = {.rest = program->text}};
    lexer_advance(&parser.lexer);
    program->root = parse_expression(&parser);
    if (parser.lexer.type != TOKEN_END) {
        fail(&parser, "an operator");
    }
    if (parser.too_deep) {
        program->root = new_named(&parser, NODE_UNSUPPORTED,
                                  rc_printf(program, "nesting deeper than %d", CEL_MAX_DEPTH));
    } else if (parser.n_operations > MAX_OPERATIONS) {
        program->root = new_named(&parser, NODE_UNSUPPORTED,
                                  rc_printf(program, "more than %d operations", MAX_OPERATIONS));
    }
    buf_destroy(&parser.lexer.text);
}
