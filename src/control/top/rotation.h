/* rotation.h: the places that a user's waiting jobs get when one of them is put first.
 *
 * The job takes the user's first place, and those that were before it each move back by one.  Own
 * jobs with nothing between them form a run, within which only the order matters.  So only the last
 * job of each run gets another place: the front of the next run. */
#pragma once

#include "usher/base/usec.h"

/* A run also ends at each multiple of this.  Aging counts from a job's place, so a job that moves
 * to the front of its run gains no more waiting time than this. */
#define MAX_RUN_SPAN USEC_MINUTE

/* Changes the sorted 'own' places so that the one at index 'first' is the earliest.  For every one
 * of the sorted 'others', no more of 'own' are before it than there were. */
void rotation_apply(usec_t *own, size_t n_own, size_t first, const usec_t *others, size_t n_others);
