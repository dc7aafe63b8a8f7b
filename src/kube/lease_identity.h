/* lease_identity.h: a candidate's name in the Lease, by which a successor can prove its exit.
 *
 * The name is "<host>_usher1-<scope>-<random>".  The scope is a hash of the host's name, its boot
 * ID and the network namespace.  The process binds an abstract Unix socket to the part after
 * "<host>_".  The kernel frees that address however the process ends. */
#pragma once

#include "usher/base/util.h"

struct lease_identity {
    char *name;
    size_t host_length;  /* Of the prefix "<host>_". */
    size_t scope_length; /* Of all before <random>, or 0 if there is no socket. */
    int socket;          /* Or -1. */
};

void lease_identity_init(struct lease_identity *identity);
void lease_identity_destroy(struct lease_identity *identity);

/* True only if 'other' has the same host and scope, and has certainly exited. */
bool lease_identity_is_dead(const struct lease_identity *identity, const char *other);
