/* review.h: one call of an admission webhook, from its AdmissionReview to the reply. */
#pragma once

#include "serve/http/httpd.h"
#include "usher/model/validate_field.h"

struct review {
    const cJSON *request; /* All of the AdmissionRequest. */
    const cJSON *object;
    const cJSON *old;      /* NULL unless it is an update. */
    const char *namespace; /* Never NULL. */

    struct field_errors errors; /* Any error refuses the request. */
    struct field root;          /* 'object', as a field that reports to 'errors'. */
    cJSON *patch;               /* The steps of a JSON Patch. */
    cJSON *warnings;
    size_t n_left_out;  /* Warnings for which there was no room. */
    bool is_queued;     /* Set it for an object that will wait in a queue, or may be doing so. */
    bool needs_recheck; /* Set it if the answer may rest on a stale cache. */
};

/* Parses an AdmissionReview or a ConversionReview, which the caller frees.  On failure returns NULL
 * and puts the error in 'response'. */
cJSON *review_parse(const struct httpd_request *request, struct httpd_response *response);

/* Answers 'request', calling 'handler' for a creation or an update.  Returns 'needs_recheck', upon
 * which webhooks.c may drop the answer and handle the request once more, a moment later. */
typedef void review_handler_fn(void *aux, struct review *review);
bool review_serve(const struct httpd_request *request, review_handler_fn *handler, void *aux,
                  struct httpd_response *response);

/* Sets 'key' to 'value', which it takes, in the object at the dotted 'path', making that if need
 * be. */
void review_set(struct review *review, const char *path, const char *key, cJSON *value);

/* Likewise for a label or an annotation, unless it has that value.  NULL removes it. */
void review_put_string(struct review *review, const char *path, const char *key, const char *value);

/* A label or an annotation as the patch so far leaves it, or NULL. */
const char *review_label(const struct review *review, const char *key);
const char *review_annotation(const struct review *review, const char *key);

/* Adds a warning for the client to show.  Long ones are cut, and so is a long list of them. */
void review_add_warning(struct review *review, const char *text);

/* Likewise, and sets 'needs_recheck': for a warning about what Usher may not have seen yet. */
void review_warn(struct review *review, const char *format, ...) PRINTF_LIKE(2, 3);
