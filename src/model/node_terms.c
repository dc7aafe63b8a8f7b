#include "node_terms.h"

#include "decode.h"

atom_t
node_terms_decode(void *owner, const cJSON *array, const struct node_term **terms, size_t *n_terms)
{
    struct node_term *items = rc_array(owner, json_count(array), sizeof *items);
    atom_t error = NULL;
    size_t n = 0;
    JSON_FOR_EACH (term, array) {
        atom_t labels =
            requirements_decode(owner, json_member(term, "matchExpressions"), &items[n].labels);
        atom_t fields =
            requirements_decode(owner, json_member(term, "matchFields"), &items[n].fields);
        if (labels) {
            error_set_once(owner, &error, "[%zu].matchExpressions%s", n, labels);
        } else if (fields) {
            error_set_once(owner, &error, "[%zu].matchFields%s", n, fields);
        }
        n++;
    }
    *terms = items;
    *n_terms = n;
    return error;
}

static bool
field_matches(const struct requirement *field, const char *node_name)
{
    bool listed = str_index(node_name, field->values.items, field->values.n) >= 0;
    return str_equal(field->key, "metadata.name") &&
           field->op == (listed ? MATCH_IN : MATCH_NOT_IN);
}

static bool
term_matches(const struct node_term *term, const char *node_name, const label_span *node_labels)
{
    VEC_FOR_EACH (requirement, &term->labels) {
        if (!requirement_matches(requirement, node_labels)) {
            return false;
        }
    }
    VEC_FOR_EACH (field, &term->fields) {
        if (!field_matches(field, node_name)) {
            return false;
        }
    }
    return term->labels.n || term->fields.n;
}

bool
node_terms_match(const struct node_term *terms, size_t n_terms, const char *node_name,
                 const label_span *node_labels)
{
    for (size_t i = 0; i < n_terms; i++) {
        if (term_matches(&terms[i], node_name, node_labels)) {
            return true;
        }
    }
    return false;
}
