/* The formats that a report can be written in. */
#ifndef CMT_RENDER_H
#define CMT_RENDER_H

#include "common/error.h"
#include "report/report.h"

#include <stdio.h>

struct render_settings {
    bool color;
    bool verbose;
    bool changes_only;       /* text: the comparison is the answer, and no verdict is given */
    const char *source_root; /* absolute, or null: CI formats give paths relative to it */
};

struct format {
    const char *name;      /* for --format */
    const char *extension; /* for --output; may be empty */
    bool binary;
    bool compares; /* it shows a comparison */
    /* The caller checks the stream for errors. */
    void (*render)(FILE *out, const struct report *report, const struct render_settings *settings);
};

/* Null, with a message that names the nearest, if there is none. */
const struct format *format_named(const char *name, struct error *error);
const struct format *format_of_file(const char *path, struct error *error);

#endif
