#include "byte_resources.h"

/* Not atoms, so that the configuration that names them leaves none behind. */
static VEC(char *) resources;

void
byte_resources_set(const atom_span *names)
{
    VEC_DESTROY_WITH(&resources, free);
    VEC_FOR_EACH (name, names) {
        VEC_PUSH(&resources, xstrdup(*name));
    }
}

bool
byte_resources_contain(const char *name)
{
    return str_index(name, (const char *const *) resources.items, resources.n) >= 0;
}
