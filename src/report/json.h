/* A report as JSON, both ways. report.schema.json describes the document. */
#ifndef CMT_JSON_H
#define CMT_JSON_H

#include "common/error.h"
#include "report/report.h"

#include <jansson.h>
#include <stdio.h>

void report_write_json(FILE *out, const struct report *report);
/* The same document, but every frame is an index into "frames". */
void report_write_packed_json(FILE *out, const struct report *report);
/* Into a zeroed report, whose arena the caller frees either way. `path` names it in messages. */
bool report_parse_json(struct report *report, const char *path, const char *bytes, size_t size,
                       struct error *error);

/* Values for formats that are built on JSON. Text may be any bytes, or null. */
json_t *json_of_text(const char *text);
json_t *json_of_count(uint64_t count);
/* Both take over the value. */
void json_push(json_t *array, json_t *value);
void json_print(FILE *out, json_t *value);

#endif
