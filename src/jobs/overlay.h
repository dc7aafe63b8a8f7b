/* overlay.h: the fields of a pod template that a start changes.
 *
 * An overlay is a JSON object with up to five of a template's fields: annotations, labels,
 * nodeSelector, schedulingGates and tolerations.  A pod set's 'overlay' is its text. */
#pragma once

#include "template_location.h"

/* A start's "marks" are the labels, annotations and topology gate that only Usher may set.  They
 * count as Usher's even if a user wrote them. */
bool template_has_marks(const cJSON *template);
void overlay_remove_marks(cJSON *overlay);

/* Removes from 'overlay' whatever 'other' has too, with the same value. */
void overlay_subtract(cJSON *overlay, const cJSON *other);

/* overlay_put() sets 'key' in the map 'field'.  overlay_append() takes 'element', and appends it to
 * the list 'field'. */
void overlay_put(cJSON *overlay, const char *field, const char *key, const char *value);
void overlay_append(cJSON *overlay, const char *field, cJSON *element);

/* Appends to 'patch' what turns a template with the overlay 'from' into one with 'to'.  It names
 * only the entries that differ, if 'to' was made from a copy of 'from' with the functions above. */
void overlay_patch(const struct template_location *location, const cJSON *from, const cJSON *to,
                   cJSON *patch);
