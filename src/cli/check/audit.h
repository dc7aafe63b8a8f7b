/* audit.h: the objects of some files, and what is wrong with them.
 *
 * Each object is checked alone as it is added, for what a cluster would refuse.  At the end all are
 * checked together, for what a cluster would accept but could not use. */
#pragma once

#include "findings.h"

/* 'schemas' must outlive the audit. */
struct audit *audit_create(struct schemas *schemas, bool partial);
void audit_destroy(struct audit *audit);

/* "-" is standard input.  A file that cannot be read is a finding. */
void audit_add_file(struct audit *audit, const char *path);

/* Checks the objects together, and sorts the findings by file and line. */
void audit_finish(struct audit *audit);
