#include "certificates.h"

#include <string.h>

#include "cert_dir.h"
#include "object_watch.h"
#include "pki.h"
#include "usher/base/base64.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"
#include "usher/model/names.h"

/* The pause between the steps of a change of CA, for every API server and replica to see each. */
#define PROPAGATION_TIME (3 * USEC_SECOND)

/* Renewal is checked at least this often, since expiry follows the wall clock and timers do not. */
#define LONGEST_SLEEP USEC_HOUR

#define SERVICE_SUFFIX "-webhook-service"
#define ADMISSION_GROUP "admissionregistration.k8s.io"
#define N_CONFIGURATIONS 2

static const struct kube_resource secrets = {"", "v1", "secrets", "Secret"};
static const struct kube_resource crds = {"apiextensions.k8s.io", "v1", "customresourcedefinitions",
                                          "CustomResourceDefinition"};

static const struct {
    struct kube_resource resource;
    const char *verb;
} configurations[N_CONFIGURATIONS] = {
    {{ADMISSION_GROUP, "v1", "mutatingwebhookconfigurations", "MutatingWebhookConfiguration"},
     "mutating"},
    {{ADMISSION_GROUP, "v1", "validatingwebhookconfigurations", "ValidatingWebhookConfiguration"},
     "validating"},
};

/* The CRDs that may have a conversion webhook.  The last is there only if Kueue left it. */
static const char *const conversion_crds[] = {
    "clusterqueues." KUEUE_GROUP,      "cohorts." KUEUE_GROUP,
    "localqueues." KUEUE_GROUP,        "workloads." KUEUE_GROUP,
    "multikueueclusters." KUEUE_GROUP,
};

struct certificates {
    struct loop *loop;
    struct httpd *server;
    const struct config *config;

    /* The objects that hold a caBundle: the webhook configurations, and then the CRDs. */
    struct object_watch *bundle_holders[N_CONFIGURATIONS + ARRAY_SIZE(conversion_crds)];
    size_t n_bundle_holders;
    char *configuration_names[N_CONFIGURATIONS];

    /* 'secret' with internal certificate management, else 'directory'.  The other is NULL. */
    struct cert_dir *directory;
    struct object_watch *secret;

    char *host;
    struct pki proposed; /* To be written to the Secret.  Empty if that is valid. */
    struct pki stored;   /* The Secret's last valid contents. */
    char *served_certificate, *served_bundle;
    bool may_trim; /* Whether to unpublish the CAs that the Secret lacks. */
    struct timer renewal, propagation;
};

/* Returns the decoded text of a base64 string, which the caller frees, or NULL. */
static char *
decode(const cJSON *string)
{
    const char *text = json_string(string, "");
    return text ? base64_decode(text, NULL) : NULL;
}

static cJSON *
encode(const char *text)
{
    return json_adopt_string(NULL, NULL, base64_encode(text, strlen(text)));
}

enum trust {
    TRUST_LACKING,
    TRUST_WIDER,
    TRUST_EXACT,
};

/* How the CAs that one webhook entry trusts compare with 'bundle'. */
static enum trust
entry_trust(const cJSON *entry, const char *bundle)
{
    char *published = decode(json_get(entry, "clientConfig.caBundle"));
    enum trust trust = !published || !strstr(published, bundle) ? TRUST_LACKING
                       : str_equal(published, bundle)           ? TRUST_EXACT
                                                                : TRUST_WIDER;
    free(published);
    return trust;
}

/* The conversion webhook of a CRD, unless it has none or calls someone else. */
static const cJSON *
own_conversion(const struct certificates *certificates, const cJSON *bundle_holder)
{
    const cJSON *entry = json_get(bundle_holder, "spec.conversion.webhook");
    const cJSON *service = json_get(entry, "clientConfig.service");
    return str_equal(json_string(service, "name"), certificates->config->webhook_service) &&
                   str_equal(json_string(service, "namespace"), certificates->config->namespace)
               ? entry
               : NULL;
}

/* The least trust over all entries. */
static enum trust
cluster_trust(const struct certificates *certificates, const char *bundle)
{
    enum trust least = TRUST_EXACT;
    for (size_t i = 0; i < certificates->n_bundle_holders; i++) {
        const cJSON *bundle_holder = object_watch_get(certificates->bundle_holders[i]);
        const cJSON *conversion = own_conversion(certificates, bundle_holder);
        enum trust trust = conversion ? entry_trust(conversion, bundle) : TRUST_EXACT;
        least = MIN(least, trust);
        JSON_FOR_EACH (entry, json_get(bundle_holder, "webhooks")) {
            trust = entry_trust(entry, bundle);
            least = MIN(least, trust);
        }
    }
    return least;
}

