#include "model/intern_keys.h"
#include "usher/model/resource_claim.h"

const struct made_claims *
made_claims_create(const struct made_claim *items, size_t n)
{
    struct made_claims *claims = rc_new(sizeof *claims);
    struct made_claim *copies = rc_array(claims, n, sizeof *copies);
    struct buf key = intern_key("made_claims");
    for (size_t i = 0; i < n; i++) {
        const struct pod_claim *entry = &items[i].entry;
        copies[i] = (struct made_claim){
            {rc_atom(claims, entry->name), rc_atom(claims, entry->template_name),
             rc_atom(claims, entry->claim_name)},
            rc_adopt(claims, rc_ref(items[i].spec)),
        };
        intern_key_pointer(&key, entry->name);
        intern_key_pointer(&key, entry->template_name);
        intern_key_pointer(&key, entry->claim_name);
        intern_key_pointer(&key, items[i].spec);
    }
    *claims = (struct made_claims){copies, n};
    return intern_object(claims, &key);
}
