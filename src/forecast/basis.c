#include "basis.h"

#define BY(runtime_basis) (1 << (runtime_basis))

struct basis_words {
    int flag;
    const char *name;
};

struct basis
basis_of_run(const struct runtime_spread *spread)
{
    if (!spread) {
        return (struct basis){.flags = BY(RUNTIME_BY_LIMIT)};
    }
    int flags =
        BY(spread->basis) | (spread->thin ? BASIS_THIN : 0) | (spread->rough ? BASIS_ROUGH : 0);
    return (struct basis){(uint16_t) flags, spread->n_like, spread->n_like};
}

struct basis
basis_join(struct basis a, struct basis b)
{
    uint8_t most = MAX(a.most_runs, b.most_runs);
    uint8_t fewest_a = a.fewest_runs ? a.fewest_runs : most;
    uint8_t fewest_b = b.fewest_runs ? b.fewest_runs : most;
    return (struct basis){a.flags | b.flags, MIN(fewest_a, fewest_b), most};
}

enum estimate_footing
basis_footing(struct basis basis)
{
    int certain = BASIS_GRACE | BASIS_BUDGET | BASIS_RESERVATION;
    return basis.flags & (BASIS_ROUGH | BASIS_CHECKS) ? FOOTING_GUESS
           : basis.flags & BASIS_THIN                 ? FOOTING_THIN
           : basis.flags & ~certain                   ? FOOTING_USUAL
                                                      : FOOTING_BOUNDED;
}

/* Appends a list like "time limits and grace periods", unless it would be empty. */
static void
list_traits(int flags, struct buf *list)
{
    static const struct basis_words traits[] = {
        {BY(RUNTIME_BY_EXPECTED), "expected run times"},
        {BY(RUNTIME_BY_LIMIT), "time limits"},
        {BY(RUNTIME_BY_ELAPSED), "time run so far"},
        {BASIS_GRACE, "termination grace periods"},
    };
    int n_left = 0;
    for (size_t i = 0; i < ARRAY_SIZE(traits); i++) {
        n_left += (flags & traits[i].flag) != 0;
    }
    for (size_t i = 0; i < ARRAY_SIZE(traits); i++) {
        if (flags & traits[i].flag) {
            n_left--;
            buf_printf(list, "%s%s", traits[i].name, n_left > 1 ? ", " : n_left ? " and " : "");
        }
    }
}

void
basis_describe(struct basis basis, struct buf *phrase)
{
    struct buf traits = {0};
    list_traits(basis.flags, &traits);
    if (basis.most_runs) {
        buf_printf(phrase, "%d%s finished job%s like those that it waits for", basis.fewest_runs,
                   basis.fewest_runs < basis.most_runs ? " or more" : "",
                   basis.most_runs > 1 ? "s" : "");
    }
    if (traits.length) {
        buf_printf(phrase,
                   basis.most_runs ? ", and their %s" : "the %s of the jobs that it waits for",
                   traits.data);
    }
    static const struct basis_words others[] = {
        {BY(RUNTIME_BY_OTHER_JOBS), "finished jobs with other names"},
        {BASIS_RULES, "a wait that the queues' rules set, such as a minimum run time"},
        {BASIS_BUDGET, "the time at which a Budget resets"},
        {BASIS_RESERVATION, "the times of a Reservation"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
        if (basis.flags & others[i].flag) {
            buf_separate(phrase, ", and ");
            buf_add_string(phrase, others[i].name);
        }
    }
    if (!phrase->length) {
        buf_add_string(phrase, "quota that is free now");
    }
    if (basis.flags & BASIS_AFTER) {
        buf_add_string(phrase, "; the jobs in usher/after are taken to succeed");
    }
    if (basis.flags & BASIS_CHECKS) {
        buf_add_string(phrase, "; admission checks add an unknown time");
    }
    buf_destroy(&traits);
}
