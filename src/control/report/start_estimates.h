/* start_estimates.h: when waiting workloads will start.
 *
 * The forecast runs in a child, after a change or once an estimate has passed, and at a bounded
 * share of the CPU.  Its result stays in memory: nothing is written for it. */
#pragma once

#include "control/workload/records.h"
#include "usher/forecast/accuracy.h"
#include "usher/forecast/forecast.h"
#include "usher/forecast/runtimes.h"

struct estimates *estimates_create(struct records *records);
void estimates_destroy(struct estimates *estimates);

/* Schedules a forecast if the scheduler has changed.  Call this when no record is enqueued. */
void estimates_poll(struct estimates *estimates);

/* Replaces the result with a forecast of the scheduler as it is at 'now'.  This blocks for about
 * 'budget' at most, so it is for a child process.  A small budget shortens the forecast's reach,
 * but what can never start is always found.  The same state and arguments give the same result. */
void estimates_refresh(struct estimates *estimates, usec_t now, usec_t budget);

/* The same, but quicker: only 'record' and the workloads queued after it get an estimate. */
void estimates_refresh_from(struct estimates *estimates, const struct workload_record *record,
                            usec_t now, usec_t budget);

/* Learns a finished job's run time, and scores the estimate of a job that has started. */
void estimates_observe(struct estimates *estimates, struct workload_record *record);

/* Learns a run that job history has a record of.  A run that estimates_observe() sees as well
 * counts once.  'at_limit' tells whether the time limit ended it. */
void estimates_learn(struct estimates *estimates, struct finished_run run, const char *workload_uid,
                     bool at_limit);

/* The estimate for a record that holds no quota.  Its message is valid until the loop next
 * turns. */
struct estimate estimates_get(const struct estimates *estimates,
                              const struct workload_record *record);

/* Counts the forecasts that followed a change, but not those caused only by the passing of time. */
uint64_t estimates_revision(const struct estimates *estimates);

/* When a record that holds quota, or has a known start, is expected to end.  A bare time shows no
 * doubt, so this is 0 if the evidence is thin or unrelated, as it is if there is none, or if the
 * job's pods are in lasting trouble. */
usec_t estimates_end(const struct estimates *estimates, const struct workload_record *record,
                     usec_t now);

/* How the first estimate of each workload compared with its real start. */
struct accuracy_figures estimates_accuracy(const struct estimates *estimates);
