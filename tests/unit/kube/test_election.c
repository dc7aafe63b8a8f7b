/* Leader election on a simulated clock, and the proof that a holder has died. */
#include <stdlib.h>
#include <string.h>

#include "kube/election.h"
#include "kube/lease_identity.h"
#include "unit/test.h"

#define S USEC_SECOND
#define DURATION (15 * S)

static struct election
candidate(void)
{
    return (struct election){.renew_deadline = 10 * S, .retry_period = 2 * S};
}

static void
expect_step(struct election *election, usec_t now, enum election_step step)
{
    assert_int_equal(election_begin(election, now), step);
}

static void
sees(struct election *election, usec_t now, enum election_holder holder, uint64_t version)
{
    election_succeeded(election, &(struct election_record){holder, version, DURATION, 0}, now);
}

/* Returns a leader whose write was sent at 1 s. */
static struct election
leader(void)
{
    struct election election = candidate();
    expect_step(&election, S, ELECTION_READ);
    election_not_found(&election, S);
    expect_step(&election, S, ELECTION_CREATE);
    sees(&election, 2 * S, HOLDER_SELF, 1);
    assert_int_equal(election.state, ELECTION_LEADING);
    return election;
}

TEST(a_leader_renews_with_one_request_and_counts_from_sending_it)
{
    struct election election = leader();
    assert_int_equal(election.lead_until, 11 * S);
    expect_step(&election, 3 * S - 1, ELECTION_WAIT);
    expect_step(&election, 3 * S, ELECTION_RENEW);
    sees(&election, 4 * S, HOLDER_SELF, 2);
    assert_int_equal(election.lead_until, 13 * S);
}

TEST(a_renewal_confirmed_after_the_deadline_does_not_revive_a_leader)
{
    struct election election = leader();
    expect_step(&election, 3 * S, ELECTION_RENEW);
    assert_int_equal(election_wake_time(&election), 11 * S);
    sees(&election, 11 * S, HOLDER_SELF, 2);
    assert_int_equal(election.state, ELECTION_LOST);
    expect_step(&election, 20 * S, ELECTION_WAIT);
}

TEST(a_leader_survives_a_lost_reply_but_not_another_holder)
{
    struct election election = leader();
    expect_step(&election, 3 * S, ELECTION_RENEW);
    election_failed(&election, 8 * S);
    expect_step(&election, 9 * S, ELECTION_READ);
    sees(&election, 9 * S, HOLDER_SELF, 2);
    assert_int_equal(election.lead_until, 11 * S);
    expect_step(&election, 9 * S, ELECTION_RENEW);
    election_conflicted(&election, 9 * S);
    expect_step(&election, 10 * S, ELECTION_READ);
    sees(&election, 10 * S, HOLDER_OTHER, 3);
    assert_int_equal(election.state, ELECTION_LOST);
}

TEST(a_standby_waits_the_duration_from_the_last_change_that_it_saw)
{
    struct election election = candidate();
    usec_t now = S;
    while (election_begin(&election, now) == ELECTION_READ) {
        sees(&election, now, HOLDER_OTHER, now < 5 * S ? 1 : 2);
        now = election_wake_time(&election);
    }
    assert_int_equal(election.step, ELECTION_TAKE);
    assert_int_equal(now, 5 * S + DURATION);
}

TEST(a_free_lease_or_a_dead_holders_is_taken_at_once)
{
    for (int dead = 0; dead < 2; dead++) {
        struct election election = candidate();
        expect_step(&election, S, ELECTION_READ);
        sees(&election, S, dead ? HOLDER_DEAD : HOLDER_NONE, 1);
        expect_step(&election, S, ELECTION_TAKE);
    }
}

TEST(without_the_namespace_it_leads_and_goes_on_trying)
{
    struct election election = candidate();
    expect_step(&election, S, ELECTION_READ);
    election_not_found(&election, S);
    for (usec_t now = S; now < 100 * S; now += 2 * S) {
        expect_step(&election, now, ELECTION_CREATE);
        election_not_found(&election, now);
        assert_int_equal(election.state, ELECTION_LEADING);
    }
    expect_step(&election, 101 * S, ELECTION_CREATE);
    sees(&election, 101 * S, HOLDER_SELF, 1);
    assert_int_equal(election.lead_until, 111 * S);
}

TEST(resigning_frees_a_lease_that_was_won_meanwhile)
{
    struct election election = candidate();
    expect_step(&election, S, ELECTION_READ);
    sees(&election, S, HOLDER_NONE, 1);
    expect_step(&election, S, ELECTION_TAKE);
    election_resign(&election, S);
    election_failed(&election, S);
    expect_step(&election, S, ELECTION_READ);
    sees(&election, S, HOLDER_SELF, 2);
    expect_step(&election, S, ELECTION_RELEASE);
    sees(&election, S, HOLDER_NONE, 3);
    assert_int_equal(election.state, ELECTION_RESIGNED);
}

