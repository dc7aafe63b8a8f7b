/* site_state.h: one site's free devices and pending needs, laid out for counting. */
#pragma once

#include "device_index.h"

#define NO_USE UINT32_MAX

/* What one device consumes of one counter. */
struct counter_use {
    uint32_t device, counter;
    uint32_t next; /* The counter's next use, or NO_USE. */
    int64_t value;
};

struct site_counter {
    int64_t left;   /* After the devices that are held. */
    int64_t grain;  /* Divides each use. */
    bool exclusive; /* No two devices that consume it can both be allocated. */
    uint32_t first_use;
};

struct site_device {
    const struct indexed_slice *slice;
    uint32_t index; /* In its slice. */

    /* Devices that counters connect, like the partitions of one GPU, are a "family".  This is the
     * number of one of them. */
    uint32_t family;
    uint32_t first_use, n_uses; /* Only of counters that the pending needs could use up. */
};

/* A set of devices is a flag for each.  These sets have only free devices. */
struct site_option {
    bool *may; /* kube-scheduler may choose these. */
    bool *can; /* It certainly accepts these. */
    int64_t count;
};

struct site_need {
    const struct device_need *need;
    const struct pending_pods *pods;
    int64_t n_pods;
    bool is_new; /* More such pods are asked about. */
    bool relying;
    struct site_option *options;
    size_t n_options;

    /* The union of the options.  Any 'count' of its devices are enough for one of them. */
    struct site_option any;
};

static inline bool
site_needs_are_tied(const struct site_need *a, const struct site_need *b)
{
    return a->pods == b->pods && device_needs_are_tied(a->need, b->need);
}

struct site_state {
    struct site_device *devices;
    size_t n_devices;
    struct site_need *needs;
    size_t n_needs;
    VEC(struct site_counter) counters;
    VEC(struct counter_use) uses; /* Those of one device are adjacent. */

    /* A new need that may get a device whose counters the devices of other nodes consume too, so
     * that this site alone cannot say what is left; or NULL. */
    const struct site_need *entangled;
    void *memory;
};

/* 'new', which may be NULL, is the pods that are asked about. */
void site_state_init(struct site_state *state, const struct device_site *site,
                     const struct pending_pods *new, enum counted_pods counted);
void site_state_destroy(struct site_state *state);

/* Returns zeroed memory that lives as long as 'state'. */
void *site_state_array(const struct site_state *state, size_t n, size_t size)
    __attribute__((returns_nonnull));

/* The devices of 'part' that 'option' may get, or certainly can, if they are free. */
struct slice_match site_part_match(const struct site_part *part,
                                   const struct device_option *option);

/* No claim can be allocated more devices. */
#define MAX_OPTION_DEVICES 32
