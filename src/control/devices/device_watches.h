/* device_watches.h: the watches of DeviceClasses, ResourceClaimTemplates and ResourceSlices.
 *
 * They keep the objects that record_demand() charges devices by, and enqueue the records whose
 * charge a change may alter.  Any of the kinds may be absent, or forbidden to Usher.  With the gate
 * KueueDRAIntegration off, none is watched. */
#pragma once

#include "control/workload/records.h"
#include "usher/model/device_objects.h"

enum device_kind {
    DEVICE_CLASSES,
    DEVICE_TEMPLATES,
    DEVICE_SLICES,
    N_DEVICE_KINDS,
};

struct device_watches {
    struct records *records;
    struct device_objects objects;
    struct store *stores[N_DEVICE_KINDS]; /* NULL with the gate off. */

    /* Slices are kept only for deviceClassMappings, or while the scheduler has nodes. */
    struct store_type slice_type;
    bool dropped_slices;

    struct timer check, trim;
};

/* Sets 'records->devices', and registers the watches.  Call it after pod_defaults_create(). */
void device_watches_create(struct records *records);
void device_watches_destroy(struct device_watches *watches);

/* Call these before and after each cache_poll().  The first lists slices again if they are needed
 * now, and the second notes which kinds are out of date. */
void device_watches_relist(struct device_watches *watches);
void device_watches_note_errors(struct device_watches *watches);

/* Gives the scheduler the slices so far.  Call it when the scheduler is given its nodes. */
void device_watches_share_slices(struct device_watches *watches);

/* Whether a template that 'spec' names was created after 'time'. */
bool record_has_newer_template(const struct workload_record *record, const struct pod_spec *spec,
                               usec_t time);
