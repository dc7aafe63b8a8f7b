/* maintenance.h: the controller's housework: recounting usage, and giving memory back. */
#pragma once

#include "usher/base/loop.h"

struct control;

struct maintenance {
    struct timer recount, lull;
    size_t n_reviews;
    usec_t counted_at; /* When that last reached a round number.  Monotonic. */
};

void maintenance_start(struct control *control);
void maintenance_stop(struct control *control);

/* For each review of a record. */
void maintenance_note_review(struct control *control);
