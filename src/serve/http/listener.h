/* listener.h: listening sockets. */
#pragma once

#include "usher/base/util.h"

/* 'host' is NULL or "" for every address.  Returns a socket that does not block; or -1 and a
 * message that the caller frees. */
int listener_open(const char *host, uint16_t port, char **error);
uint16_t listener_port(int fd);
