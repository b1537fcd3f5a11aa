/* What the fuzz targets share. */
#ifndef FUZZ_SUPPORT_H
#define FUZZ_SUPPORT_H

#include "common/options/options.h"
#include "report/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file with these bytes, until the next call. */
const char *as_file(const uint8_t *data, size_t size);

/* Judges the report by the options, and writes it in every format. */
void judge_and_render(struct report *report, const struct options *options);

/* The same for a small fixed report, with the option set to a file that has these bytes. */
void judge_with_file(enum option_id option, const uint8_t *data, size_t size);

/* A refusal must give its reason. */
void expect_reason(const struct error *error);

#endif
