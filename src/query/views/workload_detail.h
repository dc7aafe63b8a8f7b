/* workload_detail.h: everything that the views "workload" and "explain" say of one workload. */
#pragma once

#include "query/common/view.h"

/* Adds the workload's row, as "workload", and its details to the view's answer. */
void workload_detail_add(struct view *view, const struct workload_record *record);
