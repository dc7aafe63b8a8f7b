/* lease_identity.h: a candidate's name in the Lease, by which a successor can prove that it has
 * exited.
 *
 * The name is "<host>_usher1-<place>-<random>".  The place is a hash of the host's name, its boot
 * and the network namespace.  While the process lives it keeps a socket bound to all but the host,
 * in that namespace's abstract Unix addresses, which the kernel frees however the process ends. */
#pragma once

#include "usher/base/util.h"

struct lease_identity {
    char *name;
    size_t host_length;  /* With the underscore. */
    size_t scope_length; /* Of the prefix that neighbours share, or 0 if nothing can be proved. */
    int socket;          /* Or -1. */
};

void lease_identity_init(struct lease_identity *identity);
void lease_identity_destroy(struct lease_identity *identity);

/* True only if 'other' ran in the same place and has certainly exited. */
bool lease_identity_is_dead(const struct lease_identity *identity, const char *other);
