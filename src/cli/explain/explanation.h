/* explanation.h: prints the parts of the view "explain" for people. */
#pragma once

#include "cli/plugin/view_client.h"

#define INDENT "  "

/* explain_workload.c.  'wide' adds the Workload's conditions, and more domains. */
void explanation_print_workload(const cJSON *view, bool wide);

/* Two of its parts: its flavors and domains; its checks and needs. */
void explanation_print_placement(const cJSON *view, bool wide);
void explanation_print_tables(const cJSON *view, bool wide);

/* How to refer to the job 'other' in a text about the job 'item'.  The caller frees it. */
char *explanation_other_job(const cJSON *other, const cJSON *item);

/* The time from 'path' of 'json' to the view's "now", and the reverse.  Neither is below 0s. */
struct usec_text explanation_ago(const cJSON *view, const cJSON *json, const char *path);
struct usec_text explanation_until(const cJSON *view, const cJSON *json, const char *path);

void explanation_print_eviction(const cJSON *view);     /* explain_eviction.c */
void explanation_print_forecast(const cJSON *view);     /* explain_forecast.c */
void explanation_print_provisioning(const cJSON *view); /* explain_provisioning.c */

/* explain_remedies.c */
void explanation_print_remedies(const cJSON *view);

/* explain_file.c: the whole of `explain -f`.  Returns the exit status. */
int explain_file(struct remote *remote, const char *const *values);
