#include "system_roots.h"

#include <dirent.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <string.h>
#include <sys/stat.h>

#include "usher/base/buf.h"

#define MAX_FILE_MIB 16
#define PEM_BEGIN "-----BEGIN CERTIFICATE-----"
#define PEM_END "-----END CERTIFICATE-----"
#define USUAL_DIRECTORIES "/etc/ssl/certs:/etc/pki/tls/certs"

static bool
is_certificate(const char *pem)
{
    BIO *bio = BIO_new_mem_buf(pem, -1);
    X509 *certificate = bio ? PEM_read_bio_X509(bio, NULL, NULL, NULL) : NULL;
    bool valid = certificate != NULL;
    X509_free(certificate);
    BIO_free(bio);
    ERR_clear_error();
    return valid;
}

/* Copies only whole, valid certificates, because one bad block makes libcurl refuse them all.  A
 * system has each certificate under several names, so those already in 'roots' are left out. */
static bool
add_file(struct buf *roots, const char *path)
{
    struct buf text = {0};
    char *error = NULL;
    bool readable = buf_add_file(&text, path, MAX_FILE_MIB, &error);
    const char *begin = buf_string(&text), *end;
    for (; (begin = strstr(begin, PEM_BEGIN)) && (end = strstr(begin, PEM_END)); begin++) {
        char *pem = xstrndup(begin, (size_t) (end - begin) + strlen(PEM_END));
        if (!memmem(buf_string(roots), roots->length, pem, strlen(pem)) && is_certificate(pem)) {
            buf_printf(roots, "%s\n", pem);
        }
        free(pem);
    }
    free(error);
    buf_destroy(&text);
    return readable;
}

static void
add_directory(struct buf *roots, const char *directory)
{
    DIR *listing = opendir(directory);
    if (!listing) {
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char *path = xasprintf("%s/%s", directory, entry->d_name);
        struct stat info;
        if (!stat(path, &info) && S_ISREG(info.st_mode)) {
            add_file(roots, path);
        }
        free(path);
    }
    closedir(listing);
}

char *
system_roots_read(void)
{
    static const char *const usual_files[] = {
        "/etc/ssl/certs/ca-certificates.crt", /* Debian, Ubuntu, Arch */
        "/etc/pki/tls/certs/ca-bundle.crt",   /* Fedora, RHEL */
        "/etc/ssl/ca-bundle.pem",             /* SUSE */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "/etc/ssl/cert.pem", /* Alpine */
        NULL,
    };
    struct buf roots = {0};
    const char *file = str_nonempty(getenv("SSL_CERT_FILE"));
    const char *const *paths = file ? STRINGS(file) : usual_files;
    while (*paths && !add_file(&roots, *paths)) {
        paths++;
    }

    char *directories = xstrdup(str_or(str_nonempty(getenv("SSL_CERT_DIR")), USUAL_DIRECTORIES));
    for (char *rest = directories; rest;) {
        add_directory(&roots, strsep(&rest, ":"));
    }
    free(directories);
    return buf_steal(&roots);
}
