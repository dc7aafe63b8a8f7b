#include "identity.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "usher/base/clock.h"
#include "usher/base/retry.h"

#define RANDOM_DIGITS 16

/* Returns a socket, or -1.  Nothing ever listens on it. */
static int
bind_abstract(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    socklen_t size = (socklen_t) (offsetof(struct sockaddr_un, sun_path) + 1 + (size_t) length);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && bind(fd, (struct sockaddr *) &address, size)) {
        close(fd);
        return -1;
    }
    return fd;
}

static bool
hash_place(const char *host, uint64_t *place)
{
    char boot[64];
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    bool known = file && fgets(boot, sizeof boot, file);
    if (file) {
        fclose(file);
    }
    struct stat network;
    if (!known || stat("/proc/self/ns/net", &network)) {
        return false;
    }
    *place = hash_add(hash_string(boot, hash_string(host, 0)), network.st_ino);
    return true;
}

void
identity_init(struct identity *identity)
{
    char host[128] = "";
    gethostname(host, sizeof host - 1);
    uint64_t random =
        hash_add(hash_add((uint64_t) retry_jitter(0, INT64_MAX - 1), (uint64_t) getpid()),
                 (uint64_t) clock_stamp());
    *identity = (struct identity){.host_length = strlen(host) + 1, .socket = -1};

    uint64_t place;
    if (hash_place(host, &place)) {
        identity->name = xasprintf("%s_usher1-%016" PRIx64 "-%016" PRIx64, host, place, random);
        identity->socket = bind_abstract(identity->name + identity->host_length);
    }
    if (identity->socket >= 0) {
        identity->place_length = strlen(identity->name) - RANDOM_DIGITS;
    } else {
        /* Without the socket, a name of that form would have us taken for dead. */
        free(identity->name);
        identity->name = xasprintf("%s_%016" PRIx64, host, random);
    }
}

void
identity_destroy(struct identity *identity)
{
    if (identity->socket >= 0) {
        close(identity->socket);
    }
    free(identity->name);
}

bool
identity_is_dead(const struct identity *identity, const char *other)
{
    if (!identity->place_length || strlen(other) != strlen(identity->name) ||
        strncmp(other, identity->name, identity->place_length) != 0) {
        return false;
    }
    int fd = bind_abstract(other + identity->host_length);
    if (fd >= 0) {
        close(fd);
    }
    return fd >= 0;
}
