/* document.h: the output of -o json and -o yaml. */
#pragma once

#include "usher/base/json.h"

/* If 'format' is "json" or "yaml", writes 'json' to standard output and returns true. */
bool print_document(const cJSON *json, const char *format);

/* A document whose member "items" is written one item at a time, as a tree of them all would take
 * too much memory. */
struct document_list {
    cJSON *head; /* The other members.  Not owned. */
    const char *format;
    size_t n;
    struct buf last; /* In JSON, an item waits here until it is known whether a comma follows. */
};

/* 'format' is "json" or "yaml".  A JSON list that is destroyed before its end does not parse. */
void document_list_begin(struct document_list *list, cJSON *head, const char *format);
void document_list_add(struct document_list *list, const cJSON *item);
void document_list_end(struct document_list *list);
void document_list_destroy(struct document_list *list);

/* Writes a whole list, from the 'n' JSON texts in 'items'. */
void print_document_list(cJSON *head, char *const *items, size_t n, const char *format);
