/* policies.h: the 1,000 users and 200 policies of the scheduler's benchmark.
 *
 * Queues are in groups of ten, each under a cohort "c0-N".  The users are divided evenly among the
 * groups, and each submits to all queues of their group. */
#pragma once

#include "bench.h"
#include "usher/sched/policy.h"

#define N_USERS 1000
#define GROUP_SIZE 10

static inline atom_t
random_user(int queue, int n_queues, unsigned *seed)
{
    int per_group = N_USERS / (n_queues / GROUP_SIZE);
    char name[32];
    snprintf(name, sizeof name, "user-%d",
             queue / GROUP_SIZE * per_group + rand_r(seed) % per_group);
    return atom_new(name);
}

/* Takes 'json'. */
static inline void
give_policy(struct sched *sched, enum policy_kind kind, cJSON *json)
{
    const struct policy *policy = policy_decode(kind, json);
    check(!policy->meta.error, "a policy is invalid");
    sched_set_policy(sched, kind, policy->meta.name, policy);
    rc_unref(policy);
    json_free(json);
}

/* 100 QueuePolicies with every rule, of which the first are over eight groups each, so that every
 * queue is under one.  90 Budgets, of queues and of users.  10 Reservations of four cores, on the
 * days ahead, which the jobs' time limits do not reach.  With 'binding', a user may run a little
 * more than an even part of 'group_jobs', and a tenth of the Budgets are spent. */
static inline void
add_policies(struct sched *sched, int n_queues, int group_jobs, bool binding)
{
    int n_groups = n_queues / GROUP_SIZE, n_departments = (n_groups + 7) / 8;
    int running = binding ? group_jobs * n_groups * 5 / (4 * N_USERS) + 1 : 1000000;
    for (int i = 0; i < 100; i++) {
        bool wide = i < n_departments;
        bool of_queue = !wide && n_groups < 100;
        give_policy(
            sched, POLICY_QUEUE_POLICY,
            parse("{'metadata': {'name': 'p%d'}, 'spec': {'target': {'kind': '%s', 'name': '%s%d'},"
                  " 'perUser': {'running': %d, 'resources': {'cpu': %d}}, 'priority': {'max': 100},"
                  " 'aging': {'add': 1, 'every': '6h', 'upTo': 100}, 'fairBetweenUsers': true}}",
                  i, of_queue ? "ClusterQueue" : "Cohort",
                  wide       ? "c1-"
                  : of_queue ? "q"
                             : "c0-",
                  wide       ? i
                  : of_queue ? i % n_queues
                             : 2 * i % n_groups,
                  running, 8 * running));
    }
    for (int i = 0; i < 90; i++) {
        bool spent = binding && i % 10 == 1;
        give_policy(sched, POLICY_BUDGET,
                    parse("{'metadata': {'name': 'b%d'}, 'spec': {'target': {'kind': '%s', 'name':"
                          " '%s%d'}, 'hours': {'cpu': '%s'}, 'whenSpent': '%s'}}",
                          i, i % 2 ? "User" : "ClusterQueue", i % 2 ? "user-" : "q",
                          i % 2 ? 11 * i : 22 * i % n_queues, spent ? "0" : "1G",
                          i % 20 == 1 ? "Demote" : "Hold"));
    }
    for (int i = 0; i < 10; i++) {
        int group = 19 * i % n_groups;
        give_policy(sched, POLICY_RESERVATION,
                    parse("{'metadata': {'name': 'r%d'}, 'spec': {'target': {'kind': 'Cohort',"
                          " 'name': 'c0-%d'}, 'start': '1970-01-%02dT00:00:00Z', 'duration': '12h',"
                          " 'resources': {'cpu': 4}, 'for': ['q%d']}}",
                          i, group, i + 3, group * GROUP_SIZE));
    }
}

/* A Reservation on the root that every job reaches, so that free quota is kept from all. */
static inline void
add_near_reservation(struct sched *sched)
{
    give_policy(sched, POLICY_RESERVATION,
                parse("{'metadata': {'name': 'near'}, 'spec': {'target': {'kind': 'Cohort', 'name':"
                      " 'c3-0'}, 'start': '1970-01-01T06:00:00Z', 'duration': '12h', 'resources':"
                      " {'cpu': 64}, 'for': ['q0']}}"));
}
