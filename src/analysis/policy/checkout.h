/* Finds the folder that holds the user's sources. Where it lies differs from machine to machine, so
 * a suppression must not match it. */
#ifndef CMT_CHECKOUT_H
#define CMT_CHECKOUT_H

#include "report/report.h"

/* Both paths end in '/'. They differ only where neither --source-root nor .git marks the root. */
struct checkout {
    const char *root;    /* This is the working folder, if the sources lie below it. */
    const char *deepest; /* This is the deepest folder that may be the root. */
};

/* `source_root` is the option's value, or null. */
struct checkout checkout_of(struct arena *arena, const struct report *report,
                            const char *source_root);

/* Returns the length of the leading folders that the two paths share, with the last '/'. */
size_t shared_folders(const char *a, const char *b);

#endif
