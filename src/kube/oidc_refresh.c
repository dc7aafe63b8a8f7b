#include "oidc_refresh.h"

#include <string.h>

#include "http.h"
#include "oidc_store.h"
#include "usher/base/base64.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

#define MIN_TOKEN_LIFE (10 * USEC_SECOND) /* As in kubectl. */
#define MAX_EXPIRY_SECONDS ((int64_t) 1 << 40)
#define REQUEST_TIMEOUT (30 * USEC_SECOND)
#define MAX_QUOTED_SIZE 200

/* Issuers differ in where they want the client's secret, so both places are tried. */
enum oidc_step {
    OIDC_CHECK_STORED,
    OIDC_DISCOVER,
    OIDC_EXCHANGE_WITH_BASIC,
    OIDC_EXCHANGE_WITH_FORM,
    OIDC_DONE,
};

struct oidc_refresh {
    struct loop *loop;
    struct access *access;
    oidc_refresh_done_fn *done;
    void *aux;

    enum oidc_step step;
    struct timer timer; /* Takes 'step'.  A reply's callback cannot, since that destroys 'http'. */
    char *token_endpoint;
    char *refusal; /* The most telling of the issuer's refusals so far, or NULL. */
    char *error;

    struct credentials issuer; /* The URL of the current request, and how to reach it. */
    struct http *http;
    struct http_call *call;
};

/* The claim "exp" of a JWT, or 0.  The signature is for the API server to check. */
static usec_t
expiry_of(const char *token)
{
    const char *dot = token && access_fits_header(token) ? strchr(token, '.') : NULL;
    if (!dot) {
        return 0;
    }
    struct buf padded = {0};
    for (const char *c = dot + 1; *c && *c != '.'; c++) {
        buf_add(&padded, *c == '-' ? "+" : *c == '_' ? "/" : c, 1);
    }
    while (padded.length % 4) {
        buf_add_char(&padded, '=');
    }
    char *text = base64_decode(buf_string(&padded), NULL);
    cJSON *claims = json_parse_string(text);
    int64_t seconds = json_int(claims, "exp", 0);
    json_free(claims);
    free(text);
    buf_destroy(&padded);
    return MAX(0, MIN(seconds, MAX_EXPIRY_SECONDS)) * USEC_SECOND;
}

static const char *
setting(const struct oidc_refresh *refresh, const char *key)
{
    return str_nonempty(json_string(refresh->access->oidc, key));
}

static void
go_to(struct oidc_refresh *refresh, enum oidc_step step)
{
    refresh->step = step;
    timer_start(refresh->loop, &refresh->timer, 0);
}

static void PRINTF_LIKE(2, 3) fail(struct oidc_refresh *refresh, const char *format, ...)
{
    char *cause = FORMAT_VARARGS(format);
    refresh->error = xasprintf("%s: user \"%s\": cannot refresh the OIDC id-token: %s",
                               refresh->access->oidc_path, refresh->access->oidc_user, cause);
    free(cause);
    go_to(refresh, OIDC_DONE);
}

/* Takes the tokens that 'source' has under these keys. */
static void
take_tokens(struct oidc_refresh *refresh, const cJSON *source, const char *id_key,
            const char *refresh_key)
{
    const char *refresh_token = str_nonempty(json_string(source, refresh_key));
    json_set_string(refresh->access->oidc, "id-token", json_string(source, id_key));
    if (refresh_token) {
        json_set_string(refresh->access->oidc, "refresh-token", refresh_token);
    }
}

static void
check_stored(struct oidc_refresh *refresh)
{
    /* kubectl may have refreshed the tokens since they were loaded. */
    cJSON *stored = oidc_store_read(refresh->access);
    if (expiry_of(json_string(stored, "id-token")) > expiry_of(setting(refresh, "id-token"))) {
        take_tokens(refresh, stored, "id-token", "refresh-token");
    }
    json_free(stored);

    if (expiry_of(setting(refresh, "id-token")) > clock_wall() + MIN_TOKEN_LIFE) {
        go_to(refresh, OIDC_DONE);
    } else if (setting(refresh, "refresh-token")) {
        go_to(refresh, OIDC_DISCOVER);
    } else {
        fail(refresh, "there is no refresh-token; sign in again");
    }
}

static void
take_endpoint(struct oidc_refresh *refresh, const cJSON *discovery)
{
    refresh->token_endpoint = str_copy_nonempty(json_string(discovery, "token_endpoint"));
    if (refresh->token_endpoint) {
        go_to(refresh, OIDC_EXCHANGE_WITH_BASIC);
    } else {
        fail(refresh, "%s names no token_endpoint", refresh->issuer.access.server);
    }
}

static void
take_grant(struct oidc_refresh *refresh, const cJSON *grant)
{
    if (!expiry_of(json_string(grant, "id_token"))) {
        fail(refresh, "%s gave no valid id_token; sign in again with the scope openid",
             refresh->token_endpoint);
        return;
    }
    take_tokens(refresh, grant, "id_token", "refresh_token");
    char *error = oidc_store_write(refresh->access);
    if (error) {
        LOG_WARN("the new OIDC tokens are not saved, so you may have to sign in again", "error",
                 error);
        free(error);
    }
    go_to(refresh, OIDC_DONE);
}

/* "invalid_client" replaces no other refusal, as it may mean only that the secret was misplaced. */
static void
note_refusal(struct oidc_refresh *refresh, int status, const cJSON *reply)
{
    if (refresh->refusal && str_equal(json_string(reply, "error"), "invalid_client")) {
        return;
    }
    struct buf cause = {0};
    buf_printf(&cause, "%s answered %d", refresh->issuer.access.server, status);
    for (const char *const *key = STRINGS("error", "error_description"); *key; key++) {
        if (json_string(reply, *key)) {
            buf_add_string(&cause, ": ");
            json_print_shortened(json_string(reply, *key), MAX_QUOTED_SIZE, &cause);
        }
    }
    free(refresh->refusal);
    refresh->refusal = buf_steal(&cause);
}

