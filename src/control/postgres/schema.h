/* schema.h: makes and migrates the tables, which docs/postgres.md describes. */
#pragma once

#include "sql.h"

/* The version of the tables that this program reads and writes. */
extern const int64_t schema_version;

/* The version of the database's tables, or 0 if it has none.  Fails on a newer one than ours. */
int64_t schema_read_version(struct sql *sql);

/* Takes the writers' lock until the transaction ends, and brings the tables to our version. */
void schema_lock_and_migrate(struct sql *sql);
