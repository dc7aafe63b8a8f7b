#include "complete.h"

#include <string.h>
#include <unistd.h>

#include "cli/plugin/row_object.h"
#include "cli/plugin/view_client.h"
#include "commands.h"
#include "usher/base/rc.h"
#include "usher/base/table.h"
#include "usher/base/yaml.h"

#define TIME_LIMIT (2 * USEC_SECOND)
#define MAX_JOBS 1000
#define OFFER_FILES ":0"
#define OFFER_NO_FILES ":4"

struct completion {
    const char *typed;
    const char *remote_values[N_REMOTE_FLAGS];
    bool all_namespaces;
    bool wants_ended; /* The command takes jobs that have ended too. */

    void *owner;
    struct table offered, operands; /* Sets of atoms of 'owner'.  The operands were typed before. */
};

/* Names come from the cluster, so a 'word' with characters that a shell would act on is left
 * out. */
static void
offer(struct completion *completion, const char *word, const char *description)
{
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                               "0123456789-_.,:/@";
    if (word && str_has_prefix(word, completion->typed) && !word[strspn(word, safe)] &&
        !table_put(&completion->offered, NULL, rc_atom(completion->owner, word), completion)) {
        printf("%s%s%s\n", word, description ? "\t" : "", str_or(description, ""));
    }
}

static void
offer_each(struct completion *completion, const cJSON *array, const char *path)
{
    JSON_FOR_EACH (item, array) {
        offer(completion, json_string(item, path), NULL);
    }
}

/* In a list, each choice is offered after those that were typed. */
static void
offer_choices(struct completion *completion, const char *choices)
{
    const char *comma = strrchr(completion->typed, ',');
    int n_kept = comma ? (int) (comma + 1 - completion->typed) : 0;
    char *copy = xstrdup(choices);
    for (char *rest = copy; rest;) {
        offer(completion,
              rc_printf(completion->owner, "%.*s%s", n_kept, completion->typed, strsep(&rest, "|")),
              NULL);
    }
    free(copy);
}

static void
offer_contexts(struct completion *completion)
{
    const char *given = str_or(completion->remote_values[FLAG_KUBECONFIG], getenv("KUBECONFIG"));
    char *paths =
        given && *given ? xstrdup(given) : xasprintf("%s/.kube/config", str_or(getenv("HOME"), ""));
    for (char *rest = paths; rest;) {
        char *error = NULL;
        cJSON *documents = yaml_load_file_leniently(strsep(&rest, ":"), &error);
        offer_each(completion, json_get(json_first(documents), "contexts"), "name");
        json_free(documents);
        free(error);
    }
    free(paths);
}

/* A job is offered by its bare name, or as KIND/NAME once a kind has been typed. */
static void
offer_job(struct completion *completion, const char *kind, const char *name)
{
    if (strchr(completion->typed, '/')) {
        char *plain = str_to_lower(xasprintf("%s/%s", kind, name));
        offer(completion, rc_adopt_string(completion->owner, plain), NULL);
    } else if (!table_find(&completion->operands, NULL, atom_find(name))) {
        offer(completion, name, NULL);
    }
}

static void
offer_ended_jobs(struct completion *completion, struct remote *remote)
{
    cJSON *view = views_get(remote, completion->all_namespaces, "jobhistory",
                            STRINGS("limit", rc_printf(completion->owner, "%d", MAX_JOBS)));
    JSON_FOR_EACH (record, json_get(view, "items")) {
        offer_job(completion, views_text(record, "kind"), views_text(record, "name"));
    }
    json_free(view);
}

static void
offer_jobs(struct completion *completion, struct remote *remote)
{
    const char *slash = strchr(completion->typed, '/');
    const char *prefix = slash ? slash + 1 : completion->typed;
    row_texts rows = {0};
    json_free(views_get_rows(remote, false, "jobs", STRINGS("prefix", prefix, "reasons", "false"),
                             MAX_JOBS, &rows));
    VEC_FOR_EACH (text, &rows) {
        cJSON *row = json_parse_string(*text);
        offer_job(completion, str_or(json_string(row, "job.kind"), "Workload"),
                  str_or(json_string(row, "job.name"), views_text(row, "name")));
        if (slash) {
            struct row_object object;
            row_object_init(&object, row);
            offer(completion, rc_adopt_string(completion->owner, row_object_name(&object)), NULL);
        }
        json_free(row);
    }
    VEC_DESTROY_WITH(&rows, free);
    if (completion->wants_ended) {
        offer_ended_jobs(completion, remote);
    }
}

static void
offer_namespaces(struct completion *completion, struct remote *remote)
{
    cJSON *namespaces = views_list_namespaces(remote);
    offer_each(completion, namespaces, "");
    json_free(namespaces);
}

