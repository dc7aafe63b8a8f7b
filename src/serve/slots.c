#include "slots.h"

#include <sys/socket.h>

void
slots_init(struct slots *slots, struct loop *loop, unsigned capacity)
{
    *slots = (struct slots){.loop = loop, .capacity = capacity};
    list_init(&slots->strangers.slots);
    list_init(&slots->regulars.slots);
}

/* 'line' may be NULL. */
static void
move_to(struct slot *slot, struct slot_line *line)
{
    if (slot->line) {
        list_remove(&slot->link);
        slot->line->length--;
    }
    slot->line = line;
    if (line) {
        list_append(&line->slots, &slot->link);
        line->length++;
    }
}

static void
end(struct slot *slot)
{
    slot_close(slot);
    shutdown(slot->fd, SHUT_RDWR);
}

static void
on_deadline(struct timer *timer)
{
    end(CONTAINER_OF(timer, struct slot, deadline));
}

void
slot_open(struct slot *slot, struct slots *slots, int fd)
{
    if (slots->strangers.length + slots->regulars.length == slots->capacity) {
        struct slot_line *line =
            4 * slots->strangers.length < slots->capacity ? &slots->regulars : &slots->strangers;
        end(CONTAINER_OF(line->slots.next, struct slot, link));
    }
    *slot = (struct slot){.all = slots, .deadline.fire = on_deadline, .fd = fd};
    move_to(slot, &slots->strangers);
    slot_allow(slot, SLOT_IDLE_TIME);
}

void
slot_close(struct slot *slot)
{
    timer_cancel(slot->all->loop, &slot->deadline);
    move_to(slot, NULL);
}

void
slot_allow(struct slot *slot, usec_t time)
{
    timer_start(slot->all->loop, &slot->deadline, time);
}

void
slot_mark_useful(struct slot *slot)
{
    if (slot->line) {
        move_to(slot, &slot->all->regulars);
    }
}
