/* segment.h: a few hundred records of job history, as one ConfigMap stores them. */
#pragma once

#include "log_map.h"
#include "past_job.h"

/* What a segment tells of one Workload without being unpacked. */
struct segment_entry {
    uint64_t key;      /* From segment_key(). */
    uint32_t revision; /* From past_job_revision(). */
    uint32_t ended;    /* In seconds. */
};

struct segment {
    struct log_map map;
    bool full;             /* The next record begins a new segment. */
    size_t n_jobs;         /* Its sound records. */
    usec_t oldest, newest; /* The range of their 'ended'. */

    struct segment_entry *entries;   /* One for each of those, sorted by key and revision. */
    size_t n_damaged, first_damaged; /* Lines that are no records, and the number of the first. */
};

uint64_t segment_key(const char *workload_uid);

/* Fills in a segment whose 'map' has been decoded to 'text', which is changed.  Visits the sound
 * records but the first 'skip'.  Returns NULL, or why the segment is unusable, as static text. */
const char *segment_decode(struct segment *segment, char *text, size_t skip, past_job_visit *visit,
                           void *aux);
void segment_destroy(struct segment *segment);

/* Visits the sound records but the first 'skip', in the order in which they were stored. */
void segment_read(const struct segment *segment, size_t skip, past_job_visit *visit, void *aux);

/* The entry with this key that has the highest revision, or NULL. */
const struct segment_entry *segment_find(const struct segment *segment, uint64_t key);

/* Appends the lines that follow the header, each with its newline. */
void segment_get_lines(const struct segment *segment, struct buf *lines);

/* Appends to 'packed' what the ConfigMap of a segment with such 'lines' holds. */
void segment_pack(uint64_t number, bool full, const struct buf *lines, struct buf *packed);
