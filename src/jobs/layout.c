#include "layout.h"

#include "overlay.h"
#include "usher/model/share.h"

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
describe(struct job_layout *layout, const struct job_template *template,
         struct template_layout *item)
{
    bool listed = template->injection == INJECT_INTO_LIST;
    char *implied = template->implied ? json_to_string(template->template) : NULL;
    *item = (struct template_layout){
        .pointer = rc_atom(layout, listed ? template->list_pointer : template->pointer),
        .implied = rc_atom(layout, implied),
        .scalable = rc_atom(layout, template->scalable),
        .injection = template->injection,
        .has_list = template->has_list,
        .ranks_from_one = template->ranks_from_one,
        .has_metadata = json_is_object(json_member(template->template, "metadata")),
        .has_marks = template_has_marks(template->template),
        .has_generated_labels = has_generated_labels(template->template),
    };
    item->opens_list = listed && (item == layout->items || item[-1].pointer != item->pointer);
    free(implied);
}

const struct job_layout *
job_layout_create(const struct job_template *templates, size_t n)
{
    struct job_layout *layout = rc_new(sizeof *layout + n * sizeof *layout->items);
    struct buf key = share_key("job_layout");
    layout->n = n;
    for (size_t i = 0; i < n; i++) {
        struct template_layout *item = &layout->items[i];
        describe(layout, &templates[i], item);
        share_key_pointer(&key, item->pointer);
        share_key_pointer(&key, item->implied);
        share_key_pointer(&key, item->scalable);
        share_key_number(&key, item->injection);
        share_key_number(&key, item->has_list);
        share_key_number(&key, item->ranks_from_one);
        share_key_number(&key, item->has_metadata);
        share_key_number(&key, item->has_marks);
        share_key_number(&key, item->has_generated_labels);
    }
    return share(layout, &key);
}
