#include "cert_dir.h"

#include <stdlib.h>

#include "usher/base/log.h"

/* Polling works with symbolic links that are swapped and with directories that appear late, and
 * needs none of the few inotify instances that a node's pods share. */
#define POLL_INTERVAL (2 * USEC_SECOND)
#define MAX_FILE_MIB 1

struct cert_dir {
    struct loop *loop;
    const char *path;
    struct httpd *server;
    struct timer timer;
    uint64_t last_hash; /* A hash of the files, or of why they could not be read. */
    bool loaded;
};

static char *
read_part(const struct cert_dir *directory, const char *name, char **error)
{
    char *path = xasprintf("%s/%s", directory->path, name);
    struct buf text = {0};
    char *result = buf_add_file(&text, path, MAX_FILE_MIB, error) ? buf_steal(&text) : NULL;
    buf_destroy(&text);
    free(path);
    return result;
}

static void
reload(struct timer *timer)
{
    struct cert_dir *directory = CONTAINER_OF(timer, struct cert_dir, timer);
    char *error = NULL;
    char *chain = read_part(directory, "tls.crt", &error);
    char *key = chain ? read_part(directory, "tls.key", &error) : NULL;

    uint64_t hash = key ? hash_string(key, hash_string(chain, 0)) : hash_string(error, 0);
    if (hash != directory->last_hash) {
        directory->last_hash = hash;
        if (key) {
            error = httpd_set_certificate(directory->server, chain, key);
        }
        if (error) {
            LOG_WARN("cannot load the certificate", "directory", directory->path, "error", error);
        } else {
            LOG_INFO("serving the certificate", "directory", directory->path);
            directory->loaded = true;
        }
    }
    free(error);
    free(chain);
    free(key);
    timer_start(directory->loop, timer, POLL_INTERVAL);
}

struct cert_dir *
cert_dir_create(struct loop *loop, const char *path, struct httpd *server)
{
    struct cert_dir *directory = xmalloc(sizeof *directory);
    *directory = (struct cert_dir){loop, path, server, {.fire = reload}, 0, false};
    reload(&directory->timer);
    return directory;
}

void
cert_dir_destroy(struct cert_dir *directory)
{
    if (directory) {
        timer_cancel(directory->loop, &directory->timer);
        free(directory);
    }
}

bool
cert_dir_is_loaded(const struct cert_dir *directory)
{
    return directory->loaded;
}
