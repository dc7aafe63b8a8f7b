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

static bool
filter_may_read(const struct device_filter *filter, const char *name)
{
    VEC_FOR_EACH (program, &filter->programs) {
        if (cel_may_read(*program, name)) {
            return true;
        }
    }
    return false;
}

/* kube-scheduler stops at the first expression that is false, so a later one fails only where
 * those before it are true. */
static enum cel_result
evaluate(const struct device_filter *filter, const struct cel_device *device, struct buf *error)
{
    enum cel_result result = CEL_TRUE;
    VEC_FOR_EACH (program, &filter->programs) {
        switch (cel_evaluate(*program, device, result == CEL_TRUE ? error : NULL)) {
        case CEL_FALSE:
            return CEL_FALSE;
        case CEL_FAILED:
            return result == CEL_TRUE ? CEL_FAILED : CEL_FALSE;
        case CEL_UNKNOWN:
            result = CEL_UNKNOWN;
            break;
        case CEL_TRUE:
            break;
        }
    }
    return result;
}

struct slice_match
resource_slice_match(const struct resource_slice *slice, const struct device_filter *filter,
                     struct buf *error)
{
    struct slice_match match = {0};
    if (!slice->driver || (filter->driver && filter->driver != slice->driver)) {
        return match;
    }
    struct column_reader reader = {0};
    for (size_t i = 0; i < slice->devices->n_columns; i++) {
        if (filter_may_read(filter, slice->devices->columns[i].name)) {
            column_reader_add(&reader, &slice->devices->columns[i]);
        }
    }

    struct cel_device device = {.driver = slice->driver};
    enum cel_result result = CEL_FALSE;
    for (size_t i = 0; i < (size_t) slice->n_devices; i++) {
        bool differs = column_reader_next(&reader);
        bool allows_multiple = slice_device_allows_multiple(slice, i);
        if (!i || differs || allows_multiple != device.allows_multiple_allocations) {
            device.allows_multiple_allocations = allows_multiple;
            device.properties.items = reader.properties.items;
            device.properties.n = reader.properties.n;
            result = reader.has_unknown ? CEL_UNKNOWN
                                        : evaluate(filter, &device, match.failed ? NULL : error);
        }
        match.certain |= (device_bits) (result == CEL_TRUE) << i;
        match.possible |= (device_bits) (result == CEL_TRUE || result == CEL_UNKNOWN) << i;
        match.failed |= (device_bits) (result == CEL_FAILED) << i;
    }
    column_reader_destroy(&reader);
    return match;
}
