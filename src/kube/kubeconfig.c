#include "kubeconfig.h"

#include <string.h>

#include "usher/base/base64.h"
#include "usher/base/yaml.h"

#define EXEC_GROUP "client.authentication.k8s.io"

struct kubeconfig_file {
    const char *path;
    cJSON *documents;
    const cJSON *json; /* The first document. */
};

typedef VEC(struct kubeconfig_file) file_vec;

/* A cluster, a user or a context. */
struct kubeconfig_entry {
    const char *path, *kind, *name;
    const cJSON *json;
    char **error; /* Where the first mistake goes. */
};

static void PRINTF_LIKE(3, 4)
    fail_field(const struct kubeconfig_entry *entry, const char *field, const char *format, ...)
{
    if (!*entry->error) {
        char *message = FORMAT_VARARGS(format);
        const cJSON *value = json_get(entry->json, field);
        int line = yaml_line(value ? value : entry->json);
        *entry->error = xasprintf("%s:%d: %s \"%s\": %s %s", entry->path, MAX(line, 1), entry->kind,
                                  entry->name, field, message);
        free(message);
    }
}

/* An empty string is the same as none. */
static const char *
get_string(const struct kubeconfig_entry *entry, const char *field)
{
    const cJSON *value = json_get(entry->json, field);
    if (value && !json_is_string(value)) {
        fail_field(entry, field, "must be a string");
    }
    return str_nonempty(json_string(value, ""));
}

static bool
get_bool(const struct kubeconfig_entry *entry, const char *field)
{
    const cJSON *value = json_get(entry->json, field);
    if (value && !json_is_bool(value)) {
        fail_field(entry, field, "must be true or false");
    }
    return json_bool(value, "", false);
}

/* A list of strings or, if 'member' is not "", of objects with that string. */
static const cJSON *
get_list(const struct kubeconfig_entry *entry, const char *field, const char *member)
{
    const cJSON *list = json_get(entry->json, field);
    bool valid = !list || json_is_array(list);
    JSON_FOR_EACH (item, list) {
        valid = valid && json_string(item, member);
    }
    if (!valid) {
        fail_field(entry, field, "must be a list of %s%s", *member ? "entries with a " : "strings",
                   *member ? member : "");
    }
    return valid ? list : NULL;
}

/* Relative paths start at the directory of the file that holds them. */
static char *
resolve(const struct kubeconfig_entry *entry, const char *path)
{
    const char *slash = strrchr(entry->path, '/');
    return path[0] == '/' || !slash
               ? xstrdup(path)
               : xasprintf("%.*s/%s", (int) (slash - entry->path), entry->path, path);
}

/* Reads 'field', which names a file, or "<field>-data", which holds the contents. */
static bool
read_pem(const struct kubeconfig_entry *entry, const char *field, struct material *material)
{
    char *data_field = xasprintf("%s-data", field);
    const char *data = get_string(entry, data_field), *path = get_string(entry, field);
    if (data && path) {
        fail_field(entry, field, "and %s cannot both be set", data_field);
    } else if (data) {
        material->text = base64_decode(data, NULL);
        if (!material->text || !strstr(material->text, "-----BEGIN ")) {
            fail_field(entry, data_field, "must be PEM text in base64");
        }
    } else if (path) {
        material->path = resolve(entry, path);
    }
    free(data_field);
    return data || path;
}

static void
read_server(const struct kubeconfig_entry *cluster, struct access *access)
{
    const char *server = get_string(cluster, "server");
    if (!server) {
        fail_field(cluster, "server", "is missing");
        return;
    }
    access->server = xasprintf("%s%s", strstr(server, "://") ? "" : "https://", server);
    if (!str_has_prefix(access->server, "https://") && !str_has_prefix(access->server, "http://")) {
        fail_field(cluster, "server", "must be an https or http URL");
    }
    for (size_t n = strlen(access->server); n && access->server[n - 1] == '/'; n--) {
        access->server[n - 1] = '\0';
    }
}

