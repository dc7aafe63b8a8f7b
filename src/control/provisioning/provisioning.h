/* provisioning.h: the controller of the admission checks kueue.x-k8s.io/provisioning-request.
 *
 * While a Workload holds quota, each such check has one ProvisioningRequest, which asks an
 * autoscaler for nodes.  object_plan.h makes and deletes the requests, and check_answer.h sets the
 * check's state from the request's.  Nothing is watched until a check names this controller. */
#pragma once

#include "control/workload/records.h"

/* Sets 'records->provisioning'. */
void provisioning_create(struct records *records);
void provisioning_destroy(struct provisioning *provisioning);

/* Looks at every Workload again, because this replica has begun to write. */
void provisioning_lead(struct provisioning *provisioning);

/* Tells of each change to a ProvisioningRequestConfig. */
void provisioning_subscribe_configs(struct provisioning *provisioning, store_callback *callback,
                                    void *aux);
