/* basis.h: what an estimate rests on.
 *
 * A job starts because others have just ended, and those had started because others ended before.
 * The basis of its estimate is all that foretold the ends along that chain. */
#pragma once

#include "usher/forecast/forecast.h"

/* The low bits are (1 << enum runtime_basis). */
enum {
    BASIS_GRACE = 1 << (RUNTIME_BY_ELAPSED + 1), /* The time that pods take to stop. */
    BASIS_RULES = BASIS_GRACE << 1,              /* A time that the scheduler itself waits for. */
    BASIS_CHECKS = BASIS_GRACE << 2,             /* Admission checks were taken to pass at once. */
    BASIS_THIN = BASIS_GRACE << 3,
    BASIS_ROUGH = BASIS_GRACE << 4,
    BASIS_BUDGET = BASIS_GRACE << 5,      /* The turn of a Budget's period. */
    BASIS_RESERVATION = BASIS_GRACE << 6, /* A Reservation's start or end. */
    BASIS_AFTER = BASIS_GRACE << 7,       /* The jobs in usher/after were taken to succeed. */
};

/* All zero for quota that is free now. */
struct basis {
    uint16_t flags;
    uint8_t fewest_runs, most_runs; /* Over the run times that rest on like jobs. */
};

/* 'spread' is NULL for a run that ends only at its time limit. */
struct basis basis_of_run(const struct runtime_spread *spread);
struct basis basis_join(struct basis a, struct basis b);

enum estimate_footing basis_footing(struct basis basis);

/* Fills an empty 'phrase' with the 'message' of struct estimate. */
void basis_describe(struct basis basis, struct buf *phrase);
