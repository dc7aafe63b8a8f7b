#include "auth.h"

#include <openssl/sha.h>
#include <string.h>
#include <strings.h>

#include "status_reply.h"
#include "usher/base/atom.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"
#include "usher/base/table.h"

#define ANSWER_TTL (10 * USEC_SECOND)
#define REVIEW_TIME_LIMIT (10 * USEC_SECOND)
#define MAX_ANSWERS 2048
#define MAX_ANSWERS_SIZE ((size_t) 8 << 20) /* As JSON.  A TokenReview lists the user's groups. */
#define MAX_OPEN_REVIEWS 2048
#define MAX_OPEN_REVIEWS_PER_USER 256 /* So that one user cannot fill the limit above. */

/* Token reviews have a rate limit, because anyone who can reach a port can cause them. */
#define MAX_TOKEN_REVIEWS_PER_SECOND 30

static const struct kube_resource token_reviews = {"authentication.k8s.io", "v1", "tokenreviews",
                                                   "TokenReview"};
static const struct kube_resource access_reviews = {"authorization.k8s.io", "v1",
                                                    "subjectaccessreviews", "SubjectAccessReview"};

/* 'status' is the review's, or NULL if none came. */
typedef void answer_fn(void *aux, const cJSON *status);

struct auth_waiter {
    answer_fn *answer;
    void *aux;
};

/* A TokenReview or SubjectAccessReview.  It is open until it has a 'status', and is then cached. */
struct auth_review {
    struct auth *auth;
    atom_t key; /* A digest of the question, so that no token is kept. */
    const struct kube_resource *resource;
    atom_t user; /* Whom an access review is about. */
    cJSON *spec, *status;
    size_t status_size;
    /* The spec's groups, as JSON, until it is sent.  They are interned because they can be large,
     * and one request may need a hundred reviews. */
    atom_t groups;
    VEC(struct auth_waiter) waiters;
    struct kube_writer writer;
    struct timer timer; /* The timeout of an open review, then the expiry of a cached one. */
    struct list link;   /* In 'open', then in 'answers'. */
};

struct auth {
    struct kube_client *client;
    struct table reviews; /* By (NULL, key). */
    struct list open;
    struct list answers; /* Oldest first. */
    size_t n_answers, answers_size;
    usec_t second; /* The second of the monotonic clock that 'n_token_reviews' counts. */
    unsigned n_token_reviews;
    bool closing;
};

static void
notify(struct auth_review *review)
{
    VEC_FOR_EACH (waiter, &review->waiters) {
        waiter->answer(waiter->aux, review->status);
    }
    VEC_DESTROY(&review->waiters);
}

/* If the review is still open, its waiters are told that it failed. */
static void
review_destroy(struct auth_review *review)
{
    struct auth *auth = review->auth;
    table_remove(&auth->reviews, NULL, review->key);
    auth->n_answers -= review->status != NULL;
    auth->answers_size -= review->status_size;
    list_remove(&review->link);
    kube_writer_cancel(auth->client, &review->writer);
    timer_cancel(kube_client_loop(auth->client), &review->timer);
    notify(review);
    atom_unref(review->key);
    atom_unref(review->user);
    atom_unref(review->groups);
    json_free(review->spec);
    json_free(review->status);
    free(review);
}

static void
review_expire(struct timer *timer)
{
    review_destroy(CONTAINER_OF(timer, struct auth_review, timer));
}

static bool
review_compose(struct kube_writer *writer, struct kube_request *request)
{
    struct auth_review *review = CONTAINER_OF(writer, struct auth_review, writer);
    request->verb = KUBE_POST;
    request->timeout = REVIEW_TIME_LIMIT;
    request->body = json_new_object();
    json_add(review->spec, "groups", json_parse_string(review->groups));
    atom_set(&review->groups, NULL);
    json_add(request->body, "spec", review->spec);
    review->spec = NULL;
    kube_path(review->resource, NULL, NULL, NULL, &request->path);
    return true;
}

