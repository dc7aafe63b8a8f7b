#include "budget_status.h"

#include <math.h>
#include <stdio.h>

#define NEARLY_SPENT 80 /* Percent. */
#define SPENT 100

#define NOTABLE_PART 0.01
#define STEADY_INTERVAL USEC_MINUTE
#define CHANGING_INTERVAL (10 * USEC_SECOND) /* On a busy queue the rate changes all the time. */

struct hours_text {
    char text[64];
};

/* A plain decimal number, with no zeros at the end of its fraction. */
static struct hours_text
format_hours(double hours, int decimals)
{
    struct hours_text result;
    char *end = result.text + snprintf(result.text, sizeof result.text, "%.*f", decimals,
                                       MIN(MAX(hours, 0), 1e40));
    while (decimals && end[-1] == '0') {
        end--;
    }
    end[end[-1] == '.' ? -1 : 0] = '\0';
    return result;
}

/* Like "1250.5", "0.0042" or, of memory, "1.5Gi". */
static void
add_rounded(struct buf *out, atom_t resource, double hours)
{
    bool is_memory = str_equal(resource, "memory");
    hours /= is_memory ? 1 << 30 : 1;
    int decimals = hours >= 1 || hours <= 0 ? 1 : 1 - (int) floor(log10(hours));
    buf_printf(out, "%s%s", format_hours(hours, MIN(decimals, CHECKPOINT_DECIMALS)).text,
               is_memory ? "Gi" : "");
}

static void
add_to_summary(struct buf *summary, atom_t resource, double hours)
{
    buf_separate(summary, ", ");
    add_rounded(summary, resource, hours);
    buf_printf(summary, " %s-hours", resource);
}

/* What the status will say, so that a restart comes to the same warnings. */
static double
spent_as_stored(const struct spending *spending)
{
    return strtod(format_hours(spending->spent, CHECKPOINT_DECIMALS).text, NULL);
}

static double
hours_until_warning(const struct spending *spending)
{
    return spending->limit * NEARLY_SPENT / 100 - spent_as_stored(spending);
}

static void
add_effect(struct buf *message, const struct budget *budget, usec_t resets_at)
{
    buf_printf(message, "New jobs that ask for them %s until the Budget is raised",
               budget->demote ? "are demoted" : "wait");
    if (resets_at != USEC_NEVER) {
        buf_printf(message, ", or resets at %s", usec_format(resets_at).text);
    }
}

static void
want_state(struct status_diff *diff, const struct budget *budget,
           const struct budget_status *status)
{
    cJSON *spent_at = json_new_object(), *warned = json_new_object();
    struct buf resources = {0}, effect = {0};
    VEC_FOR_EACH (spending, &status->resources) {
        if (spending->spent_at) {
            json_add_string(spent_at, spending->resource,
                            usec_format_micro(spending->spent_at).text);
            json_add_int(warned, spending->resource, SPENT);
            buf_separate(&resources, " and ");
            buf_add_string(&resources, spending->resource);
        } else if (hours_until_warning(spending) <= 0) {
            json_add_int(warned, spending->resource, NEARLY_SPENT);
        }
    }
    if (resources.length) {
        add_effect(&effect, budget, status->period.end);
        conditions_set(&diff->conditions, "Spent", true, "HoursSpent",
                       "The hours of %s are spent. %s", resources.data, effect.data);
    } else {
        conditions_set(&diff->conditions, "Spent", false, "HoursLeft",
                       "Every resource has hours left");
    }
    buf_destroy(&resources);
    buf_destroy(&effect);
    status_diff_want_conditions(diff);
    status_diff_want_map(diff, "spentAt", spent_at);
    status_diff_want_map(diff, "warned", warned);
    status_diff_want(diff, "periodStart", json_add_time(NULL, NULL, status->period.start));
    status_diff_want(
        diff, "resetsAt",
        status->period.end == USEC_NEVER ? NULL : json_add_time(NULL, NULL, status->period.end));
}

static void
want_figures(struct status_diff *diff, const struct budget_status *status, usec_t now)
{
    cJSON *spent = json_new_object(), *remaining = json_new_object(), *summary = json_new_object();
    struct buf spent_text = {0}, remaining_text = {0};
    VEC_FOR_EACH (spending, &status->resources) {
        atom_t resource = spending->resource;
        double left = spending->spent_at ? 0 : spending->limit - spent_as_stored(spending);
        json_add_string(spent, resource, format_hours(spending->spent, CHECKPOINT_DECIMALS).text);
        json_add_string(remaining, resource, format_hours(left, CHECKPOINT_DECIMALS).text);
        add_to_summary(&spent_text, resource, spending->spent);
        add_to_summary(&remaining_text, resource, left);
    }
    json_add_string(summary, "spent", buf_string(&spent_text));
    json_add_string(summary, "remaining", buf_string(&remaining_text));
    buf_destroy(&spent_text);
    buf_destroy(&remaining_text);
    status_diff_want_map(diff, "spent", spent);
    status_diff_want_map(diff, "remaining", remaining);
    status_diff_want(diff, "summary", summary);
    status_diff_want(diff, "observedAt", json_add_string(NULL, NULL, usec_format_micro(now).text));
}

