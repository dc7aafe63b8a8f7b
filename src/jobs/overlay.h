/* overlay.h: editing the fields of a pod template that a start changes.
 *
 * An overlay here is a pod set's 'overlay', parsed: an object with up to five fields. */
#pragma once

#include "template_location.h"

/* Marks are the labels, annotations and gate that are Usher's alone, whoever wrote them. */
bool template_has_marks(const cJSON *template);
void overlay_remove_marks(cJSON *overlay);

/* Removes from 'overlay' whatever 'other' has too, with the same value. */
void overlay_subtract(cJSON *overlay, const cJSON *other);

/* Sets 'key' in the map 'field', or appends 'element', which it takes, to the list 'field'. */
void overlay_put(cJSON *overlay, const char *field, const char *key, const char *value);
void overlay_append(cJSON *overlay, const char *field, cJSON *element);

/* Appends to 'patch' what turns a template with the overlay 'from' into one with 'to'.  It names
 * only the entries that differ, if 'to' was made from a copy of 'from' with the functions above. */
void overlay_patch(const struct template_location *location, const cJSON *from, const cJSON *to,
                   cJSON *patch);
