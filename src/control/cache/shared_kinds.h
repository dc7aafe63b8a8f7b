/* shared_kinds.h: the kinds that several features read, whose stores are fields of struct cache. */
#pragma once

#include "cache.h"

/* Both define the struct store_type NAME_type.  The last arguments are its struct kube_resource.
 * An optional kind may be absent from the cluster. */
#define STORE_TYPE(name, decoder, ...) DEFINE_STORE_TYPE(name, decoder, false, __VA_ARGS__)
#define OPTIONAL_STORE_TYPE(name, decoder, ...) DEFINE_STORE_TYPE(name, decoder, true, __VA_ARGS__)

#define DEFINE_STORE_TYPE(name, decoder, absent, ...)                                              \
    static const void *decode_##name(const struct store_type *type UNUSED, const cJSON *object)    \
    {                                                                                              \
        return decoder(object);                                                                    \
    }                                                                                              \
    static const struct store_type name##_type = {                                                 \
        {__VA_ARGS__}, .may_be_absent = (absent), .decode = decode_##name}

void shared_kinds_register(struct cache *cache);

/* Whether the namespace exists and managedJobsNamespaceSelector selects it. */
bool namespace_is_managed(const struct cache *cache, atom_t name);

/* Whether the change alters the answer of namespace_is_managed(). */
bool namespace_change_toggles_management(const struct cache *cache,
                                         const struct store_change *change);

bool node_is_ready(const struct cache *cache, atom_t name);

/* Whether the node is known to be gone or not ready.  The first call starts the watch of nodes. */
bool node_is_lost(const struct cache *cache, atom_t name);
