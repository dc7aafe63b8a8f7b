/* history_views.h: the views that job history answers.  docs/visibility.md describes them. */
#pragma once

#include "query/common/view.h"

void render_job_history(struct view *view); /* ended_jobs.c */
void render_usage(struct view *view);       /* usage_report.c */
