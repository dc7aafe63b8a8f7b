#include "exec_plugin.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <unistd.h>

#include "usher/base/base64.h"
#include "usher/base/child_process.h"
#include "usher/base/clock.h"

#define MAX_OUTPUT_SIZE ((size_t) 1 << 20)
/* Long enough for someone to sign in through a browser. */
#define TIME_LIMIT (3 * USEC_MINUTE)
/* The plugin's exit is polled for, because a process that it leaves may keep the pipe open. */
#define POLL_INTERVAL (10 * USEC_MS)

struct exec_plugin {
    const struct access *access;
    exec_plugin_done_fn *done;
    void *aux;

    struct child_process child;
    usec_t deadline;
    struct timer timer;
};

typedef VEC(char *) string_vec;

static void
strings_destroy(string_vec *strings)
{
    VEC_DESTROY_WITH(strings, free);
}

static char *
describe_request(const struct access *access, bool interactive)
{
    cJSON *request = json_new_object();
    json_add_string(request, "apiVersion", json_string(access->exec, "apiVersion"));
    json_add_string(request, "kind", "ExecCredential");
    cJSON *spec = json_add_object(request, "spec");
    json_add_bool(spec, "interactive", interactive);
    cJSON *cluster = json_add(spec, "cluster", json_copy(access->exec_cluster));
    const char *ca = access->materials[MATERIAL_CA].text;
    if (cluster && ca) {
        json_adopt_string(cluster, "certificate-authority-data", base64_encode(ca, strlen(ca)));
    }
    char *text = json_to_string(request);
    json_free(request);
    return text;
}

/* Takes 'setting', which is NAME=value, in place of any earlier one of that name. */
static void
set_variable(string_vec *environment, char *setting)
{
    size_t name_length = strcspn(setting, "=") + 1;
    VEC_FOR_EACH (old, environment) {
        if (!strncmp(*old, setting, name_length)) {
            free(*old);
            *old = setting;
            return;
        }
    }
    VEC_PUSH(environment, setting);
}

static void
build_environment(const struct access *access, bool interactive, string_vec *environment)
{
    for (char **setting = environ; *setting; setting++) {
        VEC_PUSH(environment, xstrdup(*setting));
    }
    JSON_FOR_EACH (variable, json_get(access->exec, "env")) {
        set_variable(environment, xasprintf("%s=%s", json_string(variable, "name"),
                                            str_or(json_string(variable, "value"), "")));
    }
    char *request = describe_request(access, interactive);
    set_variable(environment, xasprintf("KUBERNETES_EXEC_INFO=%s", request));
    free(request);
    VEC_PUSH(environment, NULL);
}

/* Returns 0 or an errno value. */
static int
spawn(const struct access *access, bool interactive, int output, pid_t *pid)
{
    string_vec arguments = {0}, environment = {0};
    VEC_PUSH(&arguments, xstrdup(json_string(access->exec, "command")));
    JSON_FOR_EACH (argument, json_get(access->exec, "args")) {
        VEC_PUSH(&arguments, xstrdup(json_string(argument, "")));
    }
    VEC_PUSH(&arguments, NULL);
    build_environment(access, interactive, &environment);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!interactive) {
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    }

    /* The plugin must not inherit this process's blocked or ignored signals. */
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int error = posix_spawnp(pid, arguments.items[0], &actions, &attributes, arguments.items,
                             environment.items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    strings_destroy(&environment);
    strings_destroy(&arguments);
    return error;
}

static void
read_output(void *aux, int fd, uint32_t events UNUSED)
{
    struct exec_plugin *plugin = aux;
    char block[4096];
    ssize_t size;
    while ((size = read(fd, block, sizeof block)) > 0 &&
           plugin->child.output.length <= MAX_OUTPUT_SIZE) {
        buf_add(&plugin->child.output, block, (size_t) size);
    }
    if (size >= 0 || errno != EAGAIN) {
        child_process_close_pipe(&plugin->child);
    }
}

