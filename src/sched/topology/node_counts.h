/* node_counts.h: how many pods with one request, devices and set of constraints each node can take.
 *
 * A tree caches the counts that were used last, and updates them from its log of changed nodes. */
#pragma once

#include "domain_tree.h"
#include "usher/model/demand.h"

struct node_counts {
    uint64_t id;             /* Not 0, and never used again in its tree. */
    struct pod_demand shape; /* Only its 'spec', 'node' and 'devices'. */
    bool assume_empty;

    uint64_t version;  /* The domain_tree_version() of 'pods'. */
    uint8_t *verdicts; /* An enum node_verdict for each slot. */
    int32_t *pods;     /* For each slot; 0 unless the node is eligible. */
};

/* The result is correct until usage changes, and stays cached during the next few calls. */
const struct node_counts *node_counts_get(struct domain_tree *tree, const struct pod_demand *pods,
                                          bool assume_empty);
void node_counts_destroy(struct node_counts *per_node);

/* Updates all of the cached counts of 'tree' after the Node in 'slot' has changed. */
void node_counts_refilter(struct domain_tree *tree, uint32_t slot);
