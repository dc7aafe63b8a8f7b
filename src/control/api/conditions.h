/* conditions.h: a working copy of an object's conditions.  Other writers' conditions are kept. */
#pragma once

#include "usher/base/json.h"
#include "usher/model/meta.h"

struct conditions {
    VEC(struct condition) list;
    void *strings; /* Owns the text of what was set. */
    int64_t generation;
    usec_t now;
    bool changed;
};

/* 'stored' outlives the copy. */
void conditions_init(struct conditions *conditions, const condition_span *stored,
                     int64_t generation, usec_t now);
void conditions_destroy(struct conditions *conditions);

/* A result is valid until the next change, and its strings until conditions_destroy(). */
const struct condition *conditions_get(const struct conditions *conditions, const char *type);
const struct condition *conditions_if_true(const struct conditions *conditions, const char *type);

/* The message is cut at 32 KiB.  The transition time moves only if the status changes. */
void conditions_set(struct conditions *conditions, const char *type, bool status,
                    const char *reason, const char *format, ...) PRINTF_LIKE(5, 6);
/* Sets the transition time of a condition that exists. */
void conditions_set_time(struct conditions *conditions, const char *type, usec_t since);
void conditions_remove(struct conditions *conditions, const char *type);

cJSON *conditions_encode(const struct conditions *conditions);
