#include "oidc_store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "usher/base/yaml.h"

/* Others hold the lock only while they write the file. */
#define LOCK_TRIES 50
#define LOCK_INTERVAL (20 * USEC_MS)

static cJSON *
find_config(cJSON *documents, const struct access *access)
{
    const cJSON *users = json_get(json_first(documents), "users");
    cJSON *user = (cJSON *) json_find(users, "name", access->oidc_user);
    cJSON *config = json_edit(user, "user.auth-provider.config");
    for (const char *const *key = STRINGS("idp-issuer-url", "client-id"); *key; key++) {
        if (!json_equal(json_get(config, *key), json_get(access->oidc, *key))) {
            return NULL;
        }
    }
    return config;
}

/* Anything but a regular file, such as a pipe, can be neither read again nor written. */
static cJSON *
load(const char *path, struct stat *info, char **error)
{
    if (stat(path, info) || !S_ISREG(info->st_mode)) {
        *error = xasprintf("%s: not a regular file", path);
        return NULL;
    }
    return yaml_load_file_leniently(path, error);
}

cJSON *
oidc_store_read(const struct access *access)
{
    char *error = NULL;
    struct stat info;
    cJSON *documents = load(access->oidc_path, &info, &error);
    cJSON *config = json_copy(find_config(documents, access));
    json_free(documents);
    free(error);
    return config;
}

/* Renames a complete copy over the file, so that a full disk cannot destroy it.  A file that cannot
 * be replaced as it is, such as a mount point or another user's, is then written in place. */
static char *
replace_file(const char *path, const struct stat *info, const struct buf *text)
{
    char *target = euidaccess(path, W_OK) ? NULL : realpath(path, NULL);
    if (!target) {
        return xasprintf("%s: %s", path, strerror(errno));
    }
    char *error = NULL, *copy = xasprintf("%s.XXXXXX", target);
    int fd = mkostemp(copy, O_CLOEXEC);
    bool replaced = fd >= 0 && buf_write_file(text, copy, &error) && info->st_nlink == 1 &&
                    !fchown(fd, info->st_uid, info->st_gid) && !fchmod(fd, info->st_mode & 0777) &&
                    !fsync(fd) && !rename(copy, target);
    if (fd >= 0) {
        close(fd);
    }
    if (fd >= 0 && !replaced) {
        unlink(copy);
    }
    bool written = replaced || (!error && buf_write_file(text, target, &error));
    free(copy);
    free(target);
    return written ? NULL : error;
}

static char *
write_tokens(const struct access *access)
{
    char *error = NULL;
    struct stat info;
    cJSON *documents = load(access->oidc_path, &info, &error);
    cJSON *config = find_config(documents, access);
    if (config) {
        json_set_string(config, "id-token", json_string(access->oidc, "id-token"));
        json_set_string(config, "refresh-token", json_string(access->oidc, "refresh-token"));
        struct buf text = {0};
        JSON_FOR_EACH (document, documents) {
            buf_separate(&text, "---\n");
            yaml_print(document, &text);
        }
        error = replace_file(access->oidc_path, &info, &text);
        buf_destroy(&text);
    } else if (!error) {
        error = xasprintf("%s: user \"%s\" has changed", access->oidc_path, access->oidc_user);
    }
    json_free(documents);
    return error;
}

char *
oidc_store_write(const struct access *access)
{
    char *lock = xasprintf("%s.lock", access->oidc_path);
    int fd;
    for (int tries = 1; (fd = open(lock, O_CREAT | O_EXCL | O_CLOEXEC, 0)) < 0 && errno == EEXIST &&
                        tries < LOCK_TRIES;
         tries++) {
        usleep(LOCK_INTERVAL);
    }
    char *error = fd < 0 ? xasprintf("%s: %s", lock, strerror(errno)) : write_tokens(access);
    if (fd >= 0) {
        close(fd);
        unlink(lock);
    }
    free(lock);
    return error;
}