static void
offer_queues(struct completion *completion, struct remote *remote, const char *list)
{
    cJSON *tree = views_get(remote, completion->all_namespaces, "tree", NULL);
    offer_each(completion, json_get(tree, list), "name");
    json_free(tree);
}

static void
offer_cluster_queues(struct completion *completion, struct remote *remote)
{
    offer_queues(completion, remote, "clusterQueues");
}

static void
offer_local_queues(struct completion *completion, struct remote *remote)
{
    offer_queues(completion, remote, "localQueues");
}

static void
offer_policies(struct completion *completion, struct remote *remote)
{
    cJSON *view =
        views_get(remote, completion->all_namespaces, "policies", STRINGS("limit", "1000"));
    for (const char *const *list = STRINGS("queuePolicies", "budgets", "reservations"); *list;
         list++) {
        offer_each(completion, json_get(view, *list), "name");
    }
    json_free(view);
}

/* The shell is frozen meanwhile, so one limit covers every request, retry and credential plugin.
 * The request ends in the background: it may be spending a refresh token that works only once. */
static void
give_up(struct timer *timer UNUSED)
{
    puts(OFFER_NO_FILES);
    fflush(stdout);
    if (daemon(true, false)) {
        _exit(EXIT_SUCCESS);
    }
}

static void
offer_from_cluster(struct completion *completion, const char *what)
{
    static const struct {
        const char *what;
        void (*offer)(struct completion *completion, struct remote *remote);
    } sources[] = {
        {"NAMESPACE", offer_namespaces},    {"CLUSTERQUEUE", offer_cluster_queues},
        {"LOCALQUEUE", offer_local_queues}, {"JOB", offer_jobs},
        {"POLICY", offer_policies},
    };
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
        if (!str_has_prefix(what, sources[i].what)) {
            continue;
        }
        struct remote remote;
        if (remote_open(&remote, completion->remote_values)) {
            struct timer limit = {.fire = give_up};
            timer_start(kube_client_loop(remote.client), &limit, TIME_LIMIT);
            sources[i].offer(completion, &remote);
            timer_cancel(kube_client_loop(remote.client), &limit);
        }
        remote_close(&remote);
    }
}

/* Offers the values of an argument that --help calls 'what'.  Returns the reply's last line. */
static const char *
offer_values(struct completion *completion, const char *what)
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
offer_flags(struct completion *completion, const struct command *command)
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
note_value(struct completion *completion, const struct command *command, const struct flag *flag,
           const char *value)
{
    size_t index = (size_t) (flag - command->flags);
    if (command->run_remote && index < N_REMOTE_FLAGS) {
        completion->remote_values[index] = value;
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
        if (!flag) {
            table_put(&completion->operands, NULL, rc_atom(completion->owner, words[i]), words[i]);
        } else if (!flag_needs_value(flag)) {
            completion->all_namespaces |= str_equal(flag->name, "all-namespaces");
        } else if (!value && i + 1 == n_words) {
            return offer_values(completion, flag->argument);
        } else {
            note_value(completion, command, flag, value ? value : words[++i]);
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
    completion->wants_ended = str_equal(command->name, "history");
    const char *operand = str_or(command->operand, "");
    return offer_values(completion, operand + (*operand == '['));
}

int
complete(int n_words, char **words)
{
    struct completion completion = {.typed = n_words > 0 ? words[n_words - 1] : "",
                                    .owner = rc_new(0)};
    const struct command *found = commands_find(n_words - 1, words);
    for (const struct command *const *command = commands; !found && *command; command++) {
        offer(&completion, (*command)->name, (*command)->summary);
    }
    puts(found ? complete_command(&completion, found, n_words - 2, words + 1) : OFFER_NO_FILES);
    table_destroy(&completion.offered);
    table_destroy(&completion.operands);
    rc_unref(completion.owner);
    return EXIT_SUCCESS;
}

/* Bash splits "--flag=value" into three words, so the line is split again.  It also replaces only
 * what follows the last colon of a word, such as a context's name. */
static const char bash_script[] =
    "_usher() {\n"
    "    local words line=${COMP_LINE:0:COMP_POINT} choice\n"
    "    read -ra words <<<\"$line\"\n"
    "    [[ $line == *' ' ]] && words+=('')\n"
    "    local typed=${words[${#words[@]}-1]}\n"
    "    typed=${typed#*=}\n"
    "    local kept=${typed%\"${typed##*:}\"}\n"
    "    COMPREPLY=()\n"
    "    while IFS=$'\\t' read -r choice _; do\n"
    "        case $choice in\n"
    "        " OFFER_FILES ") compopt -o default ;;\n"
    "        :*) ;;\n"
    "        *) COMPREPLY+=(\"${choice#\"$kept\"}\") ;;\n"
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
