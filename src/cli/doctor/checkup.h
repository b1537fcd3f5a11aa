/* The lines that `doctor` prints, and the examinations that make them. */
#ifndef CMT_CHECKUP_H
#define CMT_CHECKUP_H

#include "common/options/options.h"
#include "render/text/page.h"

enum health {
    HEALTH_OK,
    HEALTH_LIMITED, /* tracing works, with less */
    HEALTH_BROKEN
};

struct checkup {
    struct arena *arena;
    const struct options *options;
    struct page page;
    bool has_gpu;
    unsigned counts[HEALTH_BROKEN + 1];
};

__attribute__((format(printf, 4, 5))) void diagnose(struct checkup *checkup, enum health health,
                                                    const char *subject, const char *format, ...);
/* How to mend what the line before said. */
void advise(struct checkup *checkup, const char *advice);

void examine_machine(struct checkup *checkup);
void examine_pools(struct checkup *checkup, const char *python);
void examine_program(struct checkup *checkup, const char *name);

#endif
