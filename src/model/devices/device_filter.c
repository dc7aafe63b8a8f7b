/* The filters of resource_slice.h, and their evaluation on a slice. */
#include "slice_devices.h"
#include "usher/model/intern.h"

const struct device_filter *
device_filter_create(const struct device_filter *base, const atom_span *expressions, atom_t driver)
{
    struct device_filter *filter = rc_new(sizeof *filter);
    VEC(const struct cel_program *) programs = {0};
    if (base) {
        VEC_FOR_EACH (program, &base->programs) {
            VEC_PUSH(&programs, rc_adopt(filter, rc_ref(*program)));
        }
    }
    for (size_t i = 0; expressions && i < expressions->n; i++) {
        VEC_PUSH(&programs, rc_adopt(filter, cel_compile(expressions->items[i])));
    }
    filter->programs.items = rc_copy(filter, programs.items, programs.n, sizeof *programs.items);
    filter->programs.n = programs.n;
    VEC_DESTROY(&programs);

    /* No device has two drivers, and no driver's name is empty. */
    atom_t inherited = base ? base->driver : NULL;
    bool conflicts = driver && inherited && !str_equal(driver, inherited);
    filter->driver = rc_atom(filter, conflicts ? "" : str_or(driver, inherited));

    struct buf key = intern_key("device_filter");
    intern_key_pointer(&key, filter->driver);
    VEC_FOR_EACH (program, &filter->programs) {
        intern_key_pointer(&key, *program);
        filter->error = str_or(filter->error, (*program)->error);
        filter->unsupported = str_or(filter->unsupported, (*program)->unsupported);
    }
    return intern_object(filter, &key);
}

/* Evaluates 'program' on the devices in 'asked'.  Appends to 'error', unless that is NULL, the
 * first failure among those in 'explained'. */
static struct slice_match
match_program(const struct resource_slice *slice, const struct cel_program *program,
              device_bits asked, device_bits explained, struct buf *error)
{
    struct column_reader reader = {0};
    for (size_t i = 0; i < slice->devices->n_columns; i++) {
        if (cel_may_read(program, slice->devices->columns[i].name)) {
            column_reader_add(&reader, &slice->devices->columns[i]);
        }
    }
    struct slice_match match = {0};
    struct cel_device device = {.driver = slice->driver};
    enum cel_result result = CEL_FALSE;
    bool is_stale = true;
    for (size_t i = 0; i < (size_t) slice->n_devices; i++) {
        bool allows_multiple = slice_device_allows_multiple(slice, i);
        is_stale |= column_reader_next(&reader);
        is_stale |= allows_multiple != device.allows_multiple_allocations;
        device_bits bit = (device_bits) 1 << i;
        if (!(asked & bit)) {
            continue;
        }
        if (is_stale) {
            is_stale = false;
            device.allows_multiple_allocations = allows_multiple;
            device.properties.items = reader.properties.items;
            device.properties.n = reader.properties.n;
            result = reader.has_unknown ? CEL_UNKNOWN : cel_evaluate(program, &device, NULL);
        }
        if (result == CEL_FAILED && error && (explained & bit)) {
            cel_evaluate(program, &device, error);
            error = NULL;
        }
        match.certain |= result == CEL_TRUE ? bit : 0;
        match.possible |= result == CEL_TRUE || result == CEL_UNKNOWN ? bit : 0;
        match.failed |= result == CEL_FAILED ? bit : 0;
    }
    column_reader_destroy(&reader);
    return match;
}

/* kube-scheduler stops at the first expression that is false, so a later one certainly fails only
 * where those before it are true. */
struct slice_match
resource_slice_match(const struct resource_slice *slice, const struct device_filter *filter,
                     struct buf *error)
{
    if (!slice->n_devices || !slice->driver ||
        (filter->driver && filter->driver != slice->driver)) {
        return (struct slice_match){0};
    }
    device_bits all = ~(device_bits) 0 >> (MAX_SLICE_DEVICES - slice->n_devices);
    struct slice_match match = {.certain = all, .possible = all};
    for (size_t i = 0; i < filter->programs.n && match.possible; i++) {
        struct slice_match next = match_program(slice, filter->programs.items[i], match.possible,
                                                match.certain, match.failed ? NULL : error);
        match.failed |= next.failed & match.certain;
        match.certain &= next.certain;
        match.possible = next.possible;
    }
    return match;
}

bool
resource_slices_are_alike(const struct resource_slice *a, const struct resource_slice *b,
                          const struct device_filter *filter)
{
    if (a->driver != b->driver || a->devices->layout != b->devices->layout ||
        a->devices->n_columns != b->devices->n_columns) {
        return false;
    }
    for (size_t i = 0; i < a->devices->n_columns; i++) {
        const struct column *x = &a->devices->columns[i], *y = &b->devices->columns[i];
        if (x->name != y->name) {
            return false;
        }
        for (size_t p = 0; x->values != y->values && p < filter->programs.n; p++) {
            if (cel_may_read(filter->programs.items[p], x->name)) {
                return false;
            }
        }
    }
    return true;
}
