#include "connection_slots.h"

#include <sys/socket.h>

void
slots_init(struct connection_slots *slots, struct loop *loop, unsigned capacity)
{
    *slots = (struct connection_slots){.loop = loop, .capacity = capacity};
    list_init(&slots->unused.slots);
    list_init(&slots->used.slots);
}

unsigned
slots_count(const struct connection_slots *slots)
{
    return slots->unused.length + slots->used.length;
}

/* 'list' may be NULL. */
static void
move_to(struct connection_slot *slot, struct slot_list *list)
{
    if (slot->list) {
        list_remove(&slot->link);
        slot->list->length--;
    }
    slot->list = list;
    if (list) {
        list_append(&list->slots, &slot->link);
        list->length++;
    }
}

static void
end(struct connection_slot *slot)
{
    slot_close(slot);
    shutdown(slot->fd, SHUT_RDWR);
}

static void
on_deadline(struct timer *timer)
{
    end(CONTAINER_OF(timer, struct connection_slot, deadline));
}

void
slot_open(struct connection_slot *slot, struct connection_slots *slots, int fd)
{
    if (slots_count(slots) == slots->capacity) {
        struct slot_list *list =
            4 * slots->unused.length < slots->capacity ? &slots->used : &slots->unused;
        end(CONTAINER_OF(list->slots.next, struct connection_slot, link));
    }
    *slot = (struct connection_slot){.all = slots, .deadline.fire = on_deadline, .fd = fd};
    move_to(slot, &slots->unused);
    slot_set_timeout(slot, SLOT_IDLE_TIME);
}

void
slot_close(struct connection_slot *slot)
{
    timer_cancel(slot->all->loop, &slot->deadline);
    move_to(slot, NULL);
}

void
slot_set_timeout(struct connection_slot *slot, usec_t time)
{
    timer_start(slot->all->loop, &slot->deadline, time);
}

void
slot_mark_used(struct connection_slot *slot)
{
    if (slot->list) {
        move_to(slot, &slot->all->used);
    }
}
