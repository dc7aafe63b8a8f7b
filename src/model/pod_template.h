/* pod_template.h: the hash and the overlay, which a pod set keeps in place of a template's text. */
#pragma once

#include "usher/base/buf.h"
#include "usher/model/pod_sets.h"

/* A pod set's 'containers_hash'.  'spec' was decoded from 'template'. */
uint64_t pod_template_hash(const cJSON *template, const struct pod_spec *spec);

/* Appends a pod set's 'overlay' to 'out', which is empty. */
void pod_template_print_overlay(const cJSON *template, struct buf *out);

/* Returns NULL, or "<path below the template>: <cause>" for what a pod_spec does not cover. */
const char *pod_template_check(const cJSON *template);
