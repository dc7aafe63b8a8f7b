/* history.h: fair usage over time: what queues have held, and what that does to their weights.
 *
 * The scheduler records usage itself, in sched_pass(), if its policy has a history window.  Without
 * one, every query answers with nothing.  Amounts are in the resource's own unit: cores, bytes,
 * GPUs.  Atoms in an answer are valid until the scheduler is next called. */
#pragma once

#include "usher/sched/sched.h"

#define HISTORY_DAYS_KEPT 400
#define HISTORY_MAX_POINTS 200

enum history_kind {
    HISTORY_COHORT,
    HISTORY_CLUSTER_QUEUE,
    HISTORY_LOCAL_QUEUE,
    HISTORY_N_KINDS,
};

struct history_subject {
    enum history_kind kind;
    atom_t namespace; /* NULL except for a LocalQueue. */
    atom_t name;
};

struct history_figures {
    double weight, effective_weight;
    double used;   /* Over the window, as a fraction of what it shares with its siblings. */
    double target; /* Its fraction of the weights of the siblings that were active, or 0. */

    /* For a ClusterQueue whose cohorts have no quota for history to share: the root's name. */
    atom_t root_without_quota;
};

/* Returns false if history is off or the subject does not exist. */
bool sched_history_figures(struct sched *sched, const struct history_subject *subject,
                           struct history_figures *figures);

struct history_amount {
    atom_t flavor, resource;
    double used;
};

/* Averages from 'time' to the next point's.  A cohort's usage is that of all below it. */
struct history_point {
    usec_t time;
    double effective_weight;
    VEC(struct history_amount) usage;
};

typedef VEC(struct history_point) history_series;

/* Fills in a zeroed 'series' with the points that end after 'since', oldest first. */
void sched_history_series(struct sched *sched, const struct history_subject *subject, usec_t since,
                          history_series *series);
void history_series_destroy(history_series *series);

struct history_day {
    usec_t start; /* Midnight, UTC. */
    double hours;
};

struct history_total {
    atom_t namespace, local_queue, cluster_queue, flavor, resource;
    double hours;
    SPAN(struct history_day) days; /* Those with any use, oldest first. */
};

typedef void history_total_visit(void *aux, const struct history_total *total);

/* Visits, in no order, each LocalQueue, flavor and resource that was used on the UTC days from the
 * one that holds 'from' to the one that holds 'to'.  Deleted queues are among them. */
void sched_history_totals(struct sched *sched, usec_t from, usec_t to, history_total_visit *visit,
                          void *aux);

/* Storage.  History is two tracks of records, each a versioned text.  A track's last record is
 * open, and grows; the others never change.  Every record tells the time that it covers, and a
 * track goes on from the end of its last, so no time is charged twice. */

enum history_track {
    HISTORY_PERIODS, /* They make up the window. */
    HISTORY_DAYS,
    HISTORY_N_TRACKS,
};

struct history_span {
    enum history_track track;
    bool open;
    usec_t start, end;
};

enum history_verdict {
    HISTORY_SOUND,
    HISTORY_DAMAGED,
    HISTORY_NEWER, /* In a later version of the format. */
};

/* Loads a stored record.  Records may come in any order, and more than once.  After the first pass
 * the scheduler's own figures are newer, so it only checks the text.  Sets '*span' if the record is
 * sound, and otherwise '*problem', to static text. */
enum history_verdict sched_history_load(struct sched *sched, const char *text,
                                        struct history_span *span, const char **problem);

/* Visits what each LocalQueue held in a stored record, without 'days', unless 'visit' is NULL.
 * Returns NULL and sets '*span' if the record is sound, or else static text that says why not. */
const char *history_record_totals(const char *text, struct history_span *span,
                                  history_total_visit *visit, void *aux);

/* The first pass charges admitted workloads for the time that no record covers.  Call this before
 * it, for each workload that ended in that time, at 'end'.  'entry' is the workload's entry if it
 * still has one.  Otherwise it is NULL, and 'workload' describes the workload and its admission. */
void sched_history_add_end(struct sched *sched, struct sched_entry *entry,
                           const struct sched_workload *workload, usec_t end);

/* A workload that ended before this time needs no sched_history_add_end(). */
usec_t sched_history_gap_start(const struct sched *sched, usec_t now);

/* Finds the track's oldest record that starts at 'from' or later and is not empty.  The open record
 * ends at the last pass.  Appends the record's text to 'text', unless that is NULL. */
bool sched_history_record(struct sched *sched, enum history_track track, usec_t from,
                          struct history_span *span, struct buf *text);

/* A track's records that end at this time or before are of no more use. */
usec_t sched_history_horizon(const struct sched *sched, enum history_track track, usec_t now);
