#include "command.h"

#include <string.h>

#include "cli/output/term.h"
#include "usher/base/json.h"
#include "usher/base/spell.h"

#define HELP_COLUMN 36

typedef VEC(char *) value_vec;

bool command_is_plugin;

const char *
command_program(void)
{
    return command_is_plugin ? "kubectl usher" : "usher";
}

int
command_fail(char *message)
{
    fflush(stdout);
    fputs(command_is_plugin ? "error: " : "usher: ", stderr);
    for (char *rest = message; rest;) {
        term_line(stderr, "%s", strsep(&rest, "\n"));
    }
    free(message);
    return EXIT_FAILURE;
}

int
command_misused(const struct command *command, const char *problem, const char *word,
                const char *instead)
{
    struct buf text = {0};
    buf_printf(&text, "%s ", problem);
    json_print_string(word, &text);
    spell_suggest(&(struct spelling){.best = instead}, &text);
    buf_printf(&text, "\nSee '%s %s%s--help'.", command_program(), command ? command->name : "",
               command ? " " : "");
    command_fail(buf_steal(&text));
    return EXIT_USAGE;
}

int
command_read_limit(const struct command *command, const char *text, int64_t *limit)
{
    return text && (!str_to_int64(text, limit) || *limit < 1)
               ? command_misused(command, "--limit is a whole number from 1, not", text, NULL)
               : EXIT_SUCCESS;
}

bool
flag_needs_value(const struct flag *flag)
{
    return flag->argument && *flag->argument != '[';
}

bool
command_is_help(const char *argument)
{
    return str_equal(argument, "--help") || str_equal(argument, "-help") ||
           str_equal(argument, "-h");
}

/* The short form of 'flag', or '\0'. */
static char
letter_of(const struct flag *flag)
{
    static const struct {
        const char *name;
        char letter;
    } letters[] = {{"all-namespaces", 'A'}, {"filename", 'f'}, {"namespace", 'n'}, {"output", 'o'},
                   {"recursive", 'R'},      {"selector", 'l'}, {"server", 's'},    {"watch", 'w'}};
    for (size_t i = 0; i < ARRAY_SIZE(letters); i++) {
        if (str_equal(letters[i].name, flag->name)) {
            return letters[i].letter;
        }
    }
    return '\0';
}

static void
print_help(const struct command *command)
{
    printf("%s.\n\nUsage: %s %s%s%s%s\n", command->summary, command_program(), command->name,
           command->operand ? " " : "", str_or(command->operand, ""),
           command->n_flags ? " [flags]" : "");
    if (command->details) {
        printf("\n%s\n", command->details);
    }
    fputs(command->n_flags ? "\nFlags:\n" : "", stdout);
    for (size_t i = 0; i < command->n_flags; i++) {
        const struct flag *flag = &command->flags[i];
        if (flag->help) {
            int width = letter_of(flag) ? printf("  -%c, ", letter_of(flag)) : printf("%6s", "");
            width += printf("--%s%s%s", flag->name, flag_needs_value(flag) ? " " : "",
                            str_or(flag->argument, ""));
            bool fits = width <= HELP_COLUMN;
            printf("%s%*s %s\n", fits ? "" : "\n", HELP_COLUMN - (fits ? width : 0), "",
                   flag->help);
        }
    }
    if (command->run_remote) {
        puts("\nkubectl's other connection flags work too, such as --server, --token and --as.");
    }
}

const struct flag *
command_flag(const struct command *command, const char *argument, const char **value)
{
    *value = NULL;
    if (argument[0] != '-' || !argument[1]) {
        return NULL;
    }
    const char *name = argument + 1 + (argument[1] == '-');
    size_t length = strcspn(name, "=");
    const struct flag *by_letter = NULL;
    for (size_t i = command->n_flags; i--;) {
        const struct flag *flag = &command->flags[i];
        if (strlen(flag->name) == length && !strncmp(flag->name, name, length)) {
            *value = name[length] ? name + length + 1 : NULL;
            return flag;
        }
        if (letter_of(flag) == argument[1] && (flag_needs_value(flag) || length == 1)) {
            by_letter = flag;
        }
    }
    *value = by_letter && argument[2] ? argument + 2 + (argument[2] == '=') : NULL;
    return by_letter;
}

static int
refuse_flag(const struct command *command, const char *argument)
{
    char *typed = xstrndup(argument, strcspn(argument, "="));
    struct spelling spelling = {.typed = typed + 1 + (typed[1] == '-')};
    for (size_t i = 0; i < command->n_flags; i++) {
        spell_consider(&spelling, command->flags[i].name);
    }
    char *instead = spelling.best ? xasprintf("--%s", spelling.best) : NULL;
    int status = command_misused(command, "unknown flag", typed, instead);
    free(instead);
    free(typed);
    return status;
}