static void
read_cluster(const struct kubeconfig_entry *cluster, struct access *access)
{
    read_server(cluster, access);
    access->server_name = str_copy_nonempty(get_string(cluster, "tls-server-name"));
    access->insecure = get_bool(cluster, "insecure-skip-tls-verify");
    bool has_ca = read_pem(cluster, "certificate-authority", &access->materials[MATERIAL_CA]);
    if (has_ca && access->insecure) {
        fail_field(cluster, "insecure-skip-tls-verify",
                   "and a certificate authority cannot both be set");
    }
    const char *proxy = access->proxy = str_copy_nonempty(get_string(cluster, "proxy-url"));
    if (proxy && !str_has_prefix(proxy, "http://") && !str_has_prefix(proxy, "https://") &&
        !str_has_prefix(proxy, "socks5://")) {
        fail_field(cluster, "proxy-url", "must be an http, https or socks5 URL");
    }
}

static cJSON *
describe_for_plugin(const struct kubeconfig_entry *cluster)
{
    static const char *const fields[] = {"server", "tls-server-name", "insecure-skip-tls-verify",
                                         "proxy-url", "disable-compression"};
    cJSON *description = json_new_object();
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        json_add(description, fields[i], json_copy(json_get(cluster->json, fields[i])));
    }
    JSON_FOR_EACH (extension, json_get(cluster->json, "extensions")) {
        if (str_equal(json_string(extension, "name"), EXEC_GROUP "/exec")) {
            json_set(description, "config", json_copy(json_get(extension, "extension")));
        }
    }
    return description;
}

static void
read_exec(const struct kubeconfig_entry *user, const struct kubeconfig_entry *cluster,
          struct access *access)
{
    const char *command = get_string(user, "exec.command");
    if (!command) {
        fail_field(user, "exec.command", "is missing");
        return;
    }
    const char *version = get_string(user, "exec.apiVersion");
    if (!str_equal(version, EXEC_GROUP "/v1") && !str_equal(version, EXEC_GROUP "/v1beta1")) {
        fail_field(user, "exec.apiVersion", "must be " EXEC_GROUP "/v1 or v1beta1");
    }
    const char *mode = str_or(get_string(user, "exec.interactiveMode"), "IfAvailable");
    if (!str_equal(mode, "Never") && !str_equal(mode, "IfAvailable") &&
        !str_equal(mode, "Always")) {
        fail_field(user, "exec.interactiveMode", "must be Never, IfAvailable or Always");
    }
    get_list(user, "exec.args", "");
    get_list(user, "exec.env", "name");

    access->exec = json_copy(json_get(user->json, "exec"));
    if (strchr(command, '/')) {
        char *path = resolve(user, command);
        json_set_string(access->exec, "command", path);
        free(path);
    }
    if (get_bool(user, "exec.provideClusterInfo")) {
        access->exec_cluster = describe_for_plugin(cluster);
    }
}

static void
add_header(const struct kubeconfig_entry *user, const char *field, const char *name,
           const char *value, struct access *access)
{
    if (value && !access_fits_header(value)) {
        fail_field(user, field, "must be one line");
    } else if (value) {
        VEC_PUSH(&access->headers, xasprintf("%s: %s", name, value));
    }
}

static void
read_impersonation(const struct kubeconfig_entry *user, struct access *access)
{
    add_header(user, "as", "Impersonate-User", get_string(user, "as"), access);
    add_header(user, "as-uid", "Impersonate-Uid", get_string(user, "as-uid"), access);
    JSON_FOR_EACH (group, get_list(user, "as-groups", "")) {
        add_header(user, "as-groups", "Impersonate-Group", json_string(group, ""), access);
    }
    if (json_first(json_get(user->json, "as-user-extra"))) {
        fail_field(user, "as-user-extra", "is not supported");
    }
}

