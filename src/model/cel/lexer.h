/* lexer.h: splits an expression into tokens.  It knows all of CEL's, and not only the subset's. */
#pragma once

#include "tree.h"

enum token_type {
    TOKEN_END,
    TOKEN_SYMBOL, /* An operator or a bracket. */
    TOKEN_WORD,
    TOKEN_INT,
    TOKEN_STRING,
    TOKEN_OTHER_LITERAL, /* One that the subset lacks. */
    TOKEN_INVALID,
};

struct lexer {
    const char *start; /* Where the present token begins. */
    const char *rest;  /* What follows it.  Set this to begin. */
    enum token_type type;
    struct buf
        text; /* A symbol, a word or a string's value; for the last two types, a description. */
    uint64_t number;
};

void lexer_advance(struct lexer *lexer);
