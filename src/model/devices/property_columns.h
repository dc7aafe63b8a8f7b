/* property_columns.h: the attributes and capacities of a slice's devices, stored by name.
 *
 * The values that a slice's devices have for one name are a column, which is one atom.  Like nodes
 * therefore share all columns but those that identify a device, such as its UUID, and a selector
 * unpacks only the columns that it reads. */
#pragma once

#include "usher/base/buf.h"
#include "usher/model/cel.h"

struct column {
    atom_t name; /* As published. */
    atom_t values;
};

typedef VEC(struct column) column_vec;

/* Returns the columns of the first 'n_devices' of 'devices', with a reference to each atom.  If
 * something is wrong, 'error', which is empty, gets "[<index>].<field>: <cause>". */
column_vec columns_decode(const cJSON *devices, size_t n_devices, struct buf *error);

/* Reads some columns, one device after another.  A zeroed reader has none. */
struct column_reader {
    VEC(struct column_cursor) cursors;
    VEC(struct device_property) properties; /* Of the current device. */
    bool has_unknown; /* It has a further property, of a type that Usher does not know. */
};

/* Only before the first column_reader_next(). */
void column_reader_add(struct column_reader *reader, const struct column *column);
void column_reader_destroy(struct column_reader *reader);

/* Moves to the first device or the next.  Returns whether 'properties' have changed. */
bool column_reader_next(struct column_reader *reader);
