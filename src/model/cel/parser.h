/* parser.h: turns an expression's text into a tree, by CEL's whole grammar. */
#pragma once

#include "tree.h"

/* Sets 'program->root', whose nodes are parts of 'program'; or 'program->error'. */
void cel_parse(struct cel_program *program);
