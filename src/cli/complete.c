#include "complete.h"

#include <string.h>

#include "cli/plugin/view_client.h"
#include "commands.h"
#include "usher/base/yaml.h"

#define REQUEST_TIMEOUT (3 * USEC_SECOND)
#define OFFER_FILES ":0"
#define OFFER_NO_FILES ":4"

struct completion {
    const char *typed;
    const char *remote_values[N_REMOTE_FLAGS];
};

/* Names come from the cluster, so a 'word' with characters that a shell would act on is left
 * out. */
static void
offer(const struct completion *completion, const char *word, const char *description)
{
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                               "0123456789-_.:/@";
    if (word && str_has_prefix(word, completion->typed) && !word[strspn(word, safe)]) {
        printf("%s%s%s\n", word, description ? "\t" : "", str_or(description, ""));
    }
}

static void
offer_each(const struct completion *completion, const cJSON *array, const char *path)
{
    JSON_FOR_EACH (item, array) {
        offer(completion, json_string(item, path), NULL);
    }
}

static void
offer_choices(const struct completion *completion, const char *choices)
{
    char *copy = xstrdup(choices);
    for (char *rest = copy; rest;) {
        offer(completion, strsep(&rest, "|"), NULL);
    }
    free(copy);
}

static void
offer_contexts(const struct completion *completion)
{
    const char *given = str_or(completion->remote_values[FLAG_KUBECONFIG], getenv("KUBECONFIG"));
    char *paths =
        given && *given ? xstrdup(given) : xasprintf("%s/.kube/config", str_or(getenv("HOME"), ""));
    for (char *rest = paths; rest;) {
        char *error = NULL;
        cJSON *documents = yaml_load_file(strsep(&rest, ":"), &error);
        offer_each(completion, json_get(json_first(documents), "contexts"), "name");
        json_free(documents);
        free(error);
    }
    free(paths);
}

static void
offer_from_cluster(const struct completion *completion, const char *what)
{
    static const struct {
        const char *what, *view, *array, *path;
    } sources[] = {
        {"NAMESPACE", "access", "namespaces", ""},
        {"CLUSTERQUEUE", "tree", "clusterQueues", "name"},
        {"LOCALQUEUE", "tree", "localQueues", "name"},
        {"JOB", "pending?limit=1000", "items", "job.name"},
        {"JOB", "running?limit=1000", "items", "job.name"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
        if (!str_has_prefix(what, sources[i].what)) {
            continue;
        }
        struct remote remote;
        if (remote_open(&remote, completion->remote_values)) {
            remote.timeout = REQUEST_TIMEOUT;
            cJSON *view = views_get(&remote, false, sources[i].view, NULL);
            offer_each(completion, json_get(view, sources[i].array), sources[i].path);
            json_free(view);
        }
        remote_close(&remote);
    }
}

/* Offers the values of an argument that --help calls 'what'.  Returns the reply's last line. */
static const char *
offer_values(const struct completion *completion, const char *what)
{
    if (strchr(what, '|')) {
        offer_choices(completion, what);
    } else if (str_equal(what, "CONTEXT")) {
        offer_contexts(completion);
    } else if (str_equal(what, "SHELL")) {
        offer(completion, "bash", NULL);
    } else {
        offer_from_cluster(completion, what);
    }
    return str_equal(what, "FILE") ? OFFER_FILES : OFFER_NO_FILES;
}

static void
offer_flags(const struct completion *completion, const struct command *command)
{
    for (size_t i = 0; i < command->n_flags; i++) {
        if (command->flags[i].help) {
            char *word = xasprintf("--%s", command->flags[i].name);
            offer(completion, word, command->flags[i].help);
            free(word);
        }
    }
}

static void
note_value(struct completion *completion, const struct flag *flag, const char *value)
{
    static const struct flag remote_flags[] = {REMOTE_FLAGS};
    for (size_t i = 0; i < N_REMOTE_FLAGS; i++) {
        if (str_equal(flag->name, remote_flags[i].name)) {
            completion->remote_values[i] = value;
        }
    }
}

/* 'words' are those between the command's name and the one being typed. */
static const char *
complete_command(struct completion *completion, const struct command *command, int n_words,
                 char **words)
{
    const char *value;
    for (int i = 0; i < n_words; i++) {
        const struct flag *flag = command_flag(command, words[i], &value);
        if (flag && flag->argument) {
            if (!value && i + 1 == n_words) {
                return offer_values(completion, flag->argument);
            }
            note_value(completion, flag, value ? value : words[++i]);
        }
    }
    const struct flag *flag = command_flag(command, completion->typed, &value);
    if (flag && flag->argument && strchr(completion->typed, '=')) {
        completion->typed = value;
        return offer_values(completion, flag->argument);
    }
    if (*completion->typed == '-') {
        offer_flags(completion, command);
        return OFFER_NO_FILES;
    }
    const char *operand = str_or(command->operand, "");
    return offer_values(completion, operand + (*operand == '['));
}

int
complete(int n_words, char **words)
{
    struct completion completion = {.typed = n_words > 0 ? words[n_words - 1] : ""};
    const struct command *found = commands_find(n_words - 1, words);
    for (const struct command *const *command = commands; !found && *command; command++) {
        offer(&completion, (*command)->name, (*command)->summary);
    }
    puts(found ? complete_command(&completion, found, n_words - 2, words + 1) : OFFER_NO_FILES);
    return EXIT_SUCCESS;
}

/* Bash splits "--flag=value" into three words, so the line is split again. */
static const char bash_script[] =
    "_usher() {\n"
    "    local words line=${COMP_LINE:0:COMP_POINT} choice\n"
    "    read -ra words <<<\"$line\"\n"
    "    [[ $line == *' ' ]] && words+=('')\n"
    "    COMPREPLY=()\n"
    "    while IFS=$'\\t' read -r choice _; do\n"
    "        case $choice in\n"
    "        " OFFER_FILES ") compopt -o default ;;\n"
    "        :*) ;;\n"
    "        *) COMPREPLY+=(\"$choice\") ;;\n"
    "        esac\n"
    "    done < <(\"$1\" " COMPLETE_WORD " \"${words[@]:1}\" 2>/dev/null)\n"
    "}\n"
    "complete -F _usher usher kubectl-usher\n";

static int
run(const struct command *command, const char *const *values)
{
    if (!str_equal(values[0], "bash")) {
        return command_misused(command, "there is a script only for bash, not for", values[0],
                               NULL);
    }
    fputs(bash_script, stdout);
    return EXIT_SUCCESS;
}

const struct command completion_command = {
    .name = "completion",
    .summary = "Print a script that completes usher's words in a shell",
    .operand = "SHELL",
    .details = "For 'usher', add this to ~/.bashrc: source <(usher completion bash)\n"
               "For 'kubectl usher', in any shell, put kubectl_complete-usher on your PATH.",
    .run = run,
};
