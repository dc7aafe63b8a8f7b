/* explanation.h: prints the parts of the view "explain" for people. */
#pragma once

#include "view_client.h"

#define INDENT "  "

/* explain_workload.c.  'wide' adds the Workload's conditions. */
void explanation_print_workload(const cJSON *view, bool wide);
void explanation_print_field(const char *label, const char *format, ...) PRINTF_LIKE(2, 3);

/* explain_remedies.c */
void explanation_print_remedies(const cJSON *view);
