#include "kubeconfig.h"

#include <string.h>
#include <unistd.h>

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
    const cJSON *overrides; /* These come before 'json'. */
    char **error;           /* Where the first mistake goes. */
};

static const cJSON *
get_field(const struct kubeconfig_entry *entry, const char *field)
{
    return json_get(json_get(entry->overrides, field) ? entry->overrides : entry->json, field);
}

static void PRINTF_LIKE(3, 4)
    fail_field(const struct kubeconfig_entry *entry, const char *field, const char *format, ...)
{
    if (!*entry->error) {
        char *message = FORMAT_VARARGS(format);
        const cJSON *value = json_get(entry->json, field);
        int line = yaml_line(value ? value : entry->json);
        *entry->error = !entry->name || json_get(entry->overrides, field)
                            ? xasprintf("--%s %s", field, message)
                            : xasprintf("%s:%d: %s \"%s\": %s %s", entry->path, MAX(line, 1),
                                        entry->kind, entry->name, field, message);
        free(message);
    }
}

/* An empty string is the same as none. */
static const char *
get_string(const struct kubeconfig_entry *entry, const char *field)
{
    const cJSON *value = get_field(entry, field);
    if (value && !json_is_string(value)) {
        fail_field(entry, field, "must be a string");
    }
    return str_nonempty(json_string(value, ""));
}

static bool
get_bool(const struct kubeconfig_entry *entry, const char *field)
{
    const cJSON *value = get_field(entry, field);
    if (value && !json_is_bool(value)) {
        fail_field(entry, field, "must be true or false");
    }
    return json_bool(value, "", false);
}

/* A list of strings or, if 'member' is not "", of objects with that string. */
static const cJSON *
get_list(const struct kubeconfig_entry *entry, const char *field, const char *member)
{
    const cJSON *list = get_field(entry, field);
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
        material->path = json_get(entry->overrides, field) ? xstrdup(path) : resolve(entry, path);
    }
    free(data_field);
    return data || path;
}

static bool
needs_tls(const struct access *access)
{
    bool has_material = false;
    for (int kind = 0; kind < MATERIAL_N_KINDS; kind++) {
        has_material |= access->materials[kind].text || access->materials[kind].path;
    }
    return has_material || access->insecure || access->basic || access->exec || access->oidc;
}

/* Call this last: a server without a scheme gets the one that the rest of 'access' implies. */
static void
read_server(const struct kubeconfig_entry *cluster, struct access *access)
{
    const char *server = get_string(cluster, "server");
    if (!server) {
        fail_field(cluster, "server", "is missing");
        return;
    }
    const char *scheme = strstr(server, "://") ? "" : needs_tls(access) ? "https://" : "http://";
    access->server = xasprintf("%s%s", scheme, server);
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
        json_add(description, fields[i], json_copy(get_field(cluster, fields[i])));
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
    if (access->headers.n && !get_string(user, "as")) {
        fail_field(user, "as", "is needed to impersonate a group or a UID");
    }
    const cJSON *extra = get_field(user, "as-user-extra");
    bool valid = !extra || json_is_object(extra);
    JSON_FOR_EACH (values, valid ? extra : NULL) {
        struct buf name = {0};
        buf_add_string(&name, "Impersonate-Extra-");
        kube_escape(&name, values->string);
        valid = valid && (json_is_array(values) || json_is_null(values));
        JSON_FOR_EACH (value, values) {
            valid = valid && json_is_string(value);
            add_header(user, "as-user-extra", name.data, json_string(value, ""), access);
        }
        buf_destroy(&name);
    }
    if (!valid) {
        fail_field(user, "as-user-extra", "must be a map of lists of strings");
    }
}

static void
read_auth_provider(const struct kubeconfig_entry *user, struct access *access)
{
    if (!str_equal(get_string(user, "auth-provider.name"), "oidc")) {
        fail_field(user, "auth-provider.name",
                   "must be oidc: as in kubectl, any other provider needs an exec plugin");
    }
    if (get_field(user, "exec")) {
        fail_field(user, "auth-provider", "and exec cannot both be set");
    }
    for (const char *const *field =
             STRINGS("auth-provider.config.idp-issuer-url", "auth-provider.config.client-id");
         *field; field++) {
        if (!get_string(user, *field)) {
            fail_field(user, *field, "is missing");
        }
    }
    access->oidc = json_copy(get_field(user, "auth-provider.config"));
    access->oidc_path = xstrdup(user->path);
    access->oidc_user = xstrdup(user->name);
}

/* Reads a token, or a user name and password.  Returns whether there is either. */
static bool
read_authorization(const struct kubeconfig_entry *user, struct access *access)
{
    const char *token = get_string(user, "token"), *token_file = get_string(user, "tokenFile");
    char *path = token_file ? resolve(user, token_file) : NULL;
    if (path && (!token || !euidaccess(path, R_OK))) {
        access->materials[MATERIAL_TOKEN].path = xstrdup(path);
    } else if (token && !access_fits_header(token)) {
        fail_field(user, "token", "must be one line");
    } else if (token) {
        access->materials[MATERIAL_TOKEN].text = xstrdup(token);
    }
    free(path);

    const char *name = get_string(user, "username"), *password = get_string(user, "password");
    if (name && (token || token_file)) {
        fail_field(user, "username", "and a token cannot both be set");
    } else if (name) {
        char *pair = xasprintf("%s:%s", name, str_or(password, ""));
        access->basic = base64_encode(pair, strlen(pair));
        free(pair);
    }
    return token || token_file || name;
}

