/* moves.h: the changes of places that answer usher/top. */
#pragma once

#include "control/workload/records.h"

/* The time of the record's unanswered usher/top, or 0.  An admin's counts before its job's. */
usec_t record_top_request(const struct workload_record *record);

/* Whether the record waits in a queue, and its Workload can be expected to take a write now. */
bool record_is_movable(const struct workload_record *record);

struct move {
    struct workload_record *record;
    struct place place; /* Its 'pinned_queue' is not counted. */
};

typedef VEC(struct move) move_vec;

/* Appends the next writes for the request of 'record', which has one.  Those move the user's other
 * jobs back; or if that is done, it is the one write that moves the job and answers.  So a crash in
 * between gains the user nothing, and the next leader goes on from what is stored. */
void moves_plan(struct workload_record *record, move_vec *moves);

/* Whether the record's Workload cannot be written for now, since earlier writes keep failing. */
bool record_writes_fail(const struct workload_record *record);
