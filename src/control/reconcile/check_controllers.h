/* check_controllers.h: the admission checks that Usher answers itself.
 *
 * An AdmissionCheck names its controller.  A controller inside Usher is a row of the table in
 * check_controllers.c.  Checks of any other controller are left to that controller. */
#pragma once

#include "control/workload/status_edit.h"

/* Subscribes to AdmissionChecks. */
void check_controllers_start(struct records *records);

/* Lets the controller of each of the Workload's checks change the edit.  An edit may be planned
 * twice or dropped, so a controller sends no request from here. */
void check_controllers_run(struct status_edit *edit);
