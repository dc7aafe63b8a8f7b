#include "listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Returns a listening socket, or -1 and errno. */
static int
listen_at(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return -1;
    }
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (address->ai_family == AF_INET6) {
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    }
    if (bind(fd, address->ai_addr, address->ai_addrlen) || listen(fd, SOMAXCONN)) {
        int cause = errno;
        close(fd);
        errno = cause;
        return -1;
    }
    return fd;
}

/* Returns a listening socket, or -1 and a constant string. */
static int
listen_on(const char *host, uint16_t port, const char **cause)
{
    char service[8];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *addresses;
    int failure = getaddrinfo(host, service, &hints, &addresses);
    if (failure) {
        *cause = gai_strerror(failure);
        return -1;
    }
    int fd = -1;
    for (const struct addrinfo *each = addresses; each && fd < 0; each = each->ai_next) {
        fd = listen_at(each);
    }
    *cause = strerror(errno);
    freeaddrinfo(addresses);
    return fd;
}

int
listener_open(const char *host, uint16_t port, char **error)
{
    bool everywhere = !host || !*host;
    const char *cause;
    int fd = listen_on(everywhere ? "::" : host, port, &cause);
    if (fd < 0 && everywhere) {
        fd = listen_on("0.0.0.0", port, &cause);
    }
    if (fd < 0) {
        *error = xasprintf("cannot listen on %s:%u: %s", str_or(host, ""), port, cause);
    }
    return fd;
}

uint16_t
listener_port(int fd)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = {.v6 = {0}};
    getsockname(fd, &address.any, &(socklen_t){sizeof address});
    return ntohs(address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
}
