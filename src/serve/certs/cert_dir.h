/* cert_dir.h: serves tls.crt and tls.key from a directory, and follows changes to them. */
#pragma once

#include "serve/http/httpd.h"

struct cert_dir;

/* The arguments outlive it.  The files need not exist yet.  While they are missing or do not belong
 * together, as in the middle of a replacement, the last good pair stays in use. */
struct cert_dir *cert_dir_create(struct loop *loop, const char *path, struct httpd *server);
void cert_dir_destroy(struct cert_dir *directory);

bool cert_dir_is_loaded(const struct cert_dir *directory);
