/* audit.h: the objects of some files, and what is wrong with them.
 *
 * Each object is checked by itself as it is added, for what a cluster would refuse.  At the end
 * all are checked together, for what a cluster would accept to no purpose. */
#pragma once

#include "schema.h"
#include "usher/base/table.h"
#include "usher/jobs/catalog.h"

enum severity {
    SEVERITY_ERROR,   /* A cluster would refuse it. */
    SEVERITY_WARNING, /* It cannot do what it seems meant to. */
    SEVERITY_NOTE,    /* It is worth a look, and may well be meant. */
    N_SEVERITIES,
};

struct finding {
    enum severity severity;
    atom_t file;
    int line;            /* 0 for the whole file. */
    atom_t object, path; /* Or NULL. */
    atom_t message;
    size_t file_number, serial; /* For sorting. */
};

struct audit_object {
    const cJSON *json;
    atom_t file;
    size_t file_number;
    atom_t kind, namespace, name; /* The last two may be NULL. */
    bool is_job;

    bool is_used; /* Another object names it. */
};

struct audit {
    bool partial; /* Objects that the files lack may exist. */
    void *owner;  /* Of the objects and of all strings. */
    struct schemas *schemas;
    const struct config *config; /* If one of the files is a Configuration. */
    struct job_catalog *catalog;
    VEC(struct audit_object) undecided; /* Of kinds that a Configuration may yet define. */
    cJSON *documents;
    size_t n_files, n_skipped;
    VEC(struct audit_object *) objects;
    struct table index;    /* Of the objects that have names. */
    struct table reported; /* The paths of each object that have a finding. */
    VEC(struct finding) findings;
};

/* 'schemas' outlives it. */
struct audit *audit_create(struct schemas *schemas, bool partial);
void audit_destroy(struct audit *audit);

/* "-" is standard input.  A file that cannot be read is a finding. */
void audit_add_file(struct audit *audit, const char *path);

/* Checks the objects together, and sorts the findings by file and line. */
void audit_finish(struct audit *audit);

/* For the checks. */

/* 'namespace' is NULL for a cluster-wide kind.  Returns NULL if 'name' is. */
struct audit_object *audit_find(struct audit *audit, const char *kind, const char *namespace,
                                const char *name);

/* Makes findings of 'errors', and empties it.  A field is blamed once. */
void audit_report(struct audit *audit, const struct audit_object *object, enum severity severity,
                  struct field_errors *errors);

/* rules.c: what the CRDs' expressions and the webhooks refuse. */
void rules_check(struct audit *audit, const struct audit_object *object);

/* references.c and policies.c: the legal but useless. */
void references_check(struct audit *audit);
void policies_check(struct audit *audit);
