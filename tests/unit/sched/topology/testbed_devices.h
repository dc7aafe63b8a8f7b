/* testbed_devices.h: slices, needs and holds in a few characters each. */
#pragma once

#include "testbed.h"
#include "usher/sched/devices.h"

#define GPU_MEMORY 40

/* Publishes a slice that is the whole pool 'name', or with NULL 'devices' removes it.  'reach' is a
 * node's name, "rack=<value>" or "all".  "<pool>#<n>" names one of a pool's two slices.
 *
 * 'devices' is separated by spaces, and they are named "0", "1" and so on.  Each is a letter, its
 * kind, and then any of these, in this order:
 *
 *   <digit>              its attribute "numa"
 *   !                    it has a taint
 *   /<set>.<memory>      it takes that much of the GPU_MEMORY of a counter set
 *   .<bits>              and those of the set's eight slots, in hexadecimal
 *   *<n>                 there are n such devices */
void testbed_slice(struct testbed *testbed, const char *name, const char *reach,
                   const char *devices);

/* Returns the same object for the same text, and NULL for NULL.  Needs are separated by spaces, and
 * the options of one by "|".  An option is "<kinds>:<count>", as "ab:2", with the count 0 for All
 * and a final "!" to tolerate taints.  The kind "?" is an expression outside the subset, and "#"
 * one that fails.  The needs that start with "=" must match in "numa", and one that starts with "@"
 * is for the extended resource "gpu". */
const struct pod_devices *testbed_needs(struct testbed *testbed, const char *text);

/* Adds and returns a hold of 'devices', as "n1/0 n1/2", by one more pod of the first pod set of
 * 'job' on 'node'.  If 'job' is NULL, no placement accounts for the pod. */
const struct device_hold *testbed_hold(struct testbed *testbed, const struct testbed_job *job,
                                       const char *node, const char *devices);
