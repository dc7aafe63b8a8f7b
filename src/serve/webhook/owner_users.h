/* owner_users.h: reads the users of owners that Usher does not watch, such as CronJobs.
 *
 * An answer is kept for ten seconds, so that the pods of one ReplicaSet share one request. */
#pragma once

#include "usher/kube/client.h"
#include "usher/model/meta.h"

struct owner_users;

struct owner_users *owner_users_create(struct kube_client *client);

/* Fails the open requests. */
void owner_users_destroy(struct owner_users *owners);

/* 'user' is NULL if the owner has none, does not exist, or may not be read.  It is valid during the
 * call.  'answered' is false if the API server gave no answer. */
typedef void owner_user_fn(void *aux, bool answered, const char *user);

/* Calls 'done' exactly once, perhaps before it returns.  'owner' is an object of 'resource'. */
void owner_users_ask(struct owner_users *owners, const struct kube_resource *resource,
                     const char *namespace, const struct owner_ref *owner, owner_user_fn *done,
                     void *aux);
