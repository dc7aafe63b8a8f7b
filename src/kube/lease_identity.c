#include "lease_identity.h"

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
hash_scope(const char *host, uint64_t *scope)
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
    *scope = hash_add(hash_string(boot, hash_string(host, 0)), network.st_ino);
    return true;
}

void
lease_identity_init(struct lease_identity *identity)
{
    char host[128] = "";
    gethostname(host, sizeof host - 1);
    uint64_t random =
        hash_add(hash_add((uint64_t) retry_jitter(0, INT64_MAX - 1), (uint64_t) getpid()),
                 (uint64_t) clock_stamp());
    *identity = (struct lease_identity){.host_length = strlen(host) + 1, .socket = -1};

    uint64_t scope;
    if (hash_scope(host, &scope)) {
        identity->name = xasprintf("%s_usher1-%016" PRIx64 "-%016" PRIx64, host, scope, random);
        identity->socket = bind_abstract(identity->name + identity->host_length);
    }
    if (identity->socket >= 0) {
        identity->scope_length = strlen(identity->name) - RANDOM_DIGITS;
    } else {
        /* Without the socket, a name with a scope would make other candidates take us for dead. */
        free(identity->name);
        identity->name = xasprintf("%s_%016" PRIx64, host, random);
    }
}

void
lease_identity_destroy(struct lease_identity *identity)
{
    if (identity->socket >= 0) {
        close(identity->socket);
    }
    free(identity->name);
}

bool
lease_identity_is_dead(const struct lease_identity *identity, const char *other)
{
    if (!identity->scope_length || strlen(other) != strlen(identity->name) ||
        strncmp(other, identity->name, identity->scope_length) != 0) {
        return false;
    }
    int fd = bind_abstract(other + identity->host_length);
    if (fd >= 0) {
        close(fd);
    }
    return fd >= 0;
}
