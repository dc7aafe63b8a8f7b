/* certificates.h: keeps the webhook server supplied with a certificate that the API server trusts.
 *
 * With internal certificate management, all replicas serve what the Secret holds: each tries to
 * fill or renew it, and the first write wins.  A change of CA fails no request, because it goes in
 * three steps with a pause between them: publish the new CA beside the one in use, serve the new
 * certificate, and publish only what the Secret holds.
 *
 * Otherwise the certificate comes from webhook.certDir, and publishing is someone else's job. */
#pragma once

#include "serve/http/httpd.h"
#include "usher/kube/client.h"
#include "usher/model/config.h"

struct certificates;

/* The arguments outlive it. */
struct certificates *certificates_create(struct kube_client *client, const struct config *config,
                                         struct httpd *server);
void certificates_destroy(struct certificates *certificates);

/* Why the API server could not call the webhooks.  NULL if it can, or if none are installed. */
const char *certificates_unready_reason(const struct certificates *certificates);

/* Gives 'server' a certificate for 'service' in Usher's namespace, from a new CA that no client
 * knows.  Returns NULL or a message that the caller frees. */
char *certificates_self_sign(struct httpd *server, const char *service,
                             const struct config *config);
