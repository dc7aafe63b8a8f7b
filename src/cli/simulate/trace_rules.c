#include "trace_rules.h"

#define SEPARATORS ",;| \t\n"

typedef VEC(struct dependency) dependency_vec;

static const struct job_rules *
keep_rules(struct trace *trace, struct job_rules draft, dependency_vec *after)
{
    draft.after.items = after->items;
    draft.after.n = after->n;
    const struct job_rules *rules = job_rules_make(&draft);
    VEC_DESTROY(after);
    return rules ? rc_adopt(trace->owner, rules) : NULL;
}

static void
cut_outcome(char *item)
{
    char *colon = strrchr(item, ':');
    for (const char *const *word = STRINGS("succeeded", "failed", "ended"); colon && *word;
         word++) {
        if (!strcasecmp(colon + 1, *word)) {
            *colon = '\0';
        }
    }
}

const struct job_rules *
trace_rules_make(struct trace *trace, const char *after, const char *sweep, int32_t sweep_limit)
{
    if (!after && !sweep) {
        return NULL;
    }
    dependency_vec list = {0};
    char *copy = xstrdup(str_or(after, "")), *rest = copy;
    for (char *item; (item = strsep(&rest, SEPARATORS));) {
        cut_outcome(item);
        atom_t name = rc_atom(trace->owner, str_nonempty(item));
        if (name && !VEC_FIND(&list, job, name)) {
            VEC_PUSH(&list, (struct dependency){name, AWAIT_ENDED, DEPENDENCY_UNFINISHED});
        }
    }
    free(copy);
    return keep_rules(
        trace, (struct job_rules){rc_atom(trace->owner, sweep), .sweep_limit = sweep_limit}, &list);
}

void
trace_rules_link(struct trace *trace)
{
    struct table awaited = {0}, present = {0};
    VEC_FOR_EACH (job, &trace->jobs) {
        for (size_t i = 0; job->rules && i < job->rules->after.n; i++) {
            table_put(&awaited, job->queue->meta.namespace, job->rules->after.items[i].job, job);
        }
    }
    VEC_FOR_EACH (job, &trace->jobs) {
        job->is_awaited = table_find(&awaited, job->queue->meta.namespace, job->name);
        if (job->is_awaited) {
            table_put(&present, job->queue->meta.namespace, job->name, job);
        }
    }
    size_t n_dropped = 0;
    struct buf first = {0};
    VEC_FOR_EACH (job, &trace->jobs) {
        dependency_vec kept = {0};
        for (size_t i = 0; job->rules && i < job->rules->after.n; i++) {
            const struct dependency *dependency = &job->rules->after.items[i];
            if (table_find(&present, job->queue->meta.namespace, dependency->job)) {
                VEC_PUSH(&kept, *dependency);
            } else if (!n_dropped++) {
                buf_printf(&first, "\"%.*s\" on line %d",
                           (int) utf8_prefix_length(dependency->job, 60), dependency->job,
                           job->line);
            }
        }
        job->rules = job->rules ? keep_rules(trace, *job->rules, &kept) : NULL;
    }
    if (n_dropped) {
        buf_printf(
            &trace->notes,
            "%zu name(s) in the column after, such as %s, are of no job of the trace in that "
            "namespace, and count as ended\n",
            n_dropped, first.data);
    }
    buf_destroy(&first);
    table_destroy(&awaited);
    table_destroy(&present);
}
