#include "unit/test.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <string.h>

#include "serve/certs/pki.h"

#define HOST "service.namespace.svc"
#define DAY (24 * USEC_HOUR)
#define START (20000 * DAY)

/* Whether a TLS client that trusts 'bundle' takes 'certificate' for 'host' at 'now'. */
static bool
verifies(const char *bundle, const char *certificate, const char *host, usec_t now)
{
    X509_STORE *store = X509_STORE_new();
    BIO *bio = BIO_new_mem_buf(bundle, -1);
    for (X509 *ca; (ca = PEM_read_bio_X509(bio, NULL, NULL, NULL)); X509_free(ca)) {
        X509_STORE_add_cert(store, ca);
    }
    BIO_free(bio);
    bio = BIO_new_mem_buf(certificate, -1);
    X509 *leaf = PEM_read_bio_X509(bio, NULL, NULL, NULL);
    BIO_free(bio);

    X509_STORE_CTX *context = X509_STORE_CTX_new();
    X509_STORE_CTX_init(context, store, leaf, NULL);
    X509_STORE_CTX_set_purpose(context, X509_PURPOSE_SSL_SERVER);
    X509_STORE_CTX_set_flags(context, X509_V_FLAG_X509_STRICT);
    X509_STORE_CTX_set_time(context, 0, now / USEC_SECOND);
    X509_VERIFY_PARAM_set1_host(X509_STORE_CTX_get0_param(context), host, 0);
    bool ok = X509_verify_cert(context) == 1;
    X509_STORE_CTX_free(context);
    X509_free(leaf);
    X509_STORE_free(store);
    return ok;
}

static struct pki
fresh(usec_t *due)
{
    struct pki pki = {0};
    assert_true(pki_renew(&pki, HOST, START, due));
    return pki;
}

TEST(a_new_certificate_is_good_for_its_host_only_and_is_then_left_alone)
{
    usec_t due, due_again;
    struct pki pki = fresh(&due);
    assert_true(verifies(pki.ca_bundle, pki.certificate, HOST, START));
    assert_false(verifies(pki.ca_bundle, pki.certificate, "other.namespace.svc", START));
    assert_false(pki_renew(&pki, HOST, due - 1, &due_again));
    assert_int_equal(due_again, due);
    pki_destroy(&pki);
}

TEST(a_replica_whose_clock_is_behind_leaves_it_alone)
{
    usec_t due;
    struct pki pki = fresh(&due);
    assert_false(pki_renew(&pki, HOST, START - DAY, &due));
    pki_destroy(&pki);
}

TEST(over_forty_years_each_bundle_trusts_the_certificates_before_and_after_it)
{
    usec_t due;
    struct pki pki = fresh(&due);
    int n_new_cas = 0;
    while (due < START + DAY * 365 * 40) {
        usec_t now = due;
        char *bundle = xstrdup(pki.ca_bundle), *certificate = xstrdup(pki.certificate);
        assert_true(pki_renew(&pki, HOST, now, &due));
        assert_true(due > now);
        assert_true(verifies(pki.ca_bundle, certificate, HOST, now + 30 * DAY));
        assert_true(verifies(bundle, pki.certificate, HOST, now));
        assert_true(strlen(pki.ca_bundle) < 1500); /* Expired CAs leave: two fit. */
        n_new_cas += !str_equal(bundle, pki.ca_bundle);
        free(bundle);
        free(certificate);
    }
    assert_true(n_new_cas >= 4);
    pki_destroy(&pki);
}

TEST(whatever_is_damaged_expired_or_for_another_host_is_replaced)
{
    usec_t due;
    struct pki other = fresh(&due);
    for (size_t i = 0; i < 8; i++) {
        struct pki pki = fresh(&due);
        char **parts[] = {&pki.ca_bundle, &pki.ca_key, &pki.certificate, &pki.key};
        const char *foreign[] = {other.ca_bundle, other.ca_key, other.certificate, other.key};
        free(*parts[i % 4]);
        *parts[i % 4] = xstrdup(i < 4 ? "-----BEGIN nonsense" : foreign[i % 4]);
        assert_true(pki_renew(&pki, HOST, START + 1, &due));
        assert_true(verifies(pki.ca_bundle, pki.certificate, HOST, START));
        assert_false(pki_renew(&pki, HOST, START + 1, &due));
        pki_destroy(&pki);
    }

    assert_true(pki_renew(&other, "moved.namespace.svc", START, &due));
    assert_true(verifies(other.ca_bundle, other.certificate, "moved.namespace.svc", START));
    assert_true(pki_renew(&other, HOST, START + 9999 * DAY, &due));
    assert_true(verifies(other.ca_bundle, other.certificate, HOST, START + 9999 * DAY));
    pki_destroy(&other);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_certificate_is_good_for_its_host_only_and_is_then_left_alone),
        cmocka_unit_test(a_replica_whose_clock_is_behind_leaves_it_alone),
        cmocka_unit_test(over_forty_years_each_bundle_trusts_the_certificates_before_and_after_it),
        cmocka_unit_test(whatever_is_damaged_expired_or_for_another_host_is_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