/* 'pointer' leads to the clientConfig of 'entry'. */
static void
compose_entry(const struct certificates *certificates, const cJSON *entry, const char *pointer,
              cJSON *patch)
{
    const char *stored = certificates->stored.ca_bundle;
    const char *served = str_or(certificates->served_bundle, "");
    enum trust trust = entry_trust(entry, stored);
    if (trust == TRUST_LACKING || (trust == TRUST_WIDER && certificates->may_trim)) {
        char *bundle = xasprintf("%s%s", stored, strstr(stored, served) ? "" : served);
        json_patch_add(patch, "add", pointer, "caBundle", encode(bundle));
        free(bundle);
    }
}

static void
compose_configuration(void *aux, const cJSON *configuration, cJSON *patch)
{
    size_t index = 0;
    JSON_FOR_EACH (entry, json_get(configuration, "webhooks")) {
        char *pointer = xasprintf("/webhooks/%zu/clientConfig", index++);
        compose_entry(aux, entry, pointer, patch);
        free(pointer);
    }
}

static void
compose_crd(void *aux, const cJSON *crd, cJSON *patch)
{
    const cJSON *entry = own_conversion(aux, crd);
    if (entry) {
        compose_entry(aux, entry, "/spec/conversion/webhook/clientConfig", patch);
    }
}

static void
publish(struct certificates *certificates)
{
    for (size_t i = 0; i < certificates->n_bundle_holders; i++) {
        object_watch_update(certificates->bundle_holders[i]);
    }
}

static bool
serves_stored(const struct certificates *certificates)
{
    return str_equal(certificates->served_certificate, certificates->stored.certificate) &&
           str_equal(certificates->served_bundle, certificates->stored.ca_bundle);
}

static void
serve_stored(struct certificates *certificates)
{
    const struct pki *stored = &certificates->stored;
    char *error = httpd_set_certificate(certificates->server, stored->certificate, stored->key);
    if (error) {
        LOG_ERROR("cannot serve the certificate in the Secret", "error", error);
        free(error);
        return;
    }
    LOG_INFO("serving the certificate in the Secret", "host", certificates->host);
    free(certificates->served_certificate);
    free(certificates->served_bundle);
    certificates->served_certificate = xstrdup(stored->certificate);
    certificates->served_bundle = xstrdup(stored->ca_bundle);
}

/* Serves a first certificate, publishes a missing CA, or starts the pause before the next step. */
static void
advance(void *certificates_)
{
    struct certificates *certificates = certificates_;
    if (!certificates->stored.certificate) {
        return;
    }
    if (!certificates->served_certificate) {
        serve_stored(certificates);
    }
    enum trust trust = cluster_trust(certificates, certificates->stored.ca_bundle);
    bool done = trust == TRUST_EXACT && serves_stored(certificates);
    certificates->may_trim &= !done;
    timer_start(certificates->loop, &certificates->propagation,
                done || trust == TRUST_LACKING ? USEC_NEVER : PROPAGATION_TIME);
    if (trust == TRUST_LACKING) {
        publish(certificates);
    }
}

static void
on_propagated(struct timer *timer)
{
    struct certificates *certificates = CONTAINER_OF(timer, struct certificates, propagation);
    if (serves_stored(certificates)) {
        certificates->may_trim = true;
        publish(certificates);
    } else {
        serve_stored(certificates);
        advance(certificates);
    }
}

static void
compose_secret(void *aux, const cJSON *secret, cJSON *patch)
{
    const struct pki *pki = &((const struct certificates *) aux)->proposed;
    if (pki->certificate) {
        if (!json_get(secret, "data")) {
            json_patch_add(patch, "add", "", "data", json_new_object());
        }
        json_patch_add(patch, "add", "/data", "ca.crt", encode(pki->ca_bundle));
        json_patch_add(patch, "add", "/data", "ca.key", encode(pki->ca_key));
        json_patch_add(patch, "add", "/data", "tls.crt", encode(pki->certificate));
        json_patch_add(patch, "add", "/data", "tls.key", encode(pki->key));
    }
}

/* If the Secret is deleted, its last contents stay in use. */
static void
on_secret(void *aux)
{
    struct certificates *certificates = aux;
    const cJSON *secret = object_watch_get(certificates->secret);
    pki_destroy(&certificates->proposed);
    if (!secret) {
        LOG_INFO("there is no Secret for the webhooks' certificate", "host", certificates->host);
        timer_cancel(certificates->loop, &certificates->renewal);
        return;
    }

    const cJSON *data = json_get(secret, "data");
    struct pki pki = {decode(json_member(data, "ca.crt")), decode(json_member(data, "ca.key")),
                      decode(json_member(data, "tls.crt")), decode(json_member(data, "tls.key"))};
    usec_t now = clock_wall(), due;
    if (pki_renew(&pki, certificates->host, now, &due)) {
        certificates->proposed = pki;
        object_watch_update(certificates->secret);
    } else {
        pki_destroy(&certificates->stored);
        certificates->stored = pki;
        certificates->may_trim = false;
        advance(certificates);
    }
    timer_start(certificates->loop, &certificates->renewal, MIN(due - now, LONGEST_SLEEP));
}

