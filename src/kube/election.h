/* election.h: the rules of leader election.  No I/O; is told the time, on the monotonic clock.
 *
 * The caller asks for the next step, carries it out, and reports the outcome, one step at a time.
 *
 * No two clocks are compared.  A leader counts its deadline from before it sent a renewal.  Others
 * count the longer duration from after they first saw that renewal. */
#pragma once

#include "usher/base/usec.h"

/* The fields of a stored Lease that the election depends on. */
struct election_record {
    enum election_holder {
        HOLDER_NONE,
        HOLDER_SELF,
        HOLDER_OTHER,
        HOLDER_DEAD, /* Another process, which is known to have exited. */
    } holder;
    uint64_t version;
    usec_t duration;
    int32_t transitions;
};

enum election_step {
    ELECTION_WAIT,
    ELECTION_READ,
    ELECTION_CREATE,
    ELECTION_TAKE, /* This step and those below require the version in 'record'. */
    ELECTION_RENEW,
    ELECTION_RELEASE,
};

/* Zero it, and set the members above the gap.  Others only read the rest. */
struct election {
    usec_t renew_deadline, retry_period;

    enum election_state {
        ELECTION_CAMPAIGNING,
        ELECTION_LEADING,
        ELECTION_RESIGNING,
        ELECTION_LOST, /* This state and ELECTION_RESIGNED are final. */
        ELECTION_RESIGNED,
    } state;
    usec_t lead_until;

    struct election_record record; /* As last seen.  Version 0 if no Lease has been seen. */
    usec_t changed_at;             /* When that version was first seen. */
    bool current;                  /* Whether 'record' is fresh enough to write from. */
    bool missing;                  /* Whether the last answer was a 404. */
    bool has_written;

    enum election_step step; /* In progress. */
    usec_t step_started_at, next_step_at;
};

/* When to call election_begin() again, which also notices that the deadline has passed. */
usec_t election_wake_time(const struct election *election);

/* Returns the step to carry out now.  Unless that is to wait, exactly one outcome must follow. */
enum election_step election_begin(struct election *election, usec_t now);

/* The outcomes.  A 404 to ELECTION_CREATE means that the namespace is missing. */
void election_succeeded(struct election *election, const struct election_record *record,
                        usec_t now);
void election_not_found(struct election *election, usec_t now);
void election_conflicted(struct election *election, usec_t now);
void election_failed(struct election *election, usec_t now);

/* Gives up leading or campaigning, and frees the Lease if it is ours. */
void election_resign(struct election *election, usec_t now);
