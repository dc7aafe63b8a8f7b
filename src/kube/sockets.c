#include "sockets.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

void
sockets_destroy(struct sockets *sockets)
{
    VEC_DESTROY(&sockets->is_connection);
}

static bool
is_connection(const struct sockets *sockets, int fd)
{
    return (size_t) fd < sockets->is_connection.n && sockets->is_connection.items[fd];
}

static curl_socket_t
open_connection(void *aux, curlsocktype purpose UNUSED, struct curl_sockaddr *address)
{
    struct sockets *sockets = aux;
    /* SOCK_CLOEXEC keeps a credential plugin from inheriting the connection. */
    int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    if (fd < 0) {
        return CURL_SOCKET_BAD;
    }
    while (sockets->is_connection.n <= (size_t) fd) {
        VEC_PUSH(&sockets->is_connection, false);
    }
    sockets->is_connection.items[fd] = true;
    return fd;
}

static void
forget(struct sockets *sockets, int fd)
{
    if (is_connection(sockets, fd)) {
        sockets->is_connection.items[fd] = false;
    }
    loop_forget(sockets->loop, fd);
}

static int
close_connection(void *sockets, curl_socket_t fd)
{
    forget(sockets, fd);
    return close(fd);
}

/* Drains an idle connection that the server closed, so that libcurl's check finds it dead. */
static void
idle_connection_ready(void *aux, int fd, uint32_t events)
{
    struct sockets *sockets = aux;
    char block[1024];
    if (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR) &&
        recv(fd, block, sizeof block, MSG_DONTWAIT) <= 0) {
        loop_forget(sockets->loop, fd);
    }
}

static int
change_interest(CURL *easy UNUSED, curl_socket_t fd, int what, void *aux, void *socket_aux UNUSED)
{
    struct sockets *sockets = aux;
    if (what != CURL_POLL_REMOVE) {
        uint32_t events =
            (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0);
        loop_watch(sockets->loop, fd, events, sockets->ready, sockets->aux);
    } else if (is_connection(sockets, fd) && fcntl(fd, F_GETFD) >= 0) {
        loop_watch(sockets->loop, fd, EPOLLRDHUP, idle_connection_ready, sockets);
    } else {
        /* libcurl 7.88 closes a connection that is not yet established without telling us. */
        forget(sockets, fd);
    }
    return 0;
}

void
sockets_serve_multi(struct sockets *sockets, CURLM *multi)
{
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, change_interest);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, sockets);
}

void
sockets_serve_easy(struct sockets *sockets, CURL *easy)
{
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_connection);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, sockets);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, close_connection);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETDATA, sockets);
}