static void
review_finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct auth_review *review = CONTAINER_OF(writer, struct auth_review, writer);
    struct auth *auth = review->auth;
    const cJSON *status = reply->outcome == KUBE_OK ? json_get(reply->body, "status") : NULL;
    if (!status) {
        LOG_WARN("cannot check a caller", "kind", review->resource->kind, "error", reply->message);
        review_destroy(review);
        return;
    }
    char *text = json_to_string(status);
    size_t size = strlen(text);
    free(text);
    LIST_FOR_EACH (oldest, &auth->answers) {
        if (auth->n_answers < MAX_ANSWERS && auth->answers_size + size <= MAX_ANSWERS_SIZE) {
            break;
        }
        review_destroy(CONTAINER_OF(oldest, struct auth_review, link));
    }
    review->status = json_copy(status);
    review->status_size = size;
    auth->answers_size += size;
    list_remove(&review->link);
    list_append(&auth->answers, &review->link);
    auth->n_answers++;
    timer_start(kube_client_loop(auth->client), &review->timer, ANSWER_TTL);
    notify(review);
}

static atom_t
digest_of(const cJSON *spec, const char *groups)
{
    struct buf text = {0};
    unsigned char digest[SHA256_DIGEST_LENGTH];
    json_print(spec, &text);
    buf_add_string(&text, str_or(groups, ""));
    SHA256((const unsigned char *) text.data, text.length, digest);
    buf_truncate(&text, 0);
    for (size_t i = 0; i < sizeof digest; i++) {
        buf_printf(&text, "%02x", digest[i]);
    }
    atom_t key = atom_new(text.data);
    buf_destroy(&text);
    return key;
}

static size_t
count_open(const struct auth *auth, const char *user)
{
    size_t n = 0;
    LIST_FOR_EACH (link, &auth->open) {
        n += str_equal(CONTAINER_OF(link, struct auth_review, link)->user, user);
    }
    return n;
}

static bool
may_start(struct auth *auth, const struct kube_resource *resource, const cJSON *spec)
{
    if (auth->closing || table_count(&auth->reviews) - auth->n_answers >= MAX_OPEN_REVIEWS ||
        count_open(auth, json_string(spec, "user")) >= MAX_OPEN_REVIEWS_PER_USER) {
        return false;
    }
    usec_t second = clock_monotonic() / USEC_SECOND;
    if (second != auth->second) {
        auth->second = second;
        auth->n_token_reviews = 0;
    }
    return resource != &token_reviews || auth->n_token_reviews++ < MAX_TOKEN_REVIEWS_PER_SECOND;
}

static struct auth_review *
review_create(struct auth *auth, atom_t key, const struct kube_resource *resource,
              const cJSON *spec, const char *groups, enum kube_class class)
{
    static const struct kube_writer_ops ops = {review_compose, review_finish};
    struct auth_review *review = xmalloc(sizeof *review);
    *review = (struct auth_review){
        .auth = auth,
        .key = atom_ref(key),
        .resource = resource,
        .user = atom_new(json_string(spec, "user")),
        .spec = json_copy(spec),
        .groups = atom_new(groups),
        .writer = {.ops = &ops, .any_replica = true},
        .timer.fire = review_expire,
    };
    table_put(&auth->reviews, NULL, key, review);
    list_append(&auth->open, &review->link);
    timer_start(kube_client_loop(auth->client), &review->timer, REVIEW_TIME_LIMIT);
    kube_writer_queue(auth->client, &review->writer, class);
    return review;
}

/* Takes 'spec'.  'groups' is a member to add to it, or NULL. */
static void
ask(struct auth *auth, const struct kube_resource *resource, cJSON *spec, const cJSON *groups,
    enum kube_class class, answer_fn *answer, void *aux)
{
    char *groups_text = groups ? json_to_string(groups) : NULL;
    atom_t key = digest_of(spec, groups_text);
    struct auth_review *review = table_find(&auth->reviews, NULL, key);
    if (!review && may_start(auth, resource, spec)) {
        review = review_create(auth, key, resource, spec, groups_text, class);
    }
    free(groups_text);
    atom_unref(key);
    json_free(spec);

    if (review && !review->status) {
        VEC_PUSH(&review->waiters, (struct auth_waiter){answer, aux});
    } else {
        answer(aux, review ? review->status : NULL);
    }
}

struct auth *
auth_create(struct kube_client *client)
{
    struct auth *auth = xcalloc(1, sizeof *auth);
    auth->client = client;
    list_init(&auth->open);
    list_init(&auth->answers);
    return auth;
}

void
auth_destroy(struct auth *auth)
{
    if (auth) {
        auth->closing = true;
        TABLE_FOR_EACH (struct auth_review, review, &auth->reviews) {
            review_destroy(review);
        }
        free(auth);
    }
}

