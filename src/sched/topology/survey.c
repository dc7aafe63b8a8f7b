#include "survey.h"

#include <string.h>

#include "column.h"

#define MAX_SURVEYS 64

/* Visiting one changed machine costs about as much as counting this many from the columns. */
#define NODES_PER_CHANGE 16

static void
count_slot(struct survey *survey, const struct domain_tree *tree, size_t slot)
{
    survey->pods[slot] = survey->verdicts[slot] == VERDICT_ELIGIBLE
                             ? machines_room(&tree->slots.items[slot], 1, &survey->request, NULL,
                                             survey->assume_empty)
                             : 0;
}

static void
count_all(struct survey *survey, struct domain_tree *tree)
{
    int32_t *pods = survey->pods;
    size_t n = tree->slots.n;
    const int64_t *spare = column_get(tree, POD_SLOTS, survey->assume_empty);
    for (size_t slot = 0; slot < n; slot++) {
        int32_t most = (int32_t) MIN(spare[slot], INT32_MAX);
        pods[slot] = survey->verdicts[slot] == VERDICT_ELIGIBLE ? most : 0;
    }

    VEC_FOR_EACH (amount, &survey->request) {
        spare = column_get(tree, amount->resource, survey->assume_empty);
        for (size_t slot = 0; amount->value > 0 && slot < n; slot++) {
            int64_t most = spare[slot] / amount->value;
            pods[slot] = (int32_t) MIN(most, pods[slot]);
        }
    }
}

static void
judge_slot(struct survey *survey, const struct domain_tree *tree, size_t slot)
{
    survey->verdicts[slot] =
        (uint8_t) machine_judge(tree->slots.items[slot], survey->spec, tree->flavor);
}

/* Matching labels is the costly part, and pods of many sizes have the same constraints. */
static void
judge_all(struct survey *survey, const struct domain_tree *tree)
{
    VEC_FOR_EACH (other, &tree->surveys) {
        if (machine_judges_alike((*other)->spec, survey->spec)) {
            memcpy(survey->verdicts, (*other)->verdicts, tree->slots.n);
            return;
        }
    }
    for (size_t slot = 0; slot < tree->slots.n; slot++) {
        machines_prefetch_nodes(tree->slots.items, tree->slots.n, slot);
        judge_slot(survey, tree, slot);
    }
}

static struct survey *
survey_create(struct domain_tree *tree, const struct pod_demand *pods, bool assume_empty)
{
    struct survey *survey = rc_new(sizeof *survey);
    struct amount *request = rc_array(survey, pods->node.n, sizeof *request);
    for (size_t i = 0; i < pods->node.n; i++) {
        request[i].resource = rc_atom(survey, pods->node.items[i].resource);
        request[i].value = pods->node.items[i].value;
    }
    survey->request = (amount_span){request, pods->node.n};
    survey->spec = rc_adopt(survey, rc_ref(pods->spec));
    survey->assume_empty = assume_empty;
    survey->id = ++tree->n_surveys_made;
    survey->verdicts = xcalloc(tree->slots.n, sizeof *survey->verdicts);
    survey->pods = xcalloc(tree->slots.n, sizeof *survey->pods);

    judge_all(survey, tree);
    count_all(survey, tree);
    survey->n_seen = domain_tree_version(tree);
    return survey;
}

void
survey_destroy(struct survey *survey)
{
    free(survey->verdicts);
    free(survey->pods);
    rc_unref(survey);
}

static void
catch_up(struct survey *survey, struct domain_tree *tree)
{
    if (!domain_tree_changed_little(tree, survey->n_seen, NODES_PER_CHANGE)) {
        count_all(survey, tree);
    } else {
        for (size_t i = survey->n_seen - tree->n_forgotten; i < tree->touched.n; i++) {
            count_slot(survey, tree, tree->touched.items[i]);
        }
    }
    survey->n_seen = domain_tree_version(tree);
}

static bool
serves(const struct survey *survey, const struct pod_demand *pods, bool assume_empty)
{
    return survey->assume_empty == assume_empty && amounts_equal(&survey->request, &pods->node) &&
           (survey->spec == pods->spec || machine_judges_alike(survey->spec, pods->spec));
}

const struct survey *
survey_get(struct domain_tree *tree, const struct pod_demand *pods, bool assume_empty)
{
    size_t i = 0;
    while (i < tree->surveys.n && !serves(tree->surveys.items[i], pods, assume_empty)) {
        i++;
    }
    if (i == tree->surveys.n) {
        struct survey *created = survey_create(tree, pods, assume_empty);
        if (i == MAX_SURVEYS) {
            survey_destroy(tree->surveys.items[--i]);
            tree->surveys.n--;
        }
        VEC_PUSH(&tree->surveys, created);
    }

    struct survey *survey = tree->surveys.items[i];
    memmove(tree->surveys.items + 1, tree->surveys.items, i * sizeof *tree->surveys.items);
    tree->surveys.items[0] = survey;
    catch_up(survey, tree);
    return survey;
}

void
survey_rejudge(struct domain_tree *tree, uint32_t slot)
{
    VEC_FOR_EACH (survey, &tree->surveys) {
        judge_slot(*survey, tree, slot);
        count_slot(*survey, tree, slot);
    }
}
