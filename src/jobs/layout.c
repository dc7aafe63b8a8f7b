#include "layout.h"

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

const struct job_layout *
job_layout_create(const struct job_template *templates, size_t n)
{
    struct job_layout *layout = rc_new(sizeof *layout + n * sizeof *layout->items);
    struct buf key = share_key("job_layout");
    layout->n = n;
    for (size_t i = 0; i < n; i++) {
        struct template_layout *item = &layout->items[i];
        item->pointer = rc_atom(layout, templates[i].pointer);
        item->has_metadata = json_is_object(json_member(templates[i].template, "metadata"));
        item->has_generated_labels = has_generated_labels(templates[i].template);
        share_key_pointer(&key, item->pointer);
        share_key_number(&key, item->has_metadata);
        share_key_number(&key, item->has_generated_labels);
    }
    return share(layout, &key);
}
