/* review.h: one call of an admission webhook, from its AdmissionReview to the reply. */
#pragma once

#include "serve/http/httpd.h"
#include "usher/model/validate_field.h"

struct review {
    const cJSON *request; /* All of the AdmissionRequest. */
    const cJSON *object;
    const cJSON *old;      /* NULL unless it is an update. */
    const char *namespace; /* Never NULL. */

    struct field_errors errors; /* Any of these refuses the request. */
    struct field root;          /* 'object', as a field that reports to 'errors'. */
    cJSON *patch;               /* The steps of a JSON Patch. */
    cJSON *warnings;
    bool needs_recheck; /* The verdict may rest on a cache that is behind. */
};

/* The body of a review of any sort, which the caller frees; or NULL, and 'response' says why. */
cJSON *review_parse(const struct httpd_request *request, struct httpd_response *response);

/* Answers 'request' with what 'judge' makes of it.  Only creations and updates are judged.
 * Returns whether the answer is doubtful. */
typedef void review_handler_fn(void *aux, struct review *review);
bool review_serve(const struct httpd_request *request, review_handler_fn *handler, void *aux,
                  struct httpd_response *response);

/* Sets 'key' to 'value', which it takes, in the object at the dotted 'path', making that if need
 * be.  Two calls must not make the same object. */
void review_set(struct review *review, const char *path, const char *key, cJSON *value);

/* Adds a line for the client to show.  Most tell of something that Usher has not seen, so this asks
 * again too. */
void review_warn(struct review *review, const char *format, ...) PRINTF_LIKE(2, 3);
