/* machine.h: one real node, and what is free on it. */
#pragma once

#include "usher/model/core_objects.h"
#include "usher/model/queues.h"

/* A sum of amounts.  It cannot saturate, so whatever was added can be taken away again. */
__extension__ typedef __int128 total_t;

/* Stands for the resource "pods", of which every pod takes one without asking. */
#define POD_SLOTS NULL

enum machine_use {
    USE_FIXED,  /* Other pods, and the earlier pod sets of the request that is being placed. */
    USE_BOOKED, /* Bookings, which an emptied topology is without. */
    N_USES,
};

struct stock {
    atom_t resource;
    int64_t allocatable;
    total_t used[N_USES];
};

/* Where a flavor's tree has a machine. */
struct seat {
    struct domain_tree *tree;
    uint32_t slot;
};

struct machine {
    atom_t name;
    const struct node *node; /* NULL while only pods name it. */
    VEC(struct stock) stocks;
    VEC(struct seat) seats;
    VEC(struct site *) sites;
};

struct machine *machine_create(atom_t name);
void machine_destroy(struct machine *machine);
void machine_set_node(struct machine *machine, const struct node *node);

/* Whether it has no node and no usage. */
bool machine_is_blank(const struct machine *machine);

/* Add to its usage, or with a negative number take from it, and tell its trees. */
void machine_charge(struct machine *machine, enum machine_use use, atom_t resource, total_t amount);
void machine_charge_pods(struct machine *machine, enum machine_use use, const amount_span *request,
                         int64_t count);

total_t machine_booked(const struct machine *machine, atom_t resource);

/* Whether more is used than there is, of a resource that bookings use. */
bool machine_is_overcommitted(const struct machine *machine);

/* Never negative. */
int64_t machine_free(const struct machine *machine, atom_t resource, bool assume_empty);

/* How many pods with 'request' fit in the sum of what 'machines' have free.  With a 'leader', how
 * many fit beside one pod that requests that, or -1 if it does not fit itself. */
int32_t machines_room(struct machine *const *machines, size_t n, const amount_span *request,
                      const amount_span *leader, bool assume_empty);

/* For a walk over thousands of 'machines' that is at index 'i', which would otherwise spend most of
 * its time waiting for memory: start to load the stocks, or the nodes, of those that come soon. */
void machines_prefetch_stocks(struct machine *const *machines, size_t n, size_t i);
void machines_prefetch_nodes(struct machine *const *machines, size_t n, size_t i);

/* The first reason for which a node takes no such pod, however empty it is. */
enum machine_verdict {
    VERDICT_ELIGIBLE,
    VERDICT_NOT_READY,
    VERDICT_CORDONED,
    VERDICT_TAINT,
    VERDICT_SELECTOR,
    VERDICT_AFFINITY,
};

/* These need a node.  'flavor' adds its tolerations, and may be NULL. */
bool machine_is_usable(const struct machine *machine); /* Ready, and not cordoned. */
enum machine_verdict machine_judge(const struct machine *machine, const struct pod_spec *spec,
                                   const struct flavor *flavor);
const struct taint *machine_repelling_taint(const struct machine *machine,
                                            const struct pod_spec *spec,
                                            const struct flavor *flavor);

/* Whether every machine gives both the same verdict. */
bool machine_judges_alike(const struct pod_spec *a, const struct pod_spec *b);
bool machine_tolerations_equal(const toleration_span *a, const toleration_span *b);
