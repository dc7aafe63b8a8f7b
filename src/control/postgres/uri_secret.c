#include "uri_secret.h"

#include <ctype.h>
#include <libpq-fe.h>

#include "usher/base/base64.h"

/* Drops white space at the end, such as the newline of a file. */
static char *
read_key(const cJSON *object, const char *key)
{
    const char *encoded = json_member_string(json_get(object, "data"), key);
    char *text = encoded ? base64_decode(encoded, NULL) : NULL;
    for (size_t n = text ? strlen(text) : 0; n && isspace((unsigned char) text[n - 1]); n--) {
        text[n - 1] = '\0';
    }
    return text;
}

/* 'object' is NULL if the Secret does not exist. */
static void
take(struct uri_secret *secret, const cJSON *object)
{
    char *uri = read_key(object, "uri"), *ca = read_key(object, "ca.crt");
    bool differs = !str_equal(uri, secret->uri) || !str_equal(ca, secret->ca);
    free(secret->uri);
    free(secret->ca);
    secret->uri = uri;
    secret->ca = ca;
    secret->exists = secret->is_listed = object != NULL;
    if (differs) {
        secret->changed(secret);
    }
}

static void
on_listing(void *secret_)
{
    struct uri_secret *secret = secret_;
    secret->is_listed = false;
}

static void
on_listed(void *secret_)
{
    struct uri_secret *secret = secret_;
    if (!secret->is_listed) {
        take(secret, NULL);
    }
}

static void
on_changed(void *secret, const cJSON *object)
{
    take(secret, object);
}

static void
on_deleted(void *secret, const cJSON *object UNUSED)
{
    take(secret, NULL);
}

void
uri_secret_start(struct uri_secret *secret, const struct runtime *runtime,
                 void (*changed)(struct uri_secret *secret))
{
    static const struct kube_resource resource = {"", "v1", "secrets", "Secret"};
    static const struct informer_ops ops = {on_listing, on_listed, on_changed, on_deleted};
    *secret = (struct uri_secret){.config = runtime->config, .changed = changed};

    /* With this selector, a role that names only the one Secret is enough. */
    char *selector = xasprintf("metadata.name=%s", secret->config->job_history.postgres_secret);
    struct informer_options options = {&resource, secret->config->namespace,
                                       .field_selector = selector};
    secret->informer = informer_create(runtime->client, &options, &ops, secret);
    free(selector);
}

void
uri_secret_destroy(struct uri_secret *secret)
{
    informer_destroy(secret->informer);
    free(secret->uri);
    free(secret->ca);
}

bool
uri_secret_is_loading(const struct uri_secret *secret)
{
    return !secret->exists && !informer_is_synced(secret->informer) &&
           !informer_list_error(secret->informer);
}

/* Why 'uri' is unusable, as static text; or NULL.
 *
 * libpq's errors quote the host, the port and the database, and its parser's errors quote the whole
 * URI.  So this refuses each form in which libpq would take part of a password for one of those. */
static const char *
check_uri(const char *uri)
{
    if (!str_has_prefix(uri, "postgresql://") && !str_has_prefix(uri, "postgres://")) {
        return "must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE";
    }
    const char *rest = strstr(uri, "://") + 3, *last_at = strrchr(rest, '@');
    if (last_at && last_at != rest + strcspn(rest, "@/")) {
        return "may have only one @, before the host: elsewhere write %40, and in a password "
               "write %2F for /";
    }
    PQconninfoOption *options = PQconninfoParse(uri, NULL);
    if (!options) {
        return "is malformed, or has a parameter that libpq does not know: write %25 for %";
    }
    const char *fault = NULL;
    for (const PQconninfoOption *each = options; each->keyword; each++) {
        if (str_equal(each->keyword, "port") && each->val &&
            each->val[strspn(each->val, "0123456789,")]) {
            fault = "has a port that is not a number";
        } else if (each->val && strstr(each->val, "password=")) {
            fault = "has \"password=\" where it is no parameter: write ? before the first "
                    "parameter, and %40 for @";
        }
    }
    PQconninfoFree(options);
    return fault;
}

char *
uri_secret_problem(const struct uri_secret *secret)
{
    const char *namespace = secret->config->namespace;
    const char *name = secret->config->job_history.postgres_secret;
    if (!secret->exists && !informer_is_synced(secret->informer)) {
        return xasprintf("the Secret %s/%s cannot be read: %s", namespace, name,
                         str_or(informer_list_error(secret->informer), "there is no answer yet"));
    }
    if (!secret->uri) {
        return xasprintf("the Secret %s/%s %s", namespace, name,
                         secret->exists ? "has no key \"uri\"" : "does not exist");
    }
    const char *fault = check_uri(secret->uri);
    return fault ? xasprintf("\"uri\" in the Secret %s/%s %s", namespace, name, fault) : NULL;
}
