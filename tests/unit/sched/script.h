/* script.h: short ways to set up the harness and check it, for tests of the scheduler's rules.
 *
 * Quotas are written "f1 cpu=4 memory=8Gi, f2 cpu=2 memory=1Gi; g1 gpu=8": groups are parted by
 * semicolons, and flavors by commas.  "cpu=4/2/1" has borrowing limit 2 and lending limit 1; either
 * may be empty.  Flavors that do not exist are made.  A 'spec' or 'more' is the inside of a YAML
 * map. */
#pragma once

#include "harness.h"
#include "unit/test.h"

/* The harness of the present test, which has fair sharing off at first. */
extern struct harness *the_harness;

#define HARNESS_TEST(name) cmocka_unit_test_setup_teardown(name, script_setup, script_teardown)
int script_setup(void **state);
int script_teardown(void **state); /* Fails if a recount differs, or an atom is left. */

void script_apply(const char *format, ...) PRINTF_LIKE(1, 2);
void script_patch(const char *kind, const char *name, const char *yaml);
void script_annotate(const char *kind, const char *name, const char *key, const char *value);

/* Adds a ClusterQueue, and a LocalQueue of the same name. */
void script_queue(const char *name, const char *quotas, const char *spec);
void script_cohort(const char *name, const char *quotas, const char *spec);

/* The first lets things settle afterwards, and the second runs no pass. */
struct test_job *script_run(const char *name, const char *queue, int priority,
                            const char *requests);
struct test_job *script_submit(const char *name, const char *queue, int priority,
                               const char *requests, const char *more);
void script_settle(void);

/* Both let things settle afterwards. */
void script_finish(const char *name);
void script_stop(const char *name);

/* Why a job waits, as "<reason>: <message>", or "" if no reason is given.  Valid until the next. */
const char *script_why(const char *name);

/* The jobs that hold quota, oldest first, with "!" after each that is evicted. */
const char *script_running(void);

#define EXPECT_RUNNING(names) assert_string_equal(script_running(), names)
#define EXPECT_WHY(name, part) sample_expect_part(script_why(name), part)