static usec_t
time_to_spend(const struct spending *spending, double hours)
{
    double time = ceil(MAX(hours, 0) / spending->rate * (double) USEC_HOUR);
    return time < (double) STEADY_INTERVAL ? (usec_t) time : STEADY_INTERVAL;
}

/* How long the stored figure of one resource may stay, which is 0 if it is due.  'age_left' is the
 * same by the age of the checkpoint alone. */
static usec_t
time_until_due(const struct spending *spending, const struct checkpoint *stored, usec_t age_left)
{
    const struct spending *old = VEC_FIND(&stored->resources, resource, spending->resource);
    double moved = old ? fabs(spent_as_stored(spending) - old->spent) : 0;
    if (!old || spending->rate <= 0) {
        return !old || moved > 0 ? 0 : USEC_NEVER;
    }
    double step = NOTABLE_PART * MAX(spending->limit, spending->spent);
    usec_t time = MIN(age_left, time_to_spend(spending, step - moved));
    if (hours_until_warning(spending) > 0) {
        time = MIN(time, time_to_spend(spending, hours_until_warning(spending)));
    }
    return time > 0 || moved > 0 ? time : STEADY_INTERVAL;
}

usec_t
budget_status_plan(struct status_diff *diff, const struct budget *budget,
                   const struct budget_status *status, struct count_key key, usec_t now,
                   uint64_t *rates)
{
    want_state(diff, budget, status);
    status_diff_want(diff, "countedFor", json_adopt_string(NULL, NULL, count_key_format(key)));

    uint64_t present_rates = 0;
    VEC_FOR_EACH (spending, &status->resources) {
        present_rates = hash_bytes(&spending->rate, sizeof spending->rate, present_rates);
    }
    const struct checkpoint *stored = checkpoint_decode(diff->stored);
    usec_t interval = present_rates == *rates ? STEADY_INTERVAL : CHANGING_INTERVAL;
    usec_t wait = stored && !diff->patch ? USEC_NEVER : 0;
    for (size_t i = 0; wait && i < status->resources.n; i++) {
        usec_t age_left = MAX(stored->observed_at + interval - now, 0);
        usec_t time = time_until_due(&status->resources.items[i], stored, age_left);
        wait = MIN(wait, time);
    }
    rc_unref(stored);
    if (wait) {
        return wait;
    }
    want_figures(diff, status, now);
    *rates = present_rates;
    return USEC_NEVER; /* The write's reply leads to another comparison. */
}

static bool
member_differs(const cJSON *old, const cJSON *new, const char *map, const char *key)
{
    return !json_equal(json_member(json_get(old, map), key), json_member(json_get(new, map), key));
}

static int64_t
warning_of(const cJSON *status, atom_t resource)
{
    return json_int(json_member(json_get(status, "warned"), resource), "", 0);
}

void
budget_status_announce(struct event_sink *events, const struct event_subject *subject,
                       const struct budget *budget, const cJSON *old, const cJSON *new)
{
    bool same_period = json_time(old, "periodStart") == json_time(new, "periodStart");
    usec_t resets_at = json_get(new, "resetsAt") ? json_time(new, "resetsAt") : USEC_NEVER;
    VEC_FOR_EACH (hours, &budget->hours) {
        atom_t resource = hours->resource;
        int64_t level = warning_of(new, resource);
        if (level <= (same_period ? warning_of(old, resource) : 0) &&
            !(level == SPENT && member_differs(old, new, "spentAt", resource))) {
            continue;
        }
        struct buf note = {0};
        const char *spent = json_member_string(json_get(new, "spent"), resource);
        add_rounded(&note, resource, strtod(str_or(spent, "0"), NULL));
        buf_add_string(&note, " of ");
        add_rounded(&note, resource, (double) hours->value / (double) QUANTITY_ONE);
        buf_printf(&note, " hours of %s are spent", resource);
        if (level == SPENT) {
            buf_add_string(&note, ". ");
            add_effect(&note, budget, resets_at);
        } else if (resets_at != USEC_NEVER) {
            buf_printf(&note, ". The Budget resets at %s", usec_format(resets_at).text);
        }
        event_emit(events, subject, EVENT_WARNING,
                   level == SPENT ? "BudgetSpent" : "BudgetNearlySpent", "%s", note.data);
        buf_destroy(&note);
    }
}
