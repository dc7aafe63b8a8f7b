/* pki.h: a private CA and the serving certificate that it signs.  No I/O, no clock.
 *
 * Each is replaced when a third of its life is left.  A new CA joins the bundle long before it
 * signs anything, and the old one stays there until it expires, so clients can always verify both
 * the certificate that is being served and the next. */
#pragma once

#include "usher/base/usec.h"

/* All PEM, and owned.  Any may be NULL or hold anything, until pki_renew() has run. */
struct pki {
    char *ca_bundle;
    char *ca_key; /* Of the bundle's first certificate. */
    char *certificate;
    char *key;
};

void pki_destroy(struct pki *pki);

/* Replaces whatever is missing, unusable for the DNS name 'host', or near its end at 'now', and
 * returns whether anything was.  Stores in '*due' when that will next be needed. */
bool pki_renew(struct pki *pki, const char *host, usec_t now, usec_t *due);
