#include "manifest.h"

#include <string.h>

#include "cli/command/manifest_files.h"
#include "cli/output/term.h"
#include "cli/plugin/view_client.h"
#include "usher/base/yaml.h"

void
manifest_report(const struct manifest *manifest, const char *severity, const char *format, ...)
{
    char *message = FORMAT_VARARGS(format);
    const char *name = str_or(json_string(manifest->json, "metadata.name"),
                              json_string(manifest->json, "metadata.generateName"));
    term_line(stderr, "%s: %s:%d: %s%s%s: %s", severity, manifest->file, yaml_line(manifest->json),
              str_or(json_string(manifest->json, "kind"), "object"), name ? " " : "",
              str_or(name, ""), message);
    free(message);
}

static void
add_documents(atom_t file, const cJSON *documents, manifest_vec *manifests)
{
    JSON_FOR_EACH (json, documents) {
        const char *kind = json_string(json, "kind");
        if (json_is_array(json_get(json, "items")) && (!kind || strstr(kind, "List"))) {
            add_documents(file, json_get(json, "items"), manifests);
        } else {
            VEC_PUSH(manifests, (struct manifest){file, .json = json_copy(json)});
        }
    }
}

char *
manifests_read(void *owner, const char *files, bool recursive, manifest_vec *manifests)
{
    path_vec paths = {0};
    char *error = manifest_files_list(files, recursive, &paths);
    for (size_t i = 0; !error && i < paths.n; i++) {
        bool is_stdin = str_equal(paths.items[i], "-");
        cJSON *documents = yaml_load_file(is_stdin ? "/dev/stdin" : paths.items[i], &error);
        add_documents(rc_atom(owner, is_stdin ? "<stdin>" : paths.items[i]), documents, manifests);
        json_free(documents);
    }
    VEC_DESTROY_WITH(&paths, free);
    return error;
}

const char *
manifest_namespace(const struct manifest *manifest)
{
    return str_nonempty(json_string(manifest->json, "metadata.namespace"));
}

struct buf
manifest_path(const struct manifest *manifest, const char *name)
{
    struct kube_resource resource = {str_or(manifest->group, ""), manifest->version,
                                     views_text(manifest->kind, "resource"), ""};
    struct buf path = {0};
    kube_path(&resource, manifest_namespace(manifest), name, NULL, &path);
    return path;
}

void
manifest_remove_server_fields(cJSON *object)
{
    cJSON *metadata = json_edit(object, "metadata");
    for (const char *const *key =
             STRINGS("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields");
         *key; key++) {
        json_remove(metadata, *key);
    }
    json_remove(json_edit(metadata, "annotations"), LAST_APPLIED);
}
