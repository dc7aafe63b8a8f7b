/* usher run: its flags.  daemon.c does the rest. */
#include <strings.h>

#include "cli/command/command.h"
#include "daemon.h"
#include "usher/base/log.h"

enum {
    FLAG_KUBECONFIG,
    FLAG_CONFIG,
    FLAG_FEATURE_GATES,
    FLAG_LOG_LEVEL,
    FLAG_SHADOW,
    FLAG_SHUTDOWN_DELAY,
    FLAG_ZAP_LOG_LEVEL,
    FIRST_IGNORED_FLAG,
};

static const struct flag flags[] = {
    [FLAG_KUBECONFIG] = {"kubeconfig", "FILE",
                         "Default: $KUBECONFIG, the pod's account, or ~/.kube/config", false},
    [FLAG_CONFIG] = {"config", "FILE", "A Configuration, in Kueue's format", false},
    [FLAG_FEATURE_GATES] = {"feature-gates", "LIST", "Like PartialAdmission=false,Other=true",
                            true},
    [FLAG_LOG_LEVEL] = {"log-level", "LEVEL", "debug, info (the default), warn or error", false},
    [FLAG_SHADOW] = {"shadow", NULL, "Write nothing; log where Kueue decides otherwise", false},
    [FLAG_SHUTDOWN_DELAY] = {"shutdown-delay", "DURATION",
                             "How long to answer webhooks after SIGTERM. Default: 0s", false},

    /* Kueue's flags, so that its Deployment's arguments work. */
    [FLAG_ZAP_LOG_LEVEL] = {.name = "zap-log-level", .argument = "LEVEL"},
    [FIRST_IGNORED_FLAG] = {.name = "zap-devel"},
    {.name = "zap-encoder", .argument = "NAME"},
    {.name = "zap-stacktrace-level", .argument = "LEVEL"},
    {.name = "zap-time-encoding", .argument = "NAME"},
};

/* Kueue's manifests set the verbosity 2, so verbosities up to 2 map to "info". */
static const char *
level_from_zap(const char *level)
{
    int64_t verbosity;
    if (str_to_int64(level, &verbosity)) {
        return verbosity > 2 ? "debug" : "info";
    }
    return strcasecmp(level, "panic") ? level : "error";
}

static void
log_ignored(const char *const *values, const struct config *config)
{
    for (size_t i = FIRST_IGNORED_FLAG; i < ARRAY_SIZE(flags); i++) {
        if (values[i]) {
            LOG_WARN("ignoring a flag that Usher does not implement", "flag", flags[i].name);
        }
    }
    VEC_FOR_EACH (warning, &config->warnings) {
        /* The rate limit is per log_site, so a new site for each warning lets all through. */
        if (log_is_enabled(LOG_LEVEL_WARN)) {
            log_write(&(struct log_site){0}, LOG_LEVEL_WARN, "ignoring a setting", "detail",
                      *warning, NULL);
        }
    }
}

static int
run(const struct command *command, const char *const *values)
{
    const char *zap_level = str_or(values[FLAG_ZAP_LOG_LEVEL], "info");
    const char *level = str_or(values[FLAG_LOG_LEVEL], level_from_zap(zap_level));
    if (!log_set_level(level)) {
        return command_misused(command, "unknown log level", level, NULL);
    }
    /* As in Kueue, an empty value such as --config="" means no file. */
    struct daemon_options options = {
        .kubeconfig = str_nonempty(values[FLAG_KUBECONFIG]),
        .shadow = values[FLAG_SHADOW] != NULL,
    };
    const char *delay = str_or(values[FLAG_SHUTDOWN_DELAY], "0s");
    if (!usec_parse_duration(delay, &options.shutdown_delay) || options.shutdown_delay < 0 ||
        options.shutdown_delay > USEC_HOUR) {
        return command_misused(command, "--shutdown-delay is a duration from 0s to 1h, not", delay,
                               NULL);
    }
    char *error = NULL;
    const struct config *config =
        config_load(str_nonempty(values[FLAG_CONFIG]), values[FLAG_FEATURE_GATES], &error);
    if (!config) {
        return command_fail(error);
    }
    log_ignored(values, config);
    int status = daemon_run(config, &options);
    rc_unref(config);
    return status;
}

const struct command run_command = {
    .name = "run",
    .summary = "Manage a cluster's queues, until SIGTERM or SIGINT",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = run,
};
