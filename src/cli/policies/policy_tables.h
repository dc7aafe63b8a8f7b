/* policy_tables.h: the tables of "usher policies", from the view of that name. */
#pragma once

#include "cli/plugin/view_client.h"

/* Each adds the rows of one item of 'view', under the headers beside it. */
extern const char *const queue_policy_headers[],
    *const budget_headers[], *const reservation_headers[], *const reservation_job_headers[];

void queue_policy_add_rows(struct grid *grid, const cJSON *view, const cJSON *policy);
void budget_add_rows(struct grid *grid, const cJSON *view, const cJSON *budget);
void reservation_add_rows(struct grid *grid, const cJSON *view, const cJSON *reservation);
void reservation_add_job_rows(struct grid *grid, const cJSON *view, const cJSON *reservation);
