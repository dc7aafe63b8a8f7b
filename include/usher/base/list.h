/* list.h: a circular, doubly linked list whose links live inside its members.
 * A zeroed link is on no list.  A head needs list_init(). */
#pragma once

#include "usher/base/util.h"

struct list {
    struct list *prev, *next;
};

/* Declares 'link' and points it at each link in turn.  The body may remove that link only. */
/* NOLINTBEGIN(bugprone-macro-parentheses): declared names cannot be bracketed. */
#define LIST_FOR_EACH(link, head)                                                                  \
    for (struct list *link = (head)->next, *link##_next = link->next; link != (head);              \
         link = link##_next, link##_next = link->next)

/* Likewise, but declares 'item' as a pointer to the 'type' whose 'member' is the link.  A break
 * ends only the current iteration. */
#define LIST_FOR_EACH_ITEM(type, item, member, head)                                               \
    LIST_FOR_EACH (item##_link, head)                                                              \
        for (type *item = CONTAINER_OF(item##_link, type, member); item; item = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void
list_init(struct list *head)
{
    head->prev = head->next = head;
}

static inline bool
list_is_empty(const struct list *head)
{
    return head->next == head;
}

static inline bool
list_is_linked(const struct list *link)
{
    return link->next != NULL;
}

/* Puts 'link' just before 'position'.  Before the head is the end of the list. */
static inline void
list_append(struct list *position, struct list *link)
{
    link->prev = position->prev;
    link->next = position;
    position->prev->next = link;
    position->prev = link;
}

/* Does nothing if 'link' is on no list. */
static inline void
list_remove(struct list *link)
{
    if (link->next) {
        link->prev->next = link->next;
        link->next->prev = link->prev;
        link->prev = link->next = NULL;
    }
}

/* Removes and returns the first link, or returns NULL. */
static inline struct list *
list_pop(struct list *head)
{
    struct list *link = head->next;
    if (link == head) {
        return NULL;
    }
    head->next = link->next;
    link->next->prev = head;
    link->prev = link->next = NULL;
    return link;
}
