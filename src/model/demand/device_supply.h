/* device_supply.h: how many of the published devices are left for each request of one claim.
 *
 * The requests of a claim share no device.  The catalog has only counts, so this compares the
 * requests' devices two sets at a time.  It never finds a shortage where there is none. */
#pragma once

#include "usher/model/device_catalog.h"
#include "usher/model/device_claims.h"

/* Each pair of these costs the catalog a filter, so later ones are not remembered. */
#define MAX_SCARCE_FILTERS 4

struct scarce_filter {
    const struct device_filter *filter;
    int64_t n_devices, n_taken;
};

/* Set the first three members, and zero the rest. */
struct device_supply {
    struct device_catalog *catalog; /* NULL if there are no slices. */
    void *owner;                    /* Keeps the filters that the catalog is asked about. */
    int64_t n_wanted;               /* By all requests together. */

    /* The filters so far that match fewer devices than 'n_wanted'.  No other can run short. */
    struct scarce_filter scarce[MAX_SCARCE_FILTERS];
    size_t n_scarce;
};

/* Serves the next request, and returns its summary with the devices that were left for it.  The
 * supply's owner must keep 'filter'. */
struct device_summary device_supply_take(struct device_supply *supply,
                                         const struct device_filter *filter, int64_t count);

/* Returns the filter, as a part of 'owner', that has the conditions of 'first' and then of 'then'.
 */
const struct device_filter *device_filter_join(void *owner, const struct device_filter *first,
                                               const struct device_filter *then);

/* Like device_catalog_ask(), but 'catalog' may be NULL. */
struct device_summary device_supply_ask(struct device_catalog *catalog,
                                        const struct device_question *question);

/* What the choice asks of a capacity source, or NULL. */
const quantity_t *device_choice_capacity(const struct device_choice *choice,
                                         const struct device_source *source);

/* Returns a new reference to the filter for the devices that 'source' charges. */
const struct device_filter *device_source_filter(const struct device_source *source);
