/* record_text.h: the stored form of a record.  docs/fair-usage.md describes it. */
#pragma once

#include "usage_store.h"

/* The checksum covers all that comes before a record's last line. */
uint64_t record_checksum(const char *text, size_t size);

void record_print(const struct usage_store *store, const struct history_span *span,
                  const struct usage_record *record, struct buf *text);

/* Checks all of 'text'.  If it is sound and 'store' is not NULL, calls usage_store_adopt(). */
enum history_verdict record_read(struct usage_store *store, const char *text,
                                 struct history_span *span, const char **problem);
