/* intern_keys.h: adds the model's lists to the key of an interned object. */
#pragma once

#include "usher/model/intern.h"
#include "usher/model/labels.h"
#include "usher/model/resources.h"

void intern_key_atoms(struct buf *key, const atom_span *atoms);
void intern_key_amounts(struct buf *key, const amount_span *amounts);
void intern_key_quantities(struct buf *key, const quantity_span *quantities);
void intern_key_tolerations(struct buf *key, const toleration_span *tolerations);
