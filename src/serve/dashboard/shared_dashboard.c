#include "shared_dashboard.h"

#include <stdlib.h>

#include "pages.h"

#define MAX_CONNECTIONS 256

struct shared_dashboard {
    struct httpd *server;
    struct auth *auth;
    struct visibility *visibility;
};

static void
answer_user(void *dashboard_, const struct httpd_request *request, const cJSON *user)
{
    struct shared_dashboard *dashboard = dashboard_;
    const char *address = request->path + 1;
    struct buf path = {0};
    if (pages_view_path(address, &path)) {
        visibility_serve(dashboard->visibility, request, user, path.data);
    } else {
        pages_reply(request, address);
    }
    buf_destroy(&path);
}

static void
answer(void *dashboard_, const struct httpd_request *request,
       struct httpd_response *response UNUSED)
{
    struct shared_dashboard *dashboard = dashboard_;
    auth_identify(dashboard->auth, request, answer_user, dashboard);
}

struct shared_dashboard *
shared_dashboard_create(struct loop *loop, const struct config *config,
                        const struct httpd *webhook_server, struct auth *auth,
                        struct visibility *visibility, char **error)
{
    struct httpd_options options = {
        .host = config->dashboard.host,
        .port = (uint16_t) config->dashboard.port,
        .tls = true,
        .tls13_only = config->tls13_only,
        .certificate_source = webhook_server,
        .large_headers = true,
        .max_connections = MAX_CONNECTIONS,
    };
    struct httpd *server = httpd_create(loop, &options, error);
    if (!server) {
        return NULL;
    }
    struct shared_dashboard *dashboard = xmalloc(sizeof *dashboard);
    *dashboard = (struct shared_dashboard){server, auth, visibility};
    httpd_route(server, "GET", "/*", answer, dashboard);
    return dashboard;
}

void
shared_dashboard_destroy(struct shared_dashboard *dashboard)
{
    if (dashboard) {
        httpd_destroy(dashboard->server);
        free(dashboard);
    }
}
