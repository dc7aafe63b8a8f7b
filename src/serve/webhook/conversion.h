/* conversion.h: the conversion webhook, through which the API server serves v1beta1. */
#pragma once

#include "serve/http/httpd.h"

/* Answers a ConversionReview.  It needs no state, so it works before the cluster has been read. */
void conversion_serve(void *aux, const struct httpd_request *request,
                      struct httpd_response *response);
