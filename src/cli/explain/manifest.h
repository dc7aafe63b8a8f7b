/* manifest.h: the objects of the files that -f names. */
#pragma once

#include "usher/base/json.h"
#include "usher/base/rc.h"
#include "usher/base/vec.h"

#define LAST_APPLIED "kubectl.kubernetes.io/last-applied-configuration"

struct manifest {
    atom_t file;
    cJSON *json;
    const cJSON *kind; /* Its item in the view "kinds". */
    atom_t group, version;
};

typedef VEC(struct manifest) manifest_vec;

/* Appends the objects, and those inside a List.  'owner' keeps the files' names.  Returns NULL or a
 * message.  The caller frees that, and each 'json'. */
char *manifests_read(void *owner, const char *files, bool recursive, manifest_vec *manifests)
    MUST_USE;

/* Prints "SEVERITY: FILE:LINE: KIND NAME: MESSAGE" on standard error. */
void manifest_report(const struct manifest *manifest, const char *severity, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* NULL if it names none. */
const char *manifest_namespace(const struct manifest *manifest);

/* The path of the object with this name or, if that is NULL, of its kind.  The caller destroys it.
 */
struct buf manifest_path(const struct manifest *manifest, const char *name);

/* Takes out what the API server keeps, which a file has if it was saved by `kubectl get`. */
void manifest_remove_server_fields(cJSON *object);
