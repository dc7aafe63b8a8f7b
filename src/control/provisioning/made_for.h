/* made_for.h: tells the objects of a Workload's present quota reservation from earlier ones.
 *
 * After a preemption the next request can have the name of the last, and other flavors or counts.
 * So each request and PodTemplate has the annotation usher/made-for, which is "1-" and a hash of
 * the reservation's time, flavors and counts, and of how often the Workload had been evicted. */
#pragma once

#include "usher/model/provisioning.h"
#include "usher/model/workload.h"

struct made_for_text {
    char text[24];
};

/* Whether the Workload holds quota, and is not evicted, finished or deleted.  It may be NULL. */
bool reservation_is_live(const struct workload *workload);

/* The Workload has an admission in both. */
struct made_for_text made_for_format(const struct workload *workload);
bool made_for_matches(const struct provisioning_object *object, const struct workload *workload);