static void
on_renewal(struct timer *timer)
{
    on_secret(CONTAINER_OF(timer, struct certificates, renewal));
}

/* The configurations share the Service's prefix, which a Helm release may have changed. */
static char *
name_configuration(const char *service, const char *verb)
{
    const char *suffix = strstr(service, SERVICE_SUFFIX);
    return str_equal(suffix, SERVICE_SUFFIX)
               ? xasprintf("%.*s-%s-webhook-configuration", (int) (suffix - service), service, verb)
               : xasprintf("kueue-%s-webhook-configuration", verb);
}

static void
watch_bundle_holders(struct certificates *certificates, struct kube_client *client)
{
    static const struct object_watch_ops configuration_ops = {advance, compose_configuration, NULL};
    static const struct object_watch_ops crd_ops = {advance, compose_crd, "conversion"};

    for (size_t i = 0; i < N_CONFIGURATIONS; i++) {
        char *name =
            name_configuration(certificates->config->webhook_service, configurations[i].verb);
        certificates->configuration_names[i] = name;
        certificates->bundle_holders[certificates->n_bundle_holders++] = object_watch_create(
            client, &configurations[i].resource, NULL, name, &configuration_ops, certificates);
    }
    /* The CRDs are watched only if Usher manages their caBundle. */
    for (size_t i = 0; certificates->config->manage_certificates && i < ARRAY_SIZE(conversion_crds);
         i++) {
        certificates->bundle_holders[certificates->n_bundle_holders++] =
            object_watch_create(client, &crds, NULL, conversion_crds[i], &crd_ops, certificates);
    }
}

struct certificates *
certificates_create(struct kube_client *client, const struct config *config, struct httpd *server)
{
    static const struct object_watch_ops secret_ops = {on_secret, compose_secret, NULL};

    struct certificates *certificates = xmalloc(sizeof *certificates);
    *certificates = (struct certificates){
        .loop = kube_client_loop(client),
        .server = server,
        .config = config,
        .host = xasprintf("%s.%s.svc", config->webhook_service, config->namespace),
        .renewal.fire = on_renewal,
        .propagation.fire = on_propagated,
    };
    watch_bundle_holders(certificates, client);
    if (config->manage_certificates) {
        certificates->secret = object_watch_create(
            client, &secrets, config->namespace, config->webhook_secret, &secret_ops, certificates);
    } else {
        certificates->directory = cert_dir_create(certificates->loop, config->cert_dir, server);
    }
    return certificates;
}

void
certificates_destroy(struct certificates *certificates)
{
    if (!certificates) {
        return;
    }
    for (size_t i = 0; i < certificates->n_bundle_holders; i++) {
        object_watch_destroy(certificates->bundle_holders[i]);
    }
    for (size_t i = 0; i < N_CONFIGURATIONS; i++) {
        free(certificates->configuration_names[i]);
    }
    object_watch_destroy(certificates->secret);
    cert_dir_destroy(certificates->directory);
    timer_cancel(certificates->loop, &certificates->renewal);
    timer_cancel(certificates->loop, &certificates->propagation);
    pki_destroy(&certificates->proposed);
    pki_destroy(&certificates->stored);
    free(certificates->served_certificate);
    free(certificates->served_bundle);
    free(certificates->host);
    free(certificates);
}

const char *
certificates_unready_reason(const struct certificates *certificates)
{
    bool installed = false;
    for (size_t i = 0; i < certificates->n_bundle_holders; i++) {
        if (!object_watch_is_known(certificates->bundle_holders[i])) {
            return "the webhook configurations and CRDs have not been read yet";
        }
        installed |= i < N_CONFIGURATIONS && object_watch_get(certificates->bundle_holders[i]);
    }
    if (!installed) {
        return NULL;
    }
    if (certificates->directory) {
        return cert_dir_is_loaded(certificates->directory)
                   ? NULL
                   : "webhook.certDir has no usable tls.crt and tls.key";
    }
    if (!certificates->served_certificate) {
        return "the Secret for the webhooks' certificate is missing or not filled yet";
    }
    /* A published stored bundle is enough, since its certificate is served now or after one
     * pause. */
    return cluster_trust(certificates, certificates->served_bundle) == TRUST_LACKING &&
                   cluster_trust(certificates, certificates->stored.ca_bundle) == TRUST_LACKING
               ? "the CA is not in the webhook configurations and CRDs yet"
               : NULL;
}

char *
certificates_self_sign(struct httpd *server, const char *service, const struct config *config)
{
    struct pki pki = {0};
    usec_t due;
    char *host = xasprintf("%s.%s.svc", service, config->namespace);
    pki_renew(&pki, host, clock_wall(), &due);
    char *error = httpd_set_certificate(server, pki.certificate, pki.key);
    pki_destroy(&pki);
    free(host);
    return error;
}
