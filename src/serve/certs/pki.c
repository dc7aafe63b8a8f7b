#include "pki.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <time.h>

#include "usher/base/log.h"

#define YEAR (USEC_HOUR * 24 * 365)
#define CA_LIFE (10 * YEAR)
#define SERVING_LIFE YEAR
#define CLOCK_SKEW USEC_HOUR

struct key_pair {
    X509 *certificate;
    EVP_PKEY *key;
};

/* For steps that fail only when memory or randomness has run out. */
static void
require(bool done)
{
    if (!done) {
        LOG_ERROR("cannot make a certificate", "error", ERR_reason_error_string(ERR_get_error()));
        abort();
    }
}

static BIO *
open_text(const char *text)
{
    BIO *bio = text ? BIO_new_mem_buf(text, -1) : BIO_new(BIO_s_mem());
    require(bio);
    return bio;
}

/* Frees 'bio' and returns what was written to it. */
static char *
close_text(BIO *bio)
{
    char *bytes;
    long size = BIO_get_mem_data(bio, &bytes);
    char *text = xstrndup(bytes, (size_t) size);
    BIO_free(bio);
    return text;
}

/* The empty passphrase keeps OpenSSL from asking for one at the terminal. */
static X509 *
read_certificate(BIO *bio)
{
    return PEM_read_bio_X509(bio, NULL, NULL, "");
}

static void
pair_destroy(struct key_pair *pair)
{
    X509_free(pair->certificate);
    EVP_PKEY_free(pair->key);
    *pair = (struct key_pair){0};
}

/* The result is empty unless both parts can be read and belong together. */
static struct key_pair
pair_read(const char *certificate, const char *key)
{
    BIO *certificate_bio = open_text(certificate), *key_bio = open_text(key);
    struct key_pair pair = {read_certificate(certificate_bio),
                            PEM_read_bio_PrivateKey(key_bio, NULL, NULL, "")};
    BIO_free(certificate_bio);
    BIO_free(key_bio);
    if (!pair.certificate || !pair.key || !X509_check_private_key(pair.certificate, pair.key)) {
        pair_destroy(&pair);
    }
    return pair;
}

static usec_t
time_of(const ASN1_TIME *time)
{
    struct tm parts;
    return ASN1_TIME_to_tm(time, &parts) ? timegm(&parts) * USEC_SECOND : 0;
}

static usec_t
expiry(const X509 *certificate)
{
    return time_of(X509_get0_notAfter(certificate));
}

static usec_t
renewal_time(const X509 *certificate)
{
    usec_t start = time_of(X509_get0_notBefore(certificate));
    return expiry(certificate) - (expiry(certificate) - start) / 3;
}

static void
add_extension(X509 *certificate, X509 *issuer, int nid, const char *value)
{
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, nid, value);
    require(extension && X509_add_ext(certificate, extension, -1));
    X509_EXTENSION_free(extension);
}

/* A new key and a certificate for it that lacks only its purpose and signature. */
static struct key_pair
pair_create(const char *name, usec_t now, usec_t life)
{
    struct key_pair pair = {X509_new(), EVP_EC_gen("P-256")};
    X509 *certificate = pair.certificate;
    BIGNUM *serial = BN_new();
    require(certificate && pair.key && serial &&
            BN_rand(serial, 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
            BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
            X509_set_version(certificate, X509_VERSION_3) &&
            X509_set_pubkey(certificate, pair.key) &&
            ASN1_TIME_set(X509_getm_notBefore(certificate), (now - CLOCK_SKEW) / USEC_SECOND) &&
            ASN1_TIME_set(X509_getm_notAfter(certificate), (now + life) / USEC_SECOND) &&
            X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                       (const unsigned char *) name, -1, -1, 0));
    BN_free(serial);
    add_extension(certificate, certificate, NID_subject_key_identifier, "hash");
    return pair;
}

static void
sign(X509 *certificate, const struct key_pair *ca)
{
    require(X509_set_issuer_name(certificate, X509_get_subject_name(ca->certificate)));
    add_extension(certificate, ca->certificate, NID_authority_key_identifier, "keyid,issuer");
    /* Keys such as Ed25519 bring their own digest. */
    bool takes_digest = EVP_PKEY_is_a(ca->key, "EC") || EVP_PKEY_is_a(ca->key, "RSA");
    require(X509_sign(certificate, ca->key, takes_digest ? EVP_sha256() : NULL) > 0);
}

