/* remote.h: blocking calls to the API server, with the user's own credentials. */
#pragma once

#include "command.h"
#include "usher/kube/client.h"

/* The first flags of each command that talks to a cluster. */
enum {
    FLAG_KUBECONFIG,
    FLAG_CONTEXT,
    FLAG_NAMESPACE,
    FLAG_REQUEST_TIMEOUT,
    FLAG_IMPERSONATED_GROUPS,
    FLAG_INSECURE,
    FLAG_FIRST_FIELD, /* From here on, each overrides the kubeconfig's string of its own name. */
    FLAG_FIRST_IGNORED = FLAG_FIRST_FIELD + 12, /* Usher neither caches nor compresses. */
    N_REMOTE_FLAGS = FLAG_FIRST_IGNORED + 2,
};

/* clang-format off */
#define REMOTE_FLAGS REMOTE_FLAGS_WITH("Default: the context's")
#define REMOTE_FLAGS_WITH(namespace_help)                                                          \
    {"kubeconfig", "FILE", "Default: $KUBECONFIG, or ~/.kube/config", false},                      \
    {"context", "CONTEXT", "Default: the kubeconfig's current one", false},                        \
    {"namespace", "NAMESPACE", namespace_help, false},                                             \
    {"request-timeout", "DURATION", "How long to wait for an answer. Default: 30s", false},        \
    {"as-group", "GROUP...", NULL, true},                                                          \
    {"insecure-skip-tls-verify", NULL, NULL, false},                                               \
    {"as", "USER", NULL, false},                                                                   \
    {"as-uid", "UID", NULL, false},                                                                \
    {"certificate-authority", "FILE", NULL, false},                                                \
    {"client-certificate", "FILE", NULL, false},                                                   \
    {"client-key", "FILE", NULL, false},                                                           \
    {"cluster", "NAME", NULL, false},                                                              \
    {"password", "PASSWORD", NULL, false},                                                         \
    {"server", "URL", NULL, false},                                                                \
    {"tls-server-name", "NAME", NULL, false},                                                      \
    {"token", "TOKEN", NULL, false},                                                               \
    {"user", "NAME", NULL, false},                                                                 \
    {"username", "NAME", NULL, false},                                                             \
    {"cache-dir", "FILE", NULL, false},                                                            \
    {"disable-compression", NULL, NULL, false}
/* clang-format on */

struct remote {
    const struct command *command; /* Set by remote_run(). */
    struct kube_client *client;
    const char *namespace;
    usec_t timeout; /* 0 for the client's default. */

    /* Of the last call. */
    int status;  /* 0 if no reply came. */
    char *error; /* NULL if the call succeeded. */
};

/* Connects as the flags in 'values' say, and returns the exit status of 'command->run_remote'. */
int remote_run(const struct command *command, const char *const *values);

/* Connecting and disconnecting by hand.  These print nothing.  Close 'remote' even if opening
 * fails. */
bool remote_open(struct remote *remote, const char *const *values) MUST_USE;
void remote_close(struct remote *remote);

/* Returns the reply, which the caller frees, or NULL.  Retries for a few seconds while the server
 * answers 429.  'body' may be NULL. */
cJSON *remote_call(struct remote *remote, enum kube_verb verb, const char *path, const cJSON *body);

/* Like remote_call() for a GET of a list of any length.  'item' gets the JSON text of each of its
 * "items", which the reply then lacks, and must make no call. */
typedef void remote_item_fn(void *aux, const char *text);
cJSON *remote_stream(struct remote *remote, const char *path, bool metadata_only,
                     remote_item_fn *item, void *aux);

/* Visits each object of a kind, in 'namespace' unless that is NULL.  Returns false if a page could
 * not be read.  'visit' may make calls of its own. */
typedef void remote_visit_fn(void *aux, const cJSON *object);
bool remote_list(struct remote *remote, const struct kube_resource *resource, const char *namespace,
                 remote_visit_fn *visit, void *aux);

/* For a command that reads objects itself.  Returns false, with an error that has the nearest name
 * that the user may list, if the API server says that the namespace of 'remote' does not exist. */
bool remote_check_namespace(struct remote *remote) MUST_USE;

/* Replaces 'remote->error', which may be one of the arguments. */
void remote_set_error(struct remote *remote, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints the error, and returns the exit status. */
int remote_fail(const struct remote *remote);

void remote_sleep(struct remote *remote, usec_t duration);