static void
on_reply(void *aux, const struct http_result *result)
{
    struct oidc_refresh *refresh = aux;
    refresh->call = NULL;
    cJSON *reply = json_parse_string(result->body->data);
    bool refused = result->status / 100 != 2 || json_get(reply, "error");
    if (result->error) {
        fail(refresh, "%s: %s", refresh->issuer.access.server, result->error);
    } else if (refused && refresh->step == OIDC_EXCHANGE_WITH_BASIC) {
        note_refusal(refresh, result->status, reply);
        go_to(refresh, OIDC_EXCHANGE_WITH_FORM);
    } else if (refused) {
        note_refusal(refresh, result->status, reply);
        fail(refresh, "%s", refresh->refusal);
    } else if (refresh->step == OIDC_DISCOVER) {
        take_endpoint(refresh, reply);
    } else {
        take_grant(refresh, reply);
    }
    json_free(reply);
}

/* Returns NULL or a message that the caller frees. */
static char *
read_issuer_authority(struct oidc_refresh *refresh)
{
    struct material *authority = &refresh->issuer.access.materials[MATERIAL_CA];
    const char *data = setting(refresh, "idp-certificate-authority-data");
    if (data) {
        authority->text = base64_decode(data, NULL);
        return authority->text ? NULL : xstrdup("idp-certificate-authority-data is not base64");
    }
    bool changed;
    authority->path = str_copy_nonempty(setting(refresh, "idp-certificate-authority"));
    return access_reread(&refresh->issuer.access, MATERIAL_CA, &changed);
}

/* Sends a GET, or a POST if 'form' is not empty.  Takes 'url' and 'form'. */
static void
send_request(struct oidc_refresh *refresh, char *url, struct buf form)
{
    refresh->issuer.access.server = url;
    char *error = str_has_prefix(url, "https://") ? read_issuer_authority(refresh)
                                                  : xasprintf("%s is not an https URL", url);
    refresh->http = error ? NULL : http_create(refresh->loop, &refresh->issuer, &error);
    if (error) {
        fail(refresh, "%s", error);
        free(error);
        buf_destroy(&form);
        return;
    }
    struct http_request request = {
        .method = form.length ? "POST" : "GET",
        .path = "",
        .content_type = form.length ? "application/x-www-form-urlencoded" : NULL,
        .body = form,
        .timeout = REQUEST_TIMEOUT,
        .done = on_reply,
        .aux = refresh,
    };
    refresh->call = http_start(refresh->http, &request);
    http_flush(refresh->http);
}

static void
discover(struct oidc_refresh *refresh)
{
    const char *issuer = setting(refresh, "idp-issuer-url");
    int length = (int) strlen(issuer);
    length -= issuer[length - 1] == '/';
    send_request(refresh, xasprintf("%.*s/.well-known/openid-configuration", length, issuer),
                 (struct buf){0});
}

/* Appends 'prefix' and the escaped 'value', unless that is NULL. */
static void
add_field(struct buf *text, const char *prefix, const char *value)
{
    if (value) {
        buf_add_string(text, prefix);
        kube_escape(text, value);
    }
}

static void
exchange(struct oidc_refresh *refresh)
{
    const char *client = setting(refresh, "client-id"), *secret = setting(refresh, "client-secret");
    struct buf form = {0};
    add_field(&form, "grant_type=refresh_token&refresh_token=", setting(refresh, "refresh-token"));
    if (refresh->step == OIDC_EXCHANGE_WITH_BASIC) {
        struct buf pair = {0};
        add_field(&pair, "", client);
        add_field(&pair, ":", str_or(secret, ""));
        refresh->issuer.access.basic = base64_encode(pair.data, pair.length);
        buf_destroy(&pair);
    } else {
        add_field(&form, "&client_id=", client);
        add_field(&form, "&client_secret=", secret);
    }
    send_request(refresh, xstrdup(refresh->token_endpoint), form);
}

static void
end_request(struct oidc_refresh *refresh)
{
    if (refresh->call) {
        http_cancel(refresh->call);
    }
    http_destroy(refresh->http);
    refresh->http = NULL;
    access_destroy(&refresh->issuer.access);
}

static void
take_step(struct timer *timer)
{
    struct oidc_refresh *refresh = CONTAINER_OF(timer, struct oidc_refresh, timer);
    end_request(refresh);
    if (refresh->step == OIDC_CHECK_STORED) {
        check_stored(refresh);
    } else if (refresh->step == OIDC_DISCOVER) {
        discover(refresh);
    } else if (refresh->step != OIDC_DONE) {
        exchange(refresh);
    } else {
        const char *token = refresh->error ? NULL : setting(refresh, "id-token");
        refresh->done(refresh->aux, token, expiry_of(token), refresh->error);
    }
}

struct oidc_refresh *
oidc_refresh_start(struct loop *loop, struct access *access, oidc_refresh_done_fn *done, void *aux)
{
    struct oidc_refresh *refresh = xmalloc(sizeof *refresh);
    *refresh = (struct oidc_refresh){
        .loop = loop,
        .access = access,
        .done = done,
        .aux = aux,
        .timer.fire = take_step,
    };
    go_to(refresh, OIDC_CHECK_STORED);
    return refresh;
}

void
oidc_refresh_destroy(struct oidc_refresh *refresh)
{
    if (refresh) {
        timer_cancel(refresh->loop, &refresh->timer);
        end_request(refresh);
        free(refresh->token_endpoint);
        free(refresh->refusal);
        free(refresh->error);
        free(refresh);
    }
}
