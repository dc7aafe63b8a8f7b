/* device_conditions.h: what a Workload's conditions say about its charge for devices. */
#pragma once

#include "control/workload/status_edit.h"

#define WORKLOAD_DEVICE_CHARGE "DeviceCharge"

/* The reason of Requeued=False while the devices cannot be charged.  Kueue stores the same. */
#define REQUEUED_INADMISSIBLE "Inadmissible"

/* Updates the conditions Requeued and DeviceCharge. */
void device_conditions_update(struct status_edit *edit);
