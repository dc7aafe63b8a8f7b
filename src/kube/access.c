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
load_pod_account(struct access *access, const char *directory)
{
    const char *host = str_nonempty(getenv("KUBERNETES_SERVICE_HOST"));
    const char *port = str_nonempty(getenv("KUBERNETES_SERVICE_PORT"));
    char *token = xasprintf("%s/token", directory);
    if (!host || !port || (euidaccess(token, F_OK) && errno == ENOENT)) {
        free(token);
        return false;
    }
    bool bare_ipv6 = strchr(host, ':') && host[0] != '[';
    access->server = xasprintf(bare_ipv6 ? "https://[%s]:%s" : "https://%s:%s", host, port);
    access->materials[MATERIAL_TOKEN].path = token;
    access->materials[MATERIAL_CA].path = xasprintf("%s/ca.crt", directory);

    char *path = xasprintf("%s/namespace", directory), *error = NULL;
    access->namespace = read_trimmed(path, &error);
    free(error);
    free(path);
    return true;
}

/* Files that do not exist are skipped, as kubectl does. */
static char *
load_path_list(struct access *access, const char *list, const char *context)
{
    char *copy = xstrdup(list), *rest = copy;
    VEC(const char *) paths = {0};
    for (char *path; (path = strsep(&rest, ":"));) {
        if (*path && (!euidaccess(path, F_OK) || errno != ENOENT)) {
            VEC_PUSH(&paths, path);
        }
    }
    char *error = paths.n ? kubeconfig_load(paths.items, paths.n, context, access)
                          : xasprintf("KUBECONFIG names no file that exists: %s", list);
    VEC_DESTROY(&paths);
    free(copy);
    return error;
}

static char *
load_from_home(struct access *access, const char *context)
{
    const char *home = str_nonempty(getenv("HOME"));
    char *path = home ? xasprintf("%s/.kube/config", home) : NULL;
    char *error = path && !euidaccess(path, F_OK)
                      ? kubeconfig_load((const char *[]){path}, 1, context, access)
                      : xstrdup("no cluster to talk to: give --kubeconfig, set KUBECONFIG, create "
                                "~/.kube/config, or run in a pod with a service account token");
    free(path);
    return error;
}

char *
access_load(struct access *access, const char *kubeconfig, const char *context,
            const char *pod_directory)
{
    char *error = NULL;
    const char *list = str_nonempty(getenv("KUBECONFIG"));
    if (kubeconfig) {
        error = kubeconfig_load(&kubeconfig, 1, context, access);
    } else if (list) {
        error = load_path_list(access, list, context);
    } else if (context || !load_pod_account(access, pod_directory)) {
        error = load_from_home(access, context);
    }
    bool changed;
    for (enum material_kind kind = 0; !error && kind < MATERIAL_N_KINDS; kind++) {
        error = access_reread(access, kind, &changed);
    }
    return error;
}
