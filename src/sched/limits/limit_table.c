#include "limit_table.h"

#include "sched/state/marks.h"

void
limits_add(struct sched *sched, const struct limit *limit)
{
    VEC_PUSH(&sched->limits.rows, (struct limit_row){limit, USEC_NEVER});
}

void
limits_key(const struct sched *sched, const struct sched_entry *entry, struct buf *key)
{
    VEC_FOR_EACH (row, &sched->limits.rows) {
        size_t length = key->length;
        if (row->limit->key) {
            row->limit->key(sched, entry, key);
        }
        if (key->length > length) {
            buf_printf(key, "\n%td\n", row - sched->limits.rows.items);
        }
    }
}

static bool
check_rows(struct sched *sched, const struct sched_entry *entry, bool keyed_only,
           struct wait_reason *reason)
{
    VEC_FOR_EACH (row, &sched->limits.rows) {
        if ((row->limit->key || !keyed_only) && !row->limit->check(sched, entry, reason)) {
            row->refused_at = reason ? row->refused_at : MIN(row->refused_at, sched->now);
            return false;
        }
    }
    return true;
}

bool
limits_pass_over(struct sched *sched, const struct shape *shape, struct wait_reason *reason)
{
    return shape->limit_key && !check_rows(sched, shape_front(shape), true, reason);
}

bool
limits_allow(struct sched *sched, const struct sched_entry *entry, struct wait_reason *reason)
{
    return check_rows(sched, entry, false, reason);
}

void
limits_count(struct sched *sched, const struct allocation *allocation, int sign)
{
    VEC_FOR_EACH (row, &sched->limits.rows) {
        (sign > 0 ? row->limit->charge : row->limit->release)(sched, allocation);
    }
}

static usec_t
row_deadline(const struct sched *sched, const struct limit_row *row)
{
    return row->refused_at == USEC_NEVER ? USEC_NEVER
                                         : row->limit->next_deadline(sched, row->refused_at);
}

void
limits_wake(struct sched *sched)
{
    VEC_FOR_EACH (row, &sched->limits.rows) {
        if (row_deadline(sched, row) <= sched->now) {
            row->refused_at = USEC_NEVER;
            trees_wake(sched);
        }
    }
}

usec_t
limits_next_deadline(const struct sched *sched)
{
    usec_t first = USEC_NEVER;
    VEC_FOR_EACH (row, &sched->limits.rows) {
        usec_t deadline = row_deadline(sched, row);
        first = MIN(first, deadline);
    }
    return first;
}