static struct key_pair
create_ca(usec_t now)
{
    char *name = xasprintf("Usher CA %s", usec_format_micro(now).text);
    struct key_pair ca = pair_create(name, now, CA_LIFE);
    free(name);
    add_extension(ca.certificate, NULL, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
    add_extension(ca.certificate, NULL, NID_key_usage, "critical,keyCertSign");
    sign(ca.certificate, &ca);
    return ca;
}

static struct key_pair
create_serving(const struct key_pair *ca, const char *host, usec_t now)
{
    struct key_pair serving = pair_create("Usher", now, SERVING_LIFE);
    add_extension(serving.certificate, NULL, NID_basic_constraints, "critical,CA:FALSE");
    add_extension(serving.certificate, NULL, NID_key_usage, "critical,digitalSignature");
    add_extension(serving.certificate, NULL, NID_ext_key_usage, "serverAuth");

    GENERAL_NAMES *names = GENERAL_NAMES_new();
    GENERAL_NAME *name = a2i_GENERAL_NAME(NULL, NULL, NULL, GEN_DNS, host, 0);
    require(names && name && sk_GENERAL_NAME_push(names, name) &&
            X509_add1_ext_i2d(serving.certificate, NID_subject_alt_name, names, 0, 0));
    GENERAL_NAMES_free(names);
    sign(serving.certificate, ca);
    return serving;
}

/* Stores 'pair' as text.  The unexpired certificates of 'keep' follow the pair's own. */
static void
pair_write(const struct key_pair *pair, const char *keep, usec_t now, char **certificates,
           char **key)
{
    BIO *out = open_text(NULL), *kept = open_text(keep);
    require(PEM_write_bio_X509(out, pair->certificate));
    for (X509 *old; (old = read_certificate(kept)); X509_free(old)) {
        require(expiry(old) <= now || PEM_write_bio_X509(out, old));
    }
    BIO_free(kept);
    free(*certificates);
    *certificates = close_text(out);

    out = open_text(NULL);
    require(PEM_write_bio_PrivateKey(out, pair->key, NULL, NULL, 0, NULL, NULL));
    free(*key);
    *key = close_text(out);
}

/* When 'serving' must be replaced: 0 if a client that trusts 'bundle' would reject it for 'host'.
 * A future notBefore is accepted, or replicas whose clocks differ would keep replacing it. */
static usec_t
serving_due(const struct key_pair *serving, const char *bundle, const char *host)
{
    X509 *certificate = serving->certificate;
    if (!certificate ||
        X509_check_host(certificate, host, 0, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, NULL) != 1) {
        return 0;
    }
    usec_t due = 0;
    BIO *bio = open_text(bundle);
    for (X509 *ca; (ca = read_certificate(bio)); X509_free(ca)) {
        if (X509_check_issued(ca, certificate) == X509_V_OK &&
            X509_verify(certificate, X509_get0_pubkey(ca)) == 1) {
            due = MAX(due, MIN(renewal_time(certificate), expiry(ca) - CLOCK_SKEW));
        }
    }
    BIO_free(bio);
    return due;
}

/* When 'ca' must be replaced: at the latest when it would expire before a certificate it signs. */
static usec_t
ca_due(const struct key_pair *ca)
{
    return ca->certificate && X509_check_ca(ca->certificate)
               ? MIN(renewal_time(ca->certificate), expiry(ca->certificate) - SERVING_LIFE)
               : 0;
}

bool
pki_renew(struct pki *pki, const char *host, usec_t now, usec_t *due)
{
    struct key_pair ca = pair_read(pki->ca_bundle, pki->ca_key);
    bool renew_ca = ca_due(&ca) <= now;
    if (renew_ca) {
        pair_destroy(&ca);
        ca = create_ca(now);
        pair_write(&ca, pki->ca_bundle, now, &pki->ca_bundle, &pki->ca_key);
    }

    struct key_pair serving = pair_read(pki->certificate, pki->key);
    usec_t serving_until = serving_due(&serving, pki->ca_bundle, host);
    bool renew_serving = serving_until <= now;
    if (renew_serving) {
        pair_destroy(&serving);
        serving = create_serving(&ca, host, now);
        pair_write(&serving, NULL, now, &pki->certificate, &pki->key);
        serving_until = renewal_time(serving.certificate);
    }

    *due = MIN(ca_due(&ca), serving_until);
    pair_destroy(&serving);
    pair_destroy(&ca);
    ERR_clear_error(); /* libcurl shares OpenSSL's error queue. */
    return renew_ca || renew_serving;
}

void
pki_destroy(struct pki *pki)
{
    free(pki->ca_bundle);
    free(pki->ca_key);
    free(pki->certificate);
    free(pki->key);
    *pki = (struct pki){0};
}
