/* schema.h: makes and migrates the tables, which docs/postgres.md describes. */
#pragma once

#include "sql.h"

/* For the columns day_1 to day_31 of usher_monthly_usage. */
/* clang-format off */
#define EACH_DAY_OF_MONTH(f) \
    f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11) f(12) f(13) f(14) f(15) f(16) f(17) \
    f(18) f(19) f(20) f(21) f(22) f(23) f(24) f(25) f(26) f(27) f(28) f(29) f(30) f(31)
/* clang-format on */

/* The version of the tables that this program reads and writes. */
extern const int64_t schema_version;

/* The version of the database's tables, or 0 if it has none.  Fails on a newer one than ours. */
int64_t schema_read_version(struct sql *sql);

/* Takes the writers' lock until the transaction ends, and brings the tables to our version. */
void schema_lock_and_migrate(struct sql *sql);
