/* findings.h: the state of an audit, which the files that hold the checks share. */
#pragma once

#include "schema.h"
#include "usher/base/table.h"
#include "usher/jobs/catalog.h"

enum severity {
    SEVERITY_ERROR,   /* A cluster would refuse the object. */
    SEVERITY_WARNING, /* The object is legal, but cannot work as written. */
    SEVERITY_NOTE,    /* The object is unusual, but may be intended. */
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
    void *owner;  /* Owns the objects and all strings. */
    struct schemas *schemas;
    const struct config *config;       /* If one of the files is a Configuration. */
    struct audit_object config_object; /* That file, for findings. */
    struct job_catalog *catalog;
    VEC(struct audit_object) undecided; /* Of kinds that a later Configuration may define. */
    cJSON *documents;
    size_t n_files, n_skipped;
    VEC(struct audit_object *) objects;
    struct table index;    /* Of the objects that have names. */
    struct table reported; /* By (object, path), the fields that have a finding. */
    VEC(struct finding) findings;
};

/* Adds an object that has a name to those that audit_find() finds. */
void audit_index(struct audit *audit, struct audit_object *object);

void audit_add_finding(struct audit *audit, struct finding finding);

/* 'namespace' is NULL for a cluster-wide kind.  Returns NULL if 'name' is. */
struct audit_object *audit_find(struct audit *audit, const char *kind, const char *namespace,
                                const char *name);

/* Turns 'errors' into findings, and empties it.  A field gets only its first finding. */
void audit_report(struct audit *audit, const struct audit_object *object, enum severity severity,
                  struct field_errors *errors);

/* rules.c: what the CRDs' expressions and the webhooks refuse. */
void rules_check(struct audit *audit, const struct audit_object *object);

/* devices.c: selectors, and classes and resources that deviceClassMappings leaves unconnected. */
void devices_check(struct audit *audit);

/* references.c, settings.c and policy_targets.c: what is legal but has no effect. */
void references_check(struct audit *audit);
void settings_check(struct audit *audit);
void policy_targets_check(struct audit *audit);
