/* own_user.h: asks the API server under which user name Usher's own requests arrive. */
#pragma once

#include "usher/kube/client.h"

struct own_user;

struct own_user *own_user_create(struct kube_client *client);
void own_user_destroy(struct own_user *own_user);

/* NULL until the API server has answered, or if 'own_user' is NULL. */
const char *own_user_name(const struct own_user *own_user);
