/* Parses the words that --fail-on, suppressions and baselines share. */
#ifndef CMT_SYNTAX_H
#define CMT_SYNTAX_H

#include "common/error.h"
#include "common/vocabulary.h"

#include <stddef.h>
#include <stdint.h>

/* These ignore case, and take '_' for '-'. */
bool parse_kind(const char *word, enum kind *kind, struct error *error);
bool parse_resource(const char *word, enum resource *resource, struct error *error);

/* A limit that was not given is UINT64_MAX. */
struct limits {
    uint64_t count, bytes;
};

/* Reads "count=2 max=64 MiB" off the end of the text and cuts it off. `size_key` is the "max". */
bool take_limits(char *text, const char *size_key, struct limits *limits, struct error *error);

#endif
