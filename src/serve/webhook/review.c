#include "review.h"

#include <string.h>

#include "usher/base/base64.h"
#include "usher/model/meta.h"

/* Bounds memory: a value can take two bytes as text and a hundred as a tree.  Real objects spend
 * over a dozen bytes on each value, so even the largest body that is accepted has fewer. */
#define MAX_VALUES 600000

/* The API server shortens all warnings of a request once they pass 4,096 characters together. */
#define MAX_WARNINGS 8
#define MAX_WARNING_LENGTH 450

/* The step of the patch so far for 'key' of the object at 'pointer', or NULL. */
static const cJSON *
find_step(const struct review *review, const char *pointer, const char *key)
{
    struct buf path = {0};
    buf_add_string(&path, pointer);
    json_pointer_add(&path, key, strlen(key));
    const cJSON *step = json_find(review->patch, "path", path.data);
    buf_destroy(&path);
    return step;
}

void
review_set(struct review *review, const char *path, const char *key, cJSON *value)
{
    struct buf pointer = {0};
    const cJSON *parent = review->object;
    while (*path) {
        size_t length = strcspn(path, ".");
        char *name = xstrndup(path, length);
        parent = json_member(parent, name);
        if (!json_is_object(parent) && !find_step(review, buf_string(&pointer), name)) {
            json_patch_add(review->patch, "add", buf_string(&pointer), name, json_new_object());
        }
        buf_printf(&pointer, "/%s", name);
        free(name);
        path += length + (path[length] == '.');
    }
    json_patch_add(review->patch, "add", buf_string(&pointer), key, value);
    buf_destroy(&pointer);
}

void
review_put_string(struct review *review, const char *path, const char *key, const char *value)
{
    const cJSON *present = json_member(json_get(review->object, path), key);
    if (value && !str_equal(json_string(present, ""), value)) {
        review_set(review, path, key, json_add_string(NULL, NULL, value));
    } else if (!value && present) {
        char *pointer = xasprintf("/%s", path);
        for (char *dot = pointer; (dot = strchr(dot, '.'));) {
            *dot = '/';
        }
        json_patch_add(review->patch, "remove", pointer, key, NULL);
        free(pointer);
    }
}

/* 'part' is "labels" or "annotations". */
static const char *
find_metadata(const struct review *review, const char *part, const char *key)
{
    char *pointer = xasprintf("/metadata/%s", part);
    const cJSON *step = find_step(review, pointer, key),
                *map = find_step(review, "/metadata", part);
    free(pointer);
    if (step) {
        return json_string(step, "value");
    }
    map = map ? json_get(map, "value") : json_get(json_get(review->object, "metadata"), part);
    return json_member_string(map, key);
}

const char *
review_label(const struct review *review, const char *key)
{
    return find_metadata(review, "labels", key);
}

const char *
review_annotation(const struct review *review, const char *key)
{
    return find_metadata(review, "annotations", key);
}

void
review_add_warning(struct review *review, const char *text)
{
    if (json_count(review->warnings) == MAX_WARNINGS) {
        review->n_left_out++;
        return;
    }
    char *line = xasprintf("%.*s%s", MAX_WARNING_LENGTH, text,
                           strlen(text) > MAX_WARNING_LENGTH ? "..." : "");

    /* A warning travels in an HTTP header and is shown on a terminal, so keep it printable
     * ASCII. */
    for (char *c = line; *c; c++) {
        if (*c < ' ' || *c > '~') {
            *c = '?';
        }
    }
    json_adopt_string(review->warnings, NULL, line);
}

void
review_warn(struct review *review, const char *format, ...)
{
    char *text = FORMAT_VARARGS(format);
    review_add_warning(review, text);
    free(text);
    review->needs_recheck = true;
}

static void
add_refusal(cJSON *verdict, const struct field_errors *errors)
{
    struct buf message = {0};
    field_errors_format(errors, &message);
    cJSON *status = json_add_object(verdict, "status");
    json_add_int(status, "code", 403);
    json_add_string(status, "reason", "Forbidden");
    json_adopt_string(status, "message", buf_steal(&message));
}

static void
add_patch(cJSON *verdict, const cJSON *patch)
{
    char *text = json_to_string(patch);
    json_add_string(verdict, "patchType", "JSONPatch");
    json_adopt_string(verdict, "patch", base64_encode(text, strlen(text)));
    free(text);
}

static void
print_reply(const char *uid, const struct review *review, struct buf *out)
{
    cJSON *reply = json_new_object();
    json_add_string(reply, "apiVersion", "admission.k8s.io/v1");
    json_add_string(reply, "kind", "AdmissionReview");
    cJSON *verdict = json_add_object(reply, "response");
    json_add_string(verdict, "uid", uid);
    json_add_bool(verdict, "allowed", !review->errors.list.n);
    if (review->errors.list.n) {
        add_refusal(verdict, &review->errors);
    } else if (json_first(review->patch)) {
        add_patch(verdict, review->patch);
    }
    if (json_first(review->warnings)) {
        json_add(verdict, "warnings", json_copy(review->warnings));
    }
    json_print(reply, out);
    json_free(reply);
}

static bool
answer(const cJSON *question, review_handler_fn *handler, void *aux, struct buf *out)
{
    struct review review = {
        .request = question,
        .object = json_get(question, "object"),
        .old = json_get(question, "oldObject"),
        .namespace = str_or(json_string(question, "namespace"), ""),
        .patch = json_new_array(),
        .warnings = json_new_array(),
    };
    if (json_is_object(review.object)) {
        review.root = field_root(review.object, &review.errors);
        handler(aux, &review);
    }
    if (review.n_left_out) {
        json_adopt_string(review.warnings, NULL,
                          xasprintf("and at least %zu more", review.n_left_out));
    }
    print_reply(json_string(question, "uid"), &review, out);
    field_errors_destroy(&review.errors);
    json_free(review.patch);
    json_free(review.warnings);
    return review.needs_recheck;
}

static bool
has_too_many_values(const char *text, size_t size)
{
    if (size < 2 * (size_t) MAX_VALUES) {
        return false;
    }
    size_t n_values = 0;
    bool in_string = false;
    for (size_t i = 0; i < size && n_values <= MAX_VALUES; i++) {
        if (text[i] == '"') {
            in_string = !in_string;
        } else if (in_string) {
            i += text[i] == '\\';
        } else {
            n_values += text[i] == ',' || text[i] == '[' || text[i] == '{';
        }
    }
    return n_values > MAX_VALUES;
}

cJSON *
review_parse(const struct httpd_request *request, struct httpd_response *response)
{
    if (has_too_many_values(request->body, request->body_size)) {
        response->status = 413;
        buf_printf(&response->body, "a review may hold %d JSON values\n", MAX_VALUES);
        return NULL;
    }
    char *error = NULL;
    cJSON *body = json_parse(request->body, request->body_size, &error);
    if (json_string(body, "request.uid")) {
        response->content_type = "application/json";
        return body;
    }
    response->status = 400;
    buf_printf(&response->body, "not a review: %s\n", str_or(error, "request.uid is missing"));
    json_free(body);
    free(error);
    return NULL;
}

bool
review_serve(const struct httpd_request *request, review_handler_fn *handler, void *aux,
             struct httpd_response *response)
{
    cJSON *body = review_parse(request, response);
    bool needs_recheck = body && answer(json_get(body, "request"), handler, aux, &response->body);
    json_free(body);
    return needs_recheck;
}
