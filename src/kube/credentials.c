#include "credentials.h"

#include "exec_plugin.h"
#include "oidc_refresh.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

#define REREAD_INTERVAL USEC_MINUTE
#define MIN_REREAD_INTERVAL (100 * USEC_MS)
#define MIN_FETCH_INTERVAL USEC_SECOND
/* A token is renewed this early, so that it does not expire on its way to the server. */
#define EXPIRY_MARGIN (2 * USEC_SECOND)

void
credentials_destroy(struct credentials *credentials)
{
    exec_plugin_destroy(credentials->plugin);
    oidc_refresh_destroy(credentials->refresh);
    free(credentials->error);
    access_destroy(&credentials->access);
}

static void
reread_files(struct credentials *credentials, usec_t now)
{
    bool changed = false;
    for (enum material_kind kind = 0; kind < MATERIAL_N_KINDS; kind++) {
        char *error = access_reread(&credentials->access, kind, &changed);
        if (error) {
            LOG_WARN("keeping the earlier credentials", "error", error);
            free(error);
        }
    }
    if (changed) {
        LOG_DEBUG("credentials changed");
        credentials->generation++;
    }
    credentials->reread_at = now;
    credentials->reread_due = now + REREAD_INTERVAL;
}

static void
set_material(struct credentials *credentials, enum material_kind kind, const char *text)
{
    struct material *material = &credentials->access.materials[kind];
    free(material->text);
    material->text = str_copy_nonempty(text);
}

/* 'expiry' is on the wall clock, or 0 if the token does not expire. */
static void
finish_fetch(struct credentials *credentials, const char *token, usec_t expiry, const char *error)
{
    free(credentials->error);
    credentials->error = error ? xstrdup(error) : NULL;
    set_material(credentials, MATERIAL_TOKEN, token);
    credentials->generation++;

    usec_t now = clock_monotonic(), life = error ? 0 : expiry - clock_wall() - EXPIRY_MARGIN;
    credentials->fetched_at = now;
    credentials->fetch_due = error || expiry ? now + MAX(life, MIN_FETCH_INTERVAL) : USEC_NEVER;
    timer_start(credentials->loop, credentials->wake, 0);
}

static void
plugin_done(void *aux, const cJSON *status, const char *error)
{
    struct credentials *credentials = aux;
    set_material(credentials, MATERIAL_CERTIFICATE, json_string(status, "clientCertificateData"));
    set_material(credentials, MATERIAL_KEY, json_string(status, "clientKeyData"));
    finish_fetch(credentials, json_string(status, "token"),
                 json_time(status, "expirationTimestamp"), error);
    exec_plugin_destroy(credentials->plugin);
    credentials->plugin = NULL;
}

static void
refresh_done(void *aux, const char *token, usec_t expiry, const char *error)
{
    struct credentials *credentials = aux;
    finish_fetch(credentials, token, expiry, error);
    oidc_refresh_destroy(credentials->refresh);
    credentials->refresh = NULL;
}

bool
credentials_prepare(struct credentials *credentials, usec_t now)
{
    if (now >= credentials->reread_due) {
        reread_files(credentials, now);
    }
    struct access *access = &credentials->access;
    bool is_due = !credentials->plugin && !credentials->refresh && now >= credentials->fetch_due;
    if (is_due && access->exec) {
        credentials->plugin =
            exec_plugin_start(credentials->loop, access, plugin_done, credentials);
    } else if (is_due && access->oidc) {
        credentials->refresh =
            oidc_refresh_start(credentials->loop, access, refresh_done, credentials);
    }
    return !credentials->plugin && !credentials->refresh;
}

void
credentials_refused(struct credentials *credentials, unsigned generation, bool unauthorized)
{
    credentials->reread_due = credentials->reread_at + MIN_REREAD_INTERVAL;
    if (unauthorized && generation == credentials->generation) {
        credentials->fetch_due = credentials->fetched_at + MIN_FETCH_INTERVAL;
    }
}
