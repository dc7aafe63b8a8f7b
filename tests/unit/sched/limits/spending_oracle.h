/* spending_oracle.h: what each Budget has spent and each user has held, added up afresh from a list
 * of all runs, with a calendar that counts days.  It shares no code with the scheduler. */
#pragma once

#include "holdings.h"

struct plain_spending {
    struct time_span period;
    double spent[N_RESOURCES];
    usec_t spent_by[N_RESOURCES]; /* When the oracle first found it spent in this period, or 0. */
    int revision;
};

void spending_oracle_clear(void);

/* Charges what is held for the time since the last call, and adds up every Budget again.  Call this
 * whenever time has moved on, before anything else changes, and after each edit of a Budget. */
void spending_oracle_update(void);

const struct plain_spending *spending_of(const struct plain_budget *budget);

/* Whether 'budget' counts some of 'holding' towards a resource that was spent at 'time'. */
bool budget_concerns(const struct plain_budget *budget, const struct holding *holding, usec_t time);

/* The average of what a user had held by 'time' in the ClusterQueues that are now under 'target'.
 * Each moment's weight halves in a day.  With 'in_doubt', queues that have left the target count
 * too. */
double average_held(const struct oracle_member *target, atom_t user, int resource, usec_t time,
                    bool in_doubt);

/* Whether a queue has had other cohorts above it, or has been deleted, since a job ran there. */
bool any_run_has_moved(void);

/* Gives the scheduler all runs, as the controller does from job history. */
void spending_oracle_tell_runs(void);
