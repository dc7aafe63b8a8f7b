#include "usher/base/base64.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

char *
base64_encode(const void *bytes, size_t size)
{
    unsigned char *text = xmalloc((size + 2) / 3 * 4 + 1);
    EVP_EncodeBlock(text, bytes, (int) size);
    return (char *) text;
}

char *
base64_decode(const char *text, size_t *size)
{
    size_t length = strlen(text);
    unsigned char *bytes = xmalloc(length / 4 * 3 + 4);
    int n = 0, n_final = 0;

    EVP_ENCODE_CTX *context = EVP_ENCODE_CTX_new();
    if (!context) {
        abort();
    }
    EVP_DecodeInit(context);
    bool ok =
        EVP_DecodeUpdate(context, bytes, &n, (const unsigned char *) text, (int) length) >= 0 &&
        EVP_DecodeFinal(context, bytes + n, &n_final) >= 0;
    EVP_ENCODE_CTX_free(context);
    if (!ok) {
        free(bytes);
        return NULL;
    }

    size_t total = (size_t) n + (size_t) n_final;
    bytes[total] = '\0';
    if (size) {
        *size = total;
    }
    return (char *) bytes;
}
