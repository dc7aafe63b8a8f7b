/* kubeconfig.h: reads kubeconfig files as kubectl does. */
#pragma once

#include "access.h"

/* Fills in 'access' from 'context', or from the current one if that is NULL.  The first file to
 * name an entry supplies all of it.  Files that entries refer to are located but not read.  Returns
 * NULL or a message that the caller frees. */
char *kubeconfig_load(const char *const *paths, size_t n_paths, const char *context,
                      struct access *access) MUST_USE;
