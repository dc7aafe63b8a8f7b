/* check_answer.h: the state of a provisioning check in a Workload's status. */
#pragma once

#include "control/workload/status_edit.h"

/* Sets the state that follows from the check's request, unless the Workload has it already. */
void provisioning_answer(struct status_edit *edit, const struct admission_check *check,
                         const struct check_state *state);
