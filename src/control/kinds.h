/* kinds.h: the kinds that the controller follows, other than jobs. */
#ifndef USHER_CONTROL_KINDS_H
#define USHER_CONTROL_KINDS_H

#include "state.h"

extern const struct store_type store_types[N_STORES];

#endif
