/* system_roots.h: the certificate authorities that kubectl trusts when a kubeconfig names none. */
#pragma once

/* Returns, in PEM, the certificates in $SSL_CERT_FILE and in every file of the directories in
 * $SSL_CERT_DIR.  A variable that is not set stands for the system's usual places.  Whatever cannot
 * be read is skipped, so the text may hold no certificate.  The caller frees it. */
char *system_roots_read(void);
