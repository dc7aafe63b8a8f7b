/* node_counts.h: how many pods of one kind each node of a tree can take.
 *
 * A tree caches the surveys that were used last, and brings one up to date by looking only at the
 * nodes that changed since. */
#pragma once

#include "domain_tree.h"
#include "usher/model/demand.h"

struct node_counts {
    uint64_t id; /* Not 0, and never used again in its tree. */
    const struct pod_spec *spec;
    amount_span request;
    bool assume_empty;

    uint64_t version;  /* Of the tree's changes. */
    uint8_t *verdicts; /* An enum machine_verdict for each slot. */
    int32_t *pods;     /* For each slot; 0 unless it is eligible. */
};

/* The result is current until usage changes, and outlives the next few calls. */
const struct node_counts *node_counts_get(struct domain_tree *tree, const struct pod_demand *pods,
                                          bool assume_empty);
void node_counts_destroy(struct node_counts *per_node);

/* Tells all of a tree's surveys of a new version of a node. */
void node_counts_refilter(struct domain_tree *tree, uint32_t slot);
