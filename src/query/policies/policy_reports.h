/* policy_reports.h: what the view "policies" says of each kind, beyond its name, its target and
 * whether it is in force.  docs/visibility.md describes the fields. */
#pragma once

#include "policy_scope.h"

/* policy_view.c.  A request that is daily reads job history. */
void render_policies(struct view *view);
bool policies_are_daily(const cJSON *parameters);

/* user_standings.c */
void report_queue_policy(const struct policy_scope *scope, const struct policy *policy,
                         cJSON *json);

/* budget_report.c.  Budgets are listed by rank: those that are spent, those that will be before
 * their reset, and the rest. */
void report_budget(const struct policy_scope *scope, const struct policy *policy, cJSON *json);
int64_t rank_budget(const struct view *view, const struct policy *policy);

/* budget_days.c.  Adds "days" to each resource of the reports in the array 'budgets'. */
void report_budget_days(struct view *view, cJSON *budgets);

/* reservation_report.c.  Reservations are listed by start, and those that have ended last. */
void report_reservation(const struct policy_scope *scope, const struct policy *policy, cJSON *json);
int64_t rank_reservation(const struct view *view, const struct policy *policy);
