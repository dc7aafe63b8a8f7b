/* device_tally.h: the sums behind one question to the catalog.  Its size does not depend on the
 * number of nodes.  A 'sign' of 1 adds, and -1 takes back what was added. */
#pragma once

#include "usher/base/buf.h"
#include "usher/model/device_catalog.h"
#include "value_counts.h"

/* The nodes that have one value of a label, or with no label the node of that name.  A node is in
 * at most one place of each label.  With no value either, any node may be meant. */
struct device_place {
    atom_t label, value;
};

/* A place that has all the nodes that can use a device. */
struct device_place device_place_of(const struct resource_slice *slice, size_t i);

typedef VEC(const struct resource_slice *) slice_vec;

struct device_tally {
    const struct device_filter *filter;
    const struct device_source *source;
    bool has_capacity;
    quantity_t capacity;

    /* Of the devices that may match. */
    int64_t n_devices;
    int64_t n_incomplete; /* With a source: those in a pool that lacks a slice or has too many. */
    int64_t n_anywhere;   /* Those whose place has no value. */
    value_counts places;  /* For each other place, its label and its number of devices. */
    value_counts figures;

    value_counts errors; /* The first of each slice. */

    /* The slice that was last evaluated, or NULL.  Most nodes are alike, and share its result. */
    const struct resource_slice *sample;
    struct slice_match sample_match;
    struct buf sample_error;
};

void device_tally_init(struct device_tally *tally, const struct device_question *question);
void device_tally_destroy(struct device_tally *tally);

/* Whether the sums are those of 'question', whatever its 'enough'. */
bool device_tally_answers(const struct device_tally *tally, const struct device_question *question);

void device_tally_add_slice(struct device_tally *tally, const struct resource_slice *slice,
                            int sign);

/* Notes that the pool of a slice is incomplete. */
void device_tally_add_incomplete(struct device_tally *tally, const struct resource_slice *slice,
                                 int sign);

/* 'slices' are all those that have a device in 'place'. */
void device_tally_add_place(struct device_tally *tally, struct device_place place,
                            const slice_vec *slices, int sign);

struct device_summary device_tally_summary(const struct device_tally *tally, int64_t enough);