static void
read_user(const struct kubeconfig_entry *user, const struct kubeconfig_entry *cluster,
          struct access *access)
{
    bool has_authorization = read_authorization(user, access);
    bool has_certificate =
        read_pem(user, "client-certificate", &access->materials[MATERIAL_CERTIFICATE]);
    if (has_certificate && !read_pem(user, "client-key", &access->materials[MATERIAL_KEY])) {
        fail_field(user, "client-certificate", "and client-key must be set together");
    }

    /* Credentials that are spelled out take the place of those to be fetched, as in kubectl. */
    if (get_field(user, "auth-provider") && !has_authorization) {
        read_auth_provider(user, access);
    } else if (get_field(user, "exec") && !has_authorization && !has_certificate) {
        read_exec(user, cluster, access);
    }
    read_impersonation(user, access);
}

/* The files, and what applies to each entry in them. */
struct kubeconfig_reader {
    file_vec files;
    cJSON *overrides;
    const cJSON *unnamed; /* The fields of an entry that nothing names, or NULL. */
    char *error;
};

/* If no file has such an entry, returns an empty one, and fails if it is 'required'. */
static struct kubeconfig_entry
find_entry(struct kubeconfig_reader *reader, const char *kind, const char *name, bool required)
{
    struct kubeconfig_entry entry = {
        .path = "",
        .kind = kind,
        .json = name ? NULL : reader->unnamed,
        .overrides = reader->overrides,
        .error = &reader->error,
    };
    char *plural = xasprintf("%ss", kind);
    struct buf searched = {0};
    VEC_FOR_EACH (file, &reader->files) {
        const cJSON *item = name ? json_find(json_member(file->json, plural), "name", name) : NULL;
        if (item && !entry.name) {
            entry.name = name;
            entry.path = file->path;
            entry.json = json_member(item, kind);
        }
        buf_separate(&searched, ", ");
        buf_add_string(&searched, file->path);
    }
    if (name && !entry.name && required && !reader->error) {
        reader->error = xasprintf("%s: there is no %s \"%s\"",
                                  str_or(searched.data, "no kubeconfig was found"), kind, name);
    }
    buf_destroy(&searched);
    free(plural);
    return entry;
}

/* A copy of 'given' that also empties the fields which those in it replace. */
static cJSON *
complete_overrides(const cJSON *given)
{
    static const char *const replaces[][2] = {
        {"server", "tls-server-name"},
        {"certificate-authority", "certificate-authority-data"},
        {"insecure-skip-tls-verify", "certificate-authority"},
        {"insecure-skip-tls-verify", "certificate-authority-data"},
        {"client-certificate", "client-certificate-data"},
        {"client-key", "client-key-data"},
        {"token", "tokenFile"},
    };
    cJSON *overrides = json_copy(given);
    for (size_t i = 0; i < ARRAY_SIZE(replaces); i++) {
        if (json_get(given, replaces[i][0]) && !json_member(overrides, replaces[i][1])) {
            json_add_string(overrides, replaces[i][1], "");
        }
    }
    if (json_get(given, "certificate-authority") && !json_get(given, "insecure-skip-tls-verify")) {
        json_add_bool(overrides, "insecure-skip-tls-verify", false);
    }
    return overrides;
}

/* 'name' may be NULL. */
static void
read_context(struct kubeconfig_reader *reader, const char *name, struct access *access)
{
    struct kubeconfig_entry context = find_entry(reader, "context", name, true);
    const char *cluster_name = get_string(&context, "cluster");
    bool server_given = json_get(reader->overrides, "server");
    if (name && !cluster_name && !server_given) {
        fail_field(&context, "cluster", "is missing");
    }
    access->namespace = str_copy_nonempty(get_string(&context, "namespace"));

    struct kubeconfig_entry cluster = find_entry(
        reader, "cluster", cluster_name, !server_given || json_get(reader->overrides, "cluster"));
    read_cluster(&cluster, access);

    /* A context's user need not exist if flags give the credentials, or if none would be sent. */
    bool user_required = json_get(reader->overrides, "user") ||
                         !(str_has_prefix(str_or(get_string(&cluster, "server"), ""), "http:") ||
                           json_get(reader->overrides, "token") ||
                           json_get(reader->overrides, "client-certificate") ||
                           json_get(reader->overrides, "username"));
    struct kubeconfig_entry user =
        find_entry(reader, "user", get_string(&context, "user"), user_required);
    read_user(&user, &cluster, access);
    read_server(&cluster, access);
}

char *
kubeconfig_load(const struct kubeconfig_sources *sources, struct access *access)
{
    struct kubeconfig_reader reader = {.overrides = complete_overrides(sources->overrides)};
    const char *context = str_nonempty(sources->context);
    for (size_t i = 0; i < sources->paths.n && !reader.error; i++) {
        const char *path = sources->paths.items[i];
        cJSON *documents = yaml_load_file_leniently(path, &reader.error);
        const cJSON *json = json_first(documents);
        VEC_PUSH(&reader.files, (struct kubeconfig_file){path, documents, json});
        context = str_or(context, str_nonempty(json_string(json, "current-context")));
    }

    bool has_cluster =
        context || json_get(reader.overrides, "server") || json_get(reader.overrides, "cluster");
    reader.unnamed = has_cluster ? NULL : sources->fallback;
    if (!reader.error && !has_cluster && !sources->fallback) {
        reader.error = xasprintf("%s: current-context is not set, and no context was named",
                                 sources->paths.items[0]);
    } else if (!reader.error) {
        read_context(&reader, context, access);
    }
    if (!access->namespace) {
        access->namespace = str_copy_nonempty(json_string(sources->fallback, "namespace"));
    }

    VEC_FOR_EACH (file, &reader.files) {
        json_free(file->documents);
    }
    VEC_DESTROY(&reader.files);
    json_free(reader.overrides);
    return reader.error;
}
