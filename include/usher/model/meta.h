/* meta.h: the metadata and conditions that every object has.
 *
 * All model objects are immutable and reference-counted (base/rc.h), and their strings are atoms;
 * an absent or empty string is NULL.  Each X_decode() returns a new reference and never fails: an
 * object that cannot be used has 'meta.error' set, and whatever else could be read.  A function
 * that takes an 'owner' allocates its result inside that counted object, with which it is freed. */
#pragma once

#include "usher/base/json_fwd.h"
#include "usher/base/rc.h"
#include "usher/base/usec.h"
#include "usher/base/vec.h"

typedef SPAN(atom_t) atom_span;
typedef VEC(atom_t) atom_vec;

/* The first member of every object. */
struct meta {
    atom_t namespace, name, uid;
    uint64_t version; /* The resourceVersion. */
    int64_t generation;
    usec_t created;
    atom_span finalizers;
    atom_t error; /* "<field path>: <cause>", for the first field that is wrong. */
    bool deleting;
};

void meta_decode(void *owner, const cJSON *object, struct meta *meta);
bool meta_has_finalizer(const struct meta *meta, const char *finalizer);

/* Whether two versions of an object, which may be NULL, have the same spec.  An object that was
 * read from a file has no generation, and so always counts as changed. */
bool meta_has_same_spec(const struct meta *a, const struct meta *b);

/* The text of a label or an annotation in 'object', or NULL if it is absent or empty. */
const char *meta_label(const cJSON *object, const char *key);
const char *meta_annotation(const cJSON *object, const char *key);

/* Unlike meta_label(), this finds an empty label too, so that a webhook can refuse it. */
bool meta_has_label(const cJSON *object, const char *key);

/* Reads a boolean as Kubernetes spells one in a label or an annotation. */
bool meta_parse_bool(const char *text, bool *value) MUST_USE;

/* Reads a duration like "2h" as seconds, rounded up.  Returns 0 unless it is positive and fits. */
int32_t meta_parse_seconds(const char *text);

/* Sets '*error' to an atom of 'owner', unless it is set already: the first error is kept. */
void error_set_once(void *owner, atom_t *error, const char *format, ...) PRINTF_LIKE(3, 4);

/* The owner reference of any object's controller, or NULL. */
const cJSON *object_controller(const cJSON *object);

/* An object's controller.  All NULL if it has none. */
struct owner_ref {
    atom_t api_version, kind, name, uid;
};

void owner_ref_decode(void *owner, const cJSON *object, struct owner_ref *ref);

enum condition_status {
    CONDITION_FALSE,
    CONDITION_TRUE,
    CONDITION_UNKNOWN,
};
extern const char *const condition_status_names[];

struct condition {
    atom_t type, reason, message;
    usec_t since; /* lastTransitionTime. */
    int32_t observed_generation;
    enum condition_status status;
};

typedef SPAN(struct condition) condition_span;

void conditions_decode(void *owner, const cJSON *array, condition_span *conditions);
const struct condition *condition_find(const condition_span *conditions, const char *type);

/* Returns the condition if it exists and is True, or else NULL. */
const struct condition *condition_if_true(const condition_span *conditions, const char *type);
