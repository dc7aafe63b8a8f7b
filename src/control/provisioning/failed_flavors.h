/* failed_flavors.h: the flavors for which provisioning has failed since a Workload was last
 * admitted.  They are kept in its condition FailedFlavors, and the scheduler tries them last. */
#pragma once

#include "control/workload/status_edit.h"

/* Makes the flavors of the edit's admission that 'check' covers the latest to have failed. */
void failed_flavors_add(struct status_edit *edit, const struct admission_check *check);

void failed_flavors_clear(struct status_edit *edit);