TEST(a_standby_resigns_without_a_request)
{
    struct election election = candidate();
    expect_step(&election, S, ELECTION_READ);
    sees(&election, S, HOLDER_OTHER, 1);
    election_resign(&election, S);
    expect_step(&election, S, ELECTION_WAIT);
    assert_int_equal(election.state, ELECTION_RESIGNED);
}

struct store {
    uint64_t version; /* 0 until it is created. */
    int holder;       /* A replica's identity, or 0. */
};

struct replica {
    struct election election;
    int identity;
    usec_t arrives_at, answered_at; /* When its request reaches the store, and the reply comes. */
    enum {
        PENDING,
        DONE,
        MISSING,
        REFUSED
    } result;
    struct store seen;
};

static void
serve(struct store *store, struct replica *replica)
{
    enum election_step step = replica->election.step;
    uint64_t expected = step == ELECTION_CREATE ? 0 : replica->election.record.version;
    if (step == ELECTION_READ) {
        replica->result = store->version ? DONE : MISSING;
    } else if (store->version == expected) {
        *store =
            (struct store){store->version + 1, step == ELECTION_RELEASE ? 0 : replica->identity};
        replica->result = DONE;
    } else {
        replica->result = REFUSED;
    }
    replica->seen = *store;
}

static void
answer(struct replica *replica, usec_t now, bool lost)
{
    int holder = replica->seen.holder;
    if (lost) {
        election_failed(&replica->election, now);
    } else if (replica->result == MISSING) {
        election_not_found(&replica->election, now);
    } else if (replica->result == REFUSED) {
        election_conflicted(&replica->election, now);
    } else {
        sees(&replica->election, now,
             !holder                       ? HOLDER_NONE
             : holder == replica->identity ? HOLDER_SELF
                                           : HOLDER_OTHER,
             replica->seen.version);
    }
}

static usec_t
delay(unsigned *seed)
{
    return rand_r(seed) % (rand_r(seed) % 12 ? S / 2 : 25 * S);
}

static void
run(struct store *store, struct replica *replica, usec_t now, unsigned *seed)
{
    if (election_begin(&replica->election, now) != ELECTION_WAIT) {
        replica->result = PENDING;
        replica->arrives_at = now + delay(seed);
        replica->answered_at = replica->arrives_at + delay(seed);
    }
    if (replica->election.step != ELECTION_WAIT && replica->result == PENDING &&
        now >= replica->arrives_at) {
        serve(store, replica);
    }
    if (replica->election.step != ELECTION_WAIT && now >= replica->answered_at) {
        answer(replica, now, rand_r(seed) % 8 == 0);
    }
    if (rand_r(seed) % 2000 == 0) {
        election_resign(&replica->election, now);
    }
}

TEST(two_never_lead_at_once_however_slow_or_lossy_the_server)
{
    unsigned seed = 1;
    struct store store = {0};
    struct replica replicas[3] = {0};
    int identities = 0, last_leader = 0, changes = 0;
    for (usec_t now = S; now < 20 * USEC_HOUR; now += S / 10) {
        int leaders = 0;
        for (struct replica *replica = replicas; replica < replicas + 3; replica++) {
            if (!replica->identity || replica->election.state >= ELECTION_LOST) {
                *replica = (struct replica){candidate(), ++identities};
            }
            run(&store, replica, now, &seed);
            if (replica->election.state == ELECTION_LEADING) {
                leaders++;
                changes += replica->identity != last_leader;
                last_leader = replica->identity;
            }
        }
        assert_in_range(leaders, 0, 1);
    }
    assert_true(changes > 500);
}

TEST(only_a_process_that_has_exited_on_this_host_counts_as_dead)
{
    struct lease_identity self, other;
    lease_identity_init(&self);
    lease_identity_init(&other);
    char *name = xstrdup(other.name);
    assert_false(lease_identity_is_dead(&self, name));
    lease_identity_destroy(&other);
    assert_true(lease_identity_is_dead(&self, name));

    name[self.scope_length - 2] ^= 1;
    assert_false(lease_identity_is_dead(&self, name));
    assert_false(lease_identity_is_dead(&self, "host_0c9c8f9e-57b5-4a53-9d6e-1f2a3b4c5d6e"));
    free(name);
    lease_identity_destroy(&self);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leader_renews_with_one_request_and_counts_from_sending_it),
        cmocka_unit_test(a_renewal_confirmed_after_the_deadline_does_not_revive_a_leader),
        cmocka_unit_test(a_leader_survives_a_lost_reply_but_not_another_holder),
        cmocka_unit_test(a_standby_waits_the_duration_from_the_last_change_that_it_saw),
        cmocka_unit_test(a_free_lease_or_a_dead_holders_is_taken_at_once),
        cmocka_unit_test(without_the_namespace_it_leads_and_goes_on_trying),
        cmocka_unit_test(resigning_frees_a_lease_that_was_won_meanwhile),
        cmocka_unit_test(a_standby_resigns_without_a_request),
        cmocka_unit_test(two_never_lead_at_once_however_slow_or_lossy_the_server),
        cmocka_unit_test(only_a_process_that_has_exited_on_this_host_counts_as_dead),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
