#include "election.h"

static void
check_deadline(struct election *election, usec_t now)
{
    if (election->state == ELECTION_LEADING && now >= election->lead_until) {
        election->state = ELECTION_LOST;
    }
}

static bool
is_over(const struct election *election)
{
    return election->state == ELECTION_LOST || election->state == ELECTION_RESIGNED;
}

usec_t
election_wake_time(const struct election *election)
{
    bool idle = election->step == ELECTION_WAIT && !is_over(election);
    usec_t step = idle ? election->next_step_at : USEC_NEVER;
    return election->state == ELECTION_LEADING ? MIN(step, election->lead_until) : step;
}

/* When the Lease may be taken.  A deleted Lease is waited for too: its holder may still lead. */
static usec_t
free_at(const struct election *election)
{
    const struct election_record *record = &election->record;
    return record->holder == HOLDER_OTHER ? election->changed_at + record->duration : 0;
}

static enum election_step
choose_step(const struct election *election, usec_t now)
{
    bool ours = !election->missing && election->record.holder == HOLDER_SELF;
    if (election->state == ELECTION_RESIGNING) {
        return !election->has_written ? ELECTION_WAIT
               : !election->current   ? ELECTION_READ
               : ours                 ? ELECTION_RELEASE
                                      : ELECTION_WAIT;
    }
    if (!election->current || now < free_at(election)) {
        return ELECTION_READ;
    }
    return election->missing ? ELECTION_CREATE : ours ? ELECTION_RENEW : ELECTION_TAKE;
}

enum election_step
election_begin(struct election *election, usec_t now)
{
    check_deadline(election, now);
    if (is_over(election) || election->step != ELECTION_WAIT || now < election->next_step_at) {
        return ELECTION_WAIT;
    }
    election->step = choose_step(election, now);
    election->step_started_at = now;
    if (election->step == ELECTION_WAIT) {
        election->state = ELECTION_RESIGNED;
    } else if (election->step != ELECTION_READ) {
        election->has_written = true;
    }
    return election->step;
}

/* Returns the step that has ended. */
static enum election_step
end_step(struct election *election, usec_t now, usec_t next_step_at)
{
    enum election_step step = election->step;
    check_deadline(election, now);
    election->step = ELECTION_WAIT;
    election->next_step_at = election->state == ELECTION_RESIGNING ? now : next_step_at;
    return step;
}

static void
lead(struct election *election, usec_t until, usec_t now)
{
    if (election->state == ELECTION_LEADING ||
        (election->state == ELECTION_CAMPAIGNING && now < until)) {
        election->state = ELECTION_LEADING;
        election->lead_until = until;
    }
}

/* When to act after a read: now if the Lease is free, else at the next poll or when it lapses. */
static usec_t
time_to_act(const struct election *election, usec_t now)
{
    return MIN(MAX(free_at(election), now), now + election->retry_period);
}

void
election_succeeded(struct election *election, const struct election_record *record, usec_t now)
{
    if (record->version != election->record.version) {
        election->changed_at = now;
    }
    election->record = *record;
    election->current = true;
    election->missing = false;

    usec_t started_at = election->step_started_at;
    usec_t next = election->step == ELECTION_READ ? time_to_act(election, now)
                                                  : started_at + election->retry_period;
    enum election_step step = end_step(election, now, next);
    if (step == ELECTION_RELEASE) {
        election->state = ELECTION_RESIGNED;
    } else if (step != ELECTION_READ && record->holder == HOLDER_SELF) {
        lead(election, started_at + election->renew_deadline, now);
    } else if (election->state == ELECTION_LEADING && record->holder == HOLDER_OTHER) {
        election->state = ELECTION_LOST;
    }
}

void
election_not_found(struct election *election, usec_t now)
{
    bool creating = election->step == ELECTION_CREATE;
    election->current = election->missing = true;
    end_step(election, now, creating ? now + election->retry_period : time_to_act(election, now));
    /* The namespace is missing.  Lead without a Lease only if none has ever been seen, because
     * otherwise other candidates may exist. */
    if (creating && !election->record.version) {
        lead(election, USEC_NEVER, now);
    }
}

void
election_conflicted(struct election *election, usec_t now)
{
    /* The pause keeps a server that refuses every write from being asked in a tight loop. */
    election->current = false;
    end_step(election, now, now + election->retry_period / 20);
}

void
election_failed(struct election *election, usec_t now)
{
    /* A leader tries more often, since it has only until its deadline. */
    usec_t pause = election->retry_period / (election->state == ELECTION_LEADING ? 4 : 1);
    election->current = false;
    enum election_step step = end_step(election, now, now + pause);
    if (election->state == ELECTION_RESIGNING &&
        (step == ELECTION_READ || step == ELECTION_RELEASE)) {
        election->state = ELECTION_RESIGNED;
    }
}

void
election_resign(struct election *election, usec_t now)
{
    check_deadline(election, now);
    if (!is_over(election)) {
        election->state = ELECTION_RESIGNING;
        election->next_step_at = now;
    }
}
