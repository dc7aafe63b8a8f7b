/* kinds.h: the kinds that the controller follows, other than jobs. */
#pragma once

#include "control/modules.h"

extern const struct store_type store_types[N_STORES];
