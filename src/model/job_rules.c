#include "usher/model/job_rules.h"

#include "usher/model/intern.h"

const struct job_rules *
job_rules_make(const struct job_rules *draft)
{
    if (!draft->sweep && !draft->after.n) {
        return NULL;
    }
    struct job_rules *rules = rc_new(sizeof *rules);
    struct dependency *after = rc_copy(rules, draft->after.items, draft->after.n, sizeof *after);
    rules->sweep = rc_atom(rules, draft->sweep);
    rules->sweep_limit = draft->sweep ? draft->sweep_limit : 0;
    rules->after.items = after;
    rules->after.n = draft->after.n;

    struct buf key = intern_key("job_rules");
    intern_key_pointer(&key, rules->sweep);
    intern_key_number(&key, (uint64_t) rules->sweep_limit);
    for (size_t i = 0; i < rules->after.n; i++) {
        after[i].job = rc_atom(rules, after[i].job);
        intern_key_pointer(&key, after[i].job);
        intern_key_number(&key, after[i].outcome);
        intern_key_number(&key, after[i].state);
    }
    return intern_object(rules, &key);
}
