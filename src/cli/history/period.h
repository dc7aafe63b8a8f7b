/* period.h: --since, --from and --to as people type them, and the calendar of --per.  All in UTC.
 */
#pragma once

#include "cli/command/command.h"
#include "usher/base/usec.h"

/* The texts for a view's parameters of these names.  One that is not given is empty. */
struct period {
    struct usec_text since, from, to;
};

struct period_flags {
    const char *since, *from, *to; /* Any may be NULL. */
    bool whole_days;               /* A time of day is refused. */
};

/* Returns an exit status, after a message if the flags make no sense. */
int period_parse(struct period *period, const struct command *command,
                 const struct period_flags *flags, usec_t now);

/* When the period begins, or 0 if it has no start. */
usec_t period_start(const struct period *period, usec_t now);

/* Below, 'unit' is "day", "week" or "month", and a day is like "2026-03-02".  Weeks begin on
 * Monday. */

struct usec_text period_day(usec_t time);

/* Makes the period begin with the first day of a unit, a few units before its end. */
void period_default_start(struct period *period, const char *unit, usec_t now);

/* The first and the last day of the unit that has 'day' in it. */
struct usec_text period_first_day(const char *unit, const char *day);
struct usec_text period_last_day(const char *unit, const char *day);
