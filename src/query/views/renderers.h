/* renderers.h: the function that fills in each view.  view_table.c gives them their names. */
#pragma once

#include "query/common/workload_row.h"

void render_tree(struct view *view);              /* queue_tree.c */
void render_borrowing(struct view *view);         /* borrowing.c */
void render_pending(struct view *view);           /* workload_lists.c */
void render_running(struct view *view);           /* workload_lists.c */
void render_jobs(struct view *view);              /* workload_lists.c */
void render_timeline(struct view *view);          /* timeline.c */
void render_pending_workloads(struct view *view); /* workload_lists.c */
void render_workload(struct view *view);          /* workload_detail.c */
void render_explain(struct view *view);           /* workload_detail.c */
void render_preemptions(struct view *view);       /* evictions.c */
void render_submission(struct view *view);        /* submission.c */
void render_kinds(struct view *view);             /* submission.c */
void render_diff(struct view *view);              /* diff.c */
void render_history(struct view *view);           /* usage_history.c */
void render_topology(struct view *view);          /* topology_capacity.c */
