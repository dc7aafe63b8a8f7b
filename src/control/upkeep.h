/* upkeep.h: the controller's housework: recounting usage, and giving memory back. */
#pragma once

#include "usher/base/loop.h"

struct control;

struct upkeep {
    struct timer recount, lull;
    size_t n_reviews;
    usec_t counted_at; /* When that last reached a round number.  Monotonic. */
};

void upkeep_start(struct control *control);
void upkeep_stop(struct control *control);

/* For each review of a unit. */
void upkeep_note_review(struct control *control);