static void
read_user(const struct kubeconfig_entry *user, const struct kubeconfig_entry *cluster,
          struct access *access)
{
    if (json_get(user->json, "auth-provider")) {
        fail_field(user, "auth-provider", "is not supported: use an exec plugin");
    }
    if (get_string(user, "username") || get_string(user, "password")) {
        fail_field(user, "username", "and password are not supported: use a token");
    }

    const char *token = get_string(user, "token"), *token_file = get_string(user, "tokenFile");
    if (token_file) {
        access->materials[MATERIAL_TOKEN].path = resolve(user, token_file);
    } else if (token && !access_fits_header(token)) {
        fail_field(user, "token", "must be one line");
    } else if (token) {
        access->materials[MATERIAL_TOKEN].text = xstrdup(token);
    }

    bool has_certificate =
        read_pem(user, "client-certificate", &access->materials[MATERIAL_CERTIFICATE]);
    if (has_certificate != read_pem(user, "client-key", &access->materials[MATERIAL_KEY])) {
        fail_field(user, "client-certificate", "and client-key must be set together");
    }

    /* Credentials that are spelled out take the place of a plugin's, as in kubectl. */
    if (json_get(user->json, "exec") && !token && !token_file && !has_certificate) {
        read_exec(user, cluster, access);
    }
    read_impersonation(user, access);
}

/* If there is no such entry, sets '*error' and returns an empty entry. */
static struct kubeconfig_entry
find_entry(const file_vec *files, const char *kind, const char *name, char **error)
{
    bool found = false;
    struct kubeconfig_entry entry = {.path = "", .kind = kind, .name = name, .error = error};
    char *plural = xasprintf("%ss", kind);
    struct buf searched = {0};
    VEC_FOR_EACH (file, files) {
        const cJSON *item = json_find(json_member(file->json, plural), "name", name);
        if (item && !found) {
            found = true;
            entry.path = file->path;
            entry.json = json_member(item, kind);
        }
        buf_separate(&searched, ", ");
        buf_add_string(&searched, file->path);
    }
    if (!found && !*error) {
        *error = xasprintf("%s: there is no %s \"%s\"", buf_string(&searched), kind, name);
    }
    buf_destroy(&searched);
    free(plural);
    return entry;
}

static char *
read_context(const file_vec *files, const char *name, struct access *access)
{
    char *error = NULL;
    struct kubeconfig_entry context = find_entry(files, "context", name, &error);
    const char *cluster_name = get_string(&context, "cluster");
    if (!cluster_name) {
        fail_field(&context, "cluster", "is missing");
        return error;
    }
    access->namespace = str_copy_nonempty(get_string(&context, "namespace"));

    struct kubeconfig_entry cluster = find_entry(files, "cluster", cluster_name, &error);
    read_cluster(&cluster, access);
    const char *user_name = get_string(&context, "user");
    if (user_name) {
        struct kubeconfig_entry user = find_entry(files, "user", user_name, &error);
        read_user(&user, &cluster, access);
    }
    return error;
}

char *
kubeconfig_load(const char *const *paths, size_t n_paths, const char *context,
                struct access *access)
{
    char *error = NULL;
    file_vec files = {0};
    for (size_t i = 0; i < n_paths && !error; i++) {
        cJSON *documents = yaml_load_file(paths[i], &error);
        const cJSON *json = json_first(documents);
        VEC_PUSH(&files, (struct kubeconfig_file){paths[i], documents, json});
        if (!context || !*context) {
            context = json_string(json, "current-context");
        }
    }
    if (!error) {
        error =
            context && *context
                ? read_context(&files, context, access)
                : xasprintf("%s: current-context is not set, and no context was named", paths[0]);
    }
    VEC_FOR_EACH (file, &files) {
        json_free(file->documents);
    }
    VEC_DESTROY(&files);
    return error;
}