static const char *
check_credential(const struct access *access, const cJSON *credential)
{
    if (!str_equal(json_string(credential, "kind"), "ExecCredential")) {
        return "it did not print an ExecCredential in JSON";
    }
    if (!str_equal(json_string(credential, "apiVersion"),
                   json_string(access->exec, "apiVersion"))) {
        return "its apiVersion is not the one in the kubeconfig";
    }
    const char *token = str_or(json_string(credential, "status.token"), "");
    bool has_certificate = *str_or(json_string(credential, "status.clientCertificateData"), "");
    bool has_key = *str_or(json_string(credential, "status.clientKeyData"), "");
    if (has_certificate != has_key || (!*token && !has_key)) {
        return "it gave neither a token nor a certificate with its key";
    }
    return access_fits_header(token) ? NULL : "its token is not one line";
}

static void
report(struct exec_plugin *plugin)
{
    cJSON *credential = json_parse(plugin->child.output.data, plugin->child.output.length, NULL);
    const char *problem = plugin->child.problem ? plugin->child.problem
                                                : check_credential(plugin->access, credential);
    char *error = problem ? xasprintf("credential plugin %s: %s",
                                      json_string(plugin->access->exec, "command"), problem)
                          : NULL;
    plugin->done(plugin->aux, error ? NULL : json_get(credential, "status"), error);
    free(error);
    json_free(credential);
}

static void
poll_exit(struct timer *timer)
{
    struct exec_plugin *plugin = CONTAINER_OF(timer, struct exec_plugin, timer);
    struct child_process *child = &plugin->child;
    bool has_ended = child_process_reap(child);
    if (child->pipe >= 0) {
        read_output(plugin, child->pipe, 0);
    }
    if (child->output.length > MAX_OUTPUT_SIZE) {
        free(child->problem); /* Perhaps SIGPIPE, because read_output() closed the pipe. */
        child->problem = xstrdup("it printed more than 1 MiB");
    } else if (!has_ended && clock_monotonic() < plugin->deadline) {
        timer_start(child->loop, timer, POLL_INTERVAL);
        return;
    } else if (!has_ended) {
        child->problem = xasprintf("it ran for over %s", usec_format_duration(TIME_LIMIT).text);
    }
    report(plugin);
}

/* Returns NULL or a message. */
static char *
launch(struct exec_plugin *plugin)
{
    const cJSON *exec = plugin->access->exec;
    const char *mode = json_string(exec, "interactiveMode");
    bool interactive = !str_equal(mode, "Never") && isatty(STDIN_FILENO);
    if (!interactive && str_equal(mode, "Always")) {
        return xstrdup("it needs a terminal, and standard input is not one");
    }
    int output = child_process_prepare(&plugin->child, read_output, plugin);
    if (output < 0) {
        return xstrdup(strerror(errno));
    }
    pid_t pid;
    int error = spawn(plugin->access, interactive, output, &pid);
    close(output);
    if (error) {
        const char *hint = error == ENOENT ? json_string(exec, "installHint") : NULL;
        return xasprintf("%s%s%s", strerror(error), hint ? ". " : "", str_or(hint, ""));
    }
    plugin->child.pid = pid;
    return NULL;
}

struct exec_plugin *
exec_plugin_start(struct loop *loop, const struct access *access, exec_plugin_done_fn *done,
                  void *aux)
{
    struct exec_plugin *plugin = xmalloc(sizeof *plugin);
    *plugin = (struct exec_plugin){
        .access = access,
        .done = done,
        .aux = aux,
        .child = {loop, .pipe = -1},
        .deadline = clock_monotonic() + TIME_LIMIT,
        .timer.fire = poll_exit,
    };
    plugin->child.problem = launch(plugin);
    timer_start(loop, &plugin->timer, POLL_INTERVAL);
    return plugin;
}

void
exec_plugin_destroy(struct exec_plugin *plugin)
{
    if (plugin) {
        timer_cancel(plugin->child.loop, &plugin->timer);
        child_process_destroy(&plugin->child);
        free(plugin);
    }
}
