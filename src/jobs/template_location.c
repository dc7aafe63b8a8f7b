#include "template_location.h"

#include "overlay.h"
#include "usher/model/intern.h"

static bool
has_generated_labels(const cJSON *template)
{
    JSON_FOR_EACH (label, json_get(template, "metadata.labels")) {
        if (pod_label_is_generated(label->string)) {
            return true;
        }
    }
    return false;
}

static void
describe(struct template_locations *locations, const struct job_template *template,
         struct template_location *item)
{
    bool listed = template->injection == INJECT_INTO_LIST;
    char *implied = template->implied ? json_to_string(template->template) : NULL;
    *item = (struct template_location){
        .pointer = rc_atom(locations, listed ? template->list_pointer : template->pointer),
        .implied = rc_adopt_string(locations, implied),
        .scalable = rc_atom(locations, template->scalable),
        .injection = template->injection,
        .has_list = template->has_list,
        .ranks_from_one = template->ranks_from_one,
        .has_metadata = json_is_object(json_member(template->template, "metadata")),
        .has_marks = template_has_marks(template->template),
        .has_generated_labels = has_generated_labels(template->template),
    };
    item->is_first_in_list =
        listed && (item == locations->items || item[-1].pointer != item->pointer);
}

const struct template_locations *
template_locations_create(const struct job_template *templates, size_t n)
{
    struct template_locations *locations = rc_new(sizeof *locations + n * sizeof *locations->items);
    struct buf key = intern_key("template_locations");
    locations->n = n;
    for (size_t i = 0; i < n; i++) {
        struct template_location *item = &locations->items[i];
        describe(locations, &templates[i], item);
        intern_key_pointer(&key, item->pointer);
        intern_key_pointer(&key, item->implied);
        intern_key_pointer(&key, item->scalable);
        intern_key_number(&key, item->injection);
        intern_key_number(&key, item->has_list);
        intern_key_number(&key, item->ranks_from_one);
        intern_key_number(&key, item->has_metadata);
        intern_key_number(&key, item->has_marks);
        intern_key_number(&key, item->has_generated_labels);
    }
    return intern_object(locations, &key);
}