/* 'choices' is like "json|yaml". */
static bool
is_among(const char *value, const char *choices)
{
    char *all = xasprintf("|%s|", choices), *choice = xasprintf("|%s|", value);
    bool found = !strchr(value, '|') && strstr(all, choice);
    free(choice);
    free(all);
    return found;
}

static int
refuse_value(const struct command *command, const struct flag *flag, const char *value)
{
    char *problem =
        xasprintf("--%s takes %s, not", flag->name, str_or(flag->argument, "true or false"));
    int status = command_misused(command, problem, value, NULL);
    free(problem);
    return status;
}

static int
check_choices(const struct command *command, const struct flag *flag, const char *value)
{
    char *list = flag->accumulates ? str_to_lower(xstrdup(value)) : xstrdup(value);
    int status = EXIT_SUCCESS;
    for (char *rest = list; rest && !status;) {
        const char *choice = strsep(&rest, flag->accumulates ? "," : "");
        status = is_among(choice, flag->argument) ? status : refuse_value(command, flag, choice);
    }
    free(list);
    return status;
}

static int
set_value(const struct command *command, const struct flag *flag, const char *value, char **slot)
{
    bool has_choices = flag->argument && strchr(flag->argument, '|');
    if (has_choices && check_choices(command, flag, value)) {
        return EXIT_USAGE;
    }
    if (!flag->argument && !is_among(value, "1|t|T|true|TRUE|True")) {
        if (!is_among(value, "0|f|F|false|FALSE|False")) {
            return refuse_value(command, flag, value);
        }
        value = NULL;
    }
    char *old = *slot;
    char separator = flag->argument && strstr(flag->argument, "...") ? '\n' : ',';
    *slot = !value                     ? NULL
            : old && flag->accumulates ? xasprintf("%s%c%s", old, separator, value)
                                       : xstrdup(value);
    if (has_choices && *slot) {
        str_to_lower(*slot);
    }
    free(old);
    return EXIT_SUCCESS;
}

/* Takes an argument of several letters, like "-Aw" or "-Al".  Sets the flags that need no value, up
 * to the last flag, and treats that as command_flag() does. */
static const struct flag *
take_letters(const struct command *command, const char *argument, value_vec *values,
             const char **value)
{
    for (const char *letter = argument + 1; *letter; letter++) {
        const struct flag *flag = command_flag(command, (const char[]){'-', *letter, 0}, value);
        if (!flag || flag_needs_value(flag) || !letter[1]) {
            *value = letter[1] ? letter + 1 + (letter[1] == '=') : NULL;
            return flag;
        }
        set_value(command, flag, "true", &values->items[flag - command->flags]);
    }
    return NULL;
}

static int
parse(const struct command *command, int argc, char **argv, value_vec *values)
{
    bool flags_ended = false;
    for (int i = 0; i < argc; i++) {
        const char *argument = argv[i], *value;
        if (flags_ended || *argument != '-') {
            VEC_PUSH(values, xstrdup(argument));
            continue;
        }
        if (str_equal(argument, "--")) {
            flags_ended = true;
            continue;
        }
        const struct flag *flag = command_flag(command, argument, &value);
        flag = flag ? flag : take_letters(command, argument, values, &value);
        if (!flag) {
            return refuse_flag(command, argument);
        }
        if (!value && flag_needs_value(flag) && i + 1 == argc) {
            return command_misused(command, "a value must follow", argument, NULL);
        }
        value = value ? value : flag_needs_value(flag) ? argv[++i] : "true";
        if (set_value(command, flag, value, &values->items[flag - command->flags])) {
            return EXIT_USAGE;
        }
    }
    return EXIT_SUCCESS;
}

static int
check_operands(const struct command *command, const value_vec *values)
{
    size_t n = values->n - command->n_flags;
    size_t most = !command->operand ? 0 : strstr(command->operand, "...") ? SIZE_MAX : 1;
    if (n > most) {
        return command_misused(command, "unexpected argument",
                               values->items[command->n_flags + most], NULL);
    }
    if (!n && most && *command->operand != '[') {
        return command_misused(command, "missing the argument", command->operand, NULL);
    }
    return EXIT_SUCCESS;
}

int
command_execute(const struct command *command, int argc, char **argv)
{
    for (int i = 0; i < argc; i++) {
        if (command_is_help(argv[i])) {
            print_help(command);
            return EXIT_SUCCESS;
        }
    }
    value_vec values = {0};
    while (values.n < command->n_flags) {
        VEC_PUSH(&values, NULL);
    }
    int status = parse(command, argc, argv, &values);
    status = status ? status : check_operands(command, &values);
    VEC_PUSH(&values, NULL);
    status = status ? status : command->run(command, (const char *const *) values.items);
    VEC_DESTROY_WITH(&values, free);
    return status;
}
