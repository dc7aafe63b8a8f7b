/* site_room.h: how many more pods a site can serve, whichever devices kube-scheduler picks.
 *
 * kube-scheduler takes pods in any order, and gives each any devices that suit it.  So a pod has
 * room only if each pending need, its own included, can still be served after all the other pods
 * have taken the devices that are worst for that need.  Without counters and constraints the count
 * is exact where any two sets of matching devices are disjoint or nested.  It is never too high. */
#pragma once

#include "device_index.h"

/* Why there is no room for one more pod. */
enum device_obstacle {
    DEVICES_TOO_FEW,
    DEVICES_NO_CLASS,
    DEVICES_CONTESTED,  /* The pod could take a device that another pod depends on. */
    DEVICES_UNMATCHED,  /* Too few are sure to meet the claim's constraints. */
    DEVICES_UNKNOWN,    /* Whether they match depends on an expression outside the subset. */
    DEVICES_FAILING,    /* An expression fails on one of them. */
    DEVICES_INCOMPLETE, /* Their pool lacks a slice. */
    DEVICES_ENTANGLED,  /* They share counters with the devices of other nodes. */
    DEVICES_UNSUPPORTED,
};

struct device_room {
    int64_t pods;

    /* What limits 'pods'.  'need' is one of the new pod's, or NULL if no need does. */
    const struct device_need *need;
    enum device_obstacle obstacle;
};

/* Lowers 'room' to the number of pods like 'new', whose counts are not read, that 'site' can serve
 * beside its pending pods. */
void site_room_limit(const struct device_site *site, const struct pending_pods *new,
                     enum counted_pods counted, struct device_room *room);

/* Whether some pending pod cannot be served, even if all get the devices that suit the others. */
bool site_is_overcommitted(const struct device_site *site);

/* What a site has for one need, if nothing is held. */
struct site_offer {
    bool possible; /* The need may get one of its devices. */
    bool enough;   /* It certainly has enough for one option. */
    enum device_obstacle obstacle;
};
struct site_offer site_offer_for(const struct device_site *site, const struct device_need *need);