struct access_callback {
    auth_verdict_fn *done;
    void *aux;
};

static void
finish_check(void *check_, const cJSON *status)
{
    struct access_callback *check = check_;
    check->done(check->aux, !status                               ? AUTH_FAILED
                            : json_bool(status, "allowed", false) ? AUTH_ALLOWED
                                                                  : AUTH_DENIED);
    free(check);
}

void
auth_check(struct auth *auth, const cJSON *user, const struct auth_target *target,
           auth_verdict_fn *done, void *aux)
{
    cJSON *spec = json_new_object();
    json_add_string(spec, "user", json_string(user, "username"));
    json_add_string(spec, "uid", json_string(user, "uid"));
    json_add(spec, "extra", json_copy(json_get(user, "extra")));

    cJSON *attributes =
        json_add_object(spec, target->path ? "nonResourceAttributes" : "resourceAttributes");
    json_add_string(attributes, "verb", str_or(target->verb, "get"));
    json_add_string(attributes, "path", target->path);
    json_add_string(attributes, "group", target->group);
    json_add_string(attributes, "version", target->version);
    json_add_string(attributes, "namespace", target->namespace);
    json_add_string(attributes, "resource", target->resource);
    json_add_string(attributes, "subresource", target->subresource);
    json_add_string(attributes, "name", target->name);

    struct access_callback *check = xmalloc(sizeof *check);
    *check = (struct access_callback){done, aux};
    ask(auth, &access_reviews, spec, json_get(user, "groups"),
        target->urgent ? KUBE_URGENT : KUBE_STATUS, finish_check, check);
}

/* A request whose bearer token is being reviewed, for auth_identify() or auth_guard(). */
struct token_request {
    struct auth *auth;
    const struct httpd_request *request;
    auth_user_fn *known;
    auth_allowed_fn *allowed;
    void *aux;
};

static void
finish_guard(void *caller_, enum auth_verdict verdict)
{
    struct token_request *caller = caller_;
    if (verdict == AUTH_ALLOWED) {
        caller->allowed(caller->aux, caller->request);
    } else if (verdict == AUTH_DENIED) {
        status_reply(caller->request, 403, "the caller may not get %s", caller->request->path);
    } else {
        status_reply(caller->request, 503, "the caller's rights cannot be checked just now");
    }
    free(caller);
}

static void
finish_token(void *caller_, const cJSON *status)
{
    struct token_request *caller = caller_;
    const cJSON *user = json_get(status, "user");
    if (!status) {
        status_reply(caller->request, 503, "the bearer token cannot be checked just now");
    } else if (!json_bool(status, "authenticated", false) || !json_string(user, "username")) {
        status_reply(caller->request, 401, "the bearer token is not valid");
    } else if (caller->known) {
        caller->known(caller->aux, caller->request, user);
    } else {
        struct auth_target target = {.path = caller->request->path};
        auth_check(caller->auth, user, &target, finish_guard, caller);
        return;
    }
    free(caller);
}

static const char *
bearer_token(const struct httpd_request *request)
{
    static const char scheme[] = "Bearer ";
    const char *header = str_or(httpd_header(request, "Authorization"), "");
    return strncasecmp(header, scheme, strlen(scheme)) ? NULL : header + strlen(scheme);
}

static void
review_token(const char *token, struct token_request details)
{
    if (!token || !*token) {
        status_reply(details.request, 401, "a Kubernetes bearer token is needed");
        return;
    }
    struct token_request *caller = xmalloc(sizeof *caller);
    *caller = details;
    cJSON *spec = json_new_object();
    json_add_string(spec, "token", token);
    httpd_defer(caller->request);
    ask(caller->auth, &token_reviews, spec, NULL, KUBE_STATUS, finish_token, caller);
}

void
auth_identify(struct auth *auth, const struct httpd_request *request, auth_user_fn *known,
              void *aux)
{
    const char *forwarded = httpd_header(request, "X-Forwarded-Access-Token");
    review_token(
        str_or(bearer_token(request), forwarded),
        (struct token_request){.auth = auth, .request = request, .known = known, .aux = aux});
}

void
auth_guard(struct auth *auth, const struct httpd_request *request, auth_allowed_fn *allowed,
           void *aux)
{
    review_token(
        bearer_token(request),
        (struct token_request){.auth = auth, .request = request, .allowed = allowed, .aux = aux});
}
