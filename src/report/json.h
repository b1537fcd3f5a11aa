/* A report as JSON, both ways. */
#ifndef CMT_JSON_H
#define CMT_JSON_H

#include "common/error.h"
#include "report/report.h"

#include <stdio.h>

void report_write_json(FILE *out, const struct report *report);
/* Into a zeroed report, whose arena the caller frees either way. `path` names it in messages. */
bool report_parse_json(struct report *report, const char *path, const char *bytes, size_t size,
                       struct error *error);

#endif
