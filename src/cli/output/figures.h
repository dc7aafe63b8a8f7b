/* figures.h: rounds numbers for people, but never makes full, empty or equal of what is not. */
#pragma once

#include <stddef.h>

/* Returned by value, so that 'figure_fixed(x, 1).text' can be an argument. */
struct figure {
    char text[40];
};

/* Like "38%", or "<1%", ">99%" and ">100%" where rounding would say none or all.  'whole' is above
 * 0. */
struct figure figure_percent(double part, double whole, int decimals);

/* 'value' with this many decimals, or with as many more as it takes to differ from 0. */
struct figure figure_fixed(double value, int decimals);

/* Like "8", "0.5" or "1.5Gi".  It has as many decimals as it takes to differ from 0, and to tell
 * apart all that differ among it and the 'n' amounts 'beside' it.  'resource' is NULL for a plain
 * number. */
struct figure figure_amount(const char *resource, double amount, const double *beside, size_t n);
