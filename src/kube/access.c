#include "access.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "kubeconfig.h"

#define MAX_FILE_MIB 4

void
access_destroy(struct access *access)
{
    free(access->server);
    free(access->server_name);
    free(access->proxy);
    free(access->namespace);
    for (int kind = 0; kind < MATERIAL_N_KINDS; kind++) {
        free(access->materials[kind].text);
        free(access->materials[kind].path);
    }
    VEC_DESTROY_WITH(&access->headers, free);
    json_free(access->exec);
    json_free(access->exec_cluster);
    json_free(access->oidc);
    free(access->oidc_path);
    free(access->oidc_user);
    free(access->basic);
    *access = (struct access){0};
}

bool
access_fits_header(const char *text)
{
    while (*text && !iscntrl((unsigned char) *text)) {
        text++;
    }
    return !*text;
}

/* A copy without a byte order mark or surrounding space. */
static char *
trimmed(const char *text)
{
    text += str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0;
    text += strspn(text, " \t\r\n");
    size_t length = strlen(text);
    while (length && isspace((unsigned char) text[length - 1])) {
        length--;
    }
    return xstrndup(text, length);
}

/* On failure returns NULL and a message that the caller frees. */
static char *
read_trimmed(const char *path, char **error)
{
    struct buf all = {0};
    char *text = buf_add_file(&all, path, MAX_FILE_MIB, error) ? trimmed(buf_string(&all)) : NULL;
    buf_destroy(&all);
    return text;
}

char *
access_reread(struct access *access, enum material_kind kind, bool *changed)
{
    struct material *material = &access->materials[kind];
    char *error = NULL;
    char *text = material->path ? read_trimmed(material->path, &error) : NULL;
    if (!text) {
        return error;
    }
    if (!*text) {
        error = xasprintf("%s: the file is empty", material->path);
    } else if (kind == MATERIAL_TOKEN && !access_fits_header(text)) {
        error = xasprintf("%s: a token must be one line", material->path);
    } else if (!str_equal(text, material->text)) {
        free(material->text);
        material->text = xstrdup(text);
        *changed = true;
    }
    free(text);
    return error;
}

static bool
is_missing(const char *path)
{
    return euidaccess(path, F_OK) && errno == ENOENT;
}

/* The fields of a kubeconfig's context, cluster and user that stand for the pod's service account,
 * all in one object.  NULL outside a pod. */
static cJSON *
describe_pod_account(const char *directory)
{
    const char *host = str_nonempty(getenv("KUBERNETES_SERVICE_HOST"));
    const char *port = str_nonempty(getenv("KUBERNETES_SERVICE_PORT"));
    char *token = xasprintf("%s/token", directory);
    if (!host || !port || is_missing(token)) {
        free(token);
        return NULL;
    }
    cJSON *account = json_new_object();
    bool bare_ipv6 = strchr(host, ':') && host[0] != '[';
    json_adopt_string(account, "server",
                      xasprintf(bare_ipv6 ? "https://[%s]:%s" : "https://%s:%s", host, port));
    json_adopt_string(account, "tokenFile", token);
    json_adopt_string(account, "certificate-authority", xasprintf("%s/ca.crt", directory));

    char *path = xasprintf("%s/namespace", directory), *error = NULL;
    json_adopt_string(account, "namespace", read_trimmed(path, &error));
    free(error);
    free(path);
    return account;
}

/* Takes 'path'.  A file that does not exist is skipped, as kubectl does. */
static void
add_if_present(struct kubeconfig_sources *sources, char *path)
{
    if (*path && !is_missing(path)) {
        VEC_PUSH(&sources->paths, path);
    } else {
        free(path);
    }
}

static char *
load_sources(struct access *access, const struct kube_options *options, const cJSON *pod_account)
{
    const char *list = str_nonempty(getenv("KUBECONFIG")), *home = str_nonempty(getenv("HOME"));
    struct kubeconfig_sources sources = {
        .context = options->context,
        .overrides = options->overrides,
        .fallback = options->is_controller && (options->kubeconfig || list) ? NULL : pod_account,
    };
    if (options->kubeconfig) {
        VEC_PUSH(&sources.paths, xstrdup(options->kubeconfig));
    } else if (list) {
        char *copy = xstrdup(list);
        for (char *rest = copy; rest;) {
            add_if_present(&sources, xstrdup(strsep(&rest, ":")));
        }
        free(copy);
    } else if (home && !(options->is_controller && pod_account)) {
        add_if_present(&sources, xasprintf("%s/.kube/config", home));
    }

    char *error;
    if (sources.paths.n || sources.fallback || json_get(options->overrides, "server")) {
        error = kubeconfig_load(&sources, access);
    } else if (list) {
        error = xasprintf("KUBECONFIG names no file that exists: %s", list);
    } else {
        error = xstrdup("no cluster to talk to: give --kubeconfig, set KUBECONFIG, create "
                        "~/.kube/config, or run in a pod with a service account token");
    }
    VEC_DESTROY_WITH(&sources.paths, free);
    return error;
}

char *
access_load(struct access *access, const struct kube_options *options, const char *pod_directory)
{
    cJSON *pod_account = describe_pod_account(pod_directory);
    const char *namespace = str_nonempty(getenv("POD_NAMESPACE"));
    if (pod_account && namespace && !options->is_controller) {
        json_set_string(pod_account, "namespace", namespace);
    }
    char *error = load_sources(access, options, pod_account);
    json_free(pod_account);

    bool changed;
    for (enum material_kind kind = 0; !error && kind < MATERIAL_N_KINDS; kind++) {
        error = access_reread(access, kind, &changed);
    }
    return error;
}
