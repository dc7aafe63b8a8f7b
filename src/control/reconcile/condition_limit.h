/* condition_limit.h: keeps a Workload's conditions within the number that the CRD allows.
 *
 * Kueue's, Usher's and other controllers' together can be more.  The API server would then refuse
 * the whole status, and with it an admission, an eviction or the release of quota. */
#pragma once

#include "control/workload/status_edit.h"

/* Leaves out as many as it must of the conditions that no job's safety depends on. */
void condition_limit_apply(struct status_edit *edit);
